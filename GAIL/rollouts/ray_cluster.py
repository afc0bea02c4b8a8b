"""Starts a private Ray, or connects to a cluster."""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from GAIL.errors import InputError, RunError, describe, require
from GAIL.terminal import logger

log = logger(__name__)

LOCAL = "local"
_CONNECT_SECONDS = 5
_TRIES = 3
_TOKEN = secrets.token_hex(32)
"""One for the process, as Ray keeps the first that it reads."""


def private_environment(home: Path) -> dict[str, str]:
    """Return the variables with which a Ray that is started keeps to loopback."""
    # Even with usage statistics off, Ray asks the clouds' metadata servers which of them it is
    # on, unless this file in the home folder answers that.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "RAY_AUTH_TOKEN": _TOKEN,
        "RAY_USAGE_STATS_ENABLED": "0",
        # Despite its name, this stops Ray from swapping 127.0.0.1 for an outward address.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }


@contextmanager
def connected(address: str) -> Iterator[float]:
    """Hold a connection, and give the number of CPUs that are free."""
    on_loopback = address == LOCAL or _reachable_host(address) in ("127.0.0.1", "localhost")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if on_loopback:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray reads it when it is imported.
    ray = require("ray", "ray", "--ray-address")
    with ExitStack() as stack:
        if not ray.is_initialized():  # A program's own connection is used, and left open.
            stack.callback(ray.shutdown)
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            options = {"_node_ip_address": "127.0.0.1"} if on_loopback else {}
            init = partial(
                ray.init, address, include_dashboard=False, logging_level=logging.ERROR, **options
            )
            with chdir(folder):  # Ray puts the working folder first on its workers' import path.
                if address == LOCAL:
                    _start_private(init, ray.shutdown, folder)
                else:
                    _join(init, address)
        yield ray.available_resources().get("CPU", 0.0)


def _start_private(init: Callable[[], object], shutdown: Callable[[], None], home: Path) -> None:
    """Ray's node gives up if one of its agents takes 15 s to start, which no setting changes."""
    for tries_left in reversed(range(_TRIES)):
        before = set(psutil.Process().children(recursive=True))
        try:
            with _environment(private_environment(home)):
                init()
            return
        except Exception as error:
            shutdown()
            for orphan in set(psutil.Process().children(recursive=True)) - before:
                with suppress(psutil.Error):
                    orphan.kill()
            if not tries_left:
                raise RunError(
                    f"A private Ray did not start in {_TRIES} tries ({describe(error)}). The "
                    "machine may be too busy. Leave out --ray-address: local workers need no Ray."
                ) from error
            log.warning("Ray did not start, as can happen on a busy machine. Trying again.")


def _join(init: Callable[[], object], address: str) -> None:
    try:
        init()
    except Exception as error:
        raise InputError(
            f"Cannot use Ray at {address} ({describe(error)}). Run this on one of the cluster's "
            "nodes, with the same versions of Ray and Python."
        ) from error


def _reachable_host(address: str) -> str | None:
    """Fail in seconds, where Ray itself would keep trying for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address} ({describe(error)}). Give the address that "
            "`ray start --head` printed, or --ray-address local."
        ) from error
    return parts.hostname


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
