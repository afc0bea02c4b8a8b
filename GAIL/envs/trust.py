"""Remembers the code that this user has named, so that a run from elsewhere cannot run its own."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from GAIL.envs.source import runs_code
from GAIL.errors import InputError


def remember(env: str | None, kwargs: dict[str, Any], ray_address: str | None) -> None:
    named: list[object] = []
    named += [[env, kwargs]] * runs_code(env) + [[ray_address]] * _is_cluster(ray_address)
    for value in named:
        with suppress(OSError):  # Then the user is only asked again.
            _marker(value).parent.mkdir(parents=True, exist_ok=True)
            _marker(value).touch()


def check_env(run: object, env: str | None, kwargs: dict[str, Any]) -> None:
    if runs_code(env) and not _marker([env, kwargs]).exists():
        arguments = f" with the arguments {kwargs}" if kwargs else ""
        raise InputError(
            f"{run} names the env {env}{arguments}, which means running that code, and you have "
            f'not trained with it here. If you trust it, say so with: --env "{env}"'
        )


def check_cluster(run: object, address: str | None) -> None:
    """A cluster's answers are unpickled."""
    if _is_cluster(address) and not _marker([address]).exists():
        raise InputError(
            f"{run} names the Ray cluster {address}, which you have not used here. If you trust "
            'it, repeat it with --ray-address. To do without, give --ray-address "".'
        )


def _is_cluster(address: str | None) -> bool:
    return bool(address) and address != "local"


def _marker(value: object) -> Path:
    base = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(base or os.path.expanduser("~/.local/state"), "gail", "trusted")
    text = json.dumps(value, sort_keys=True, default=str)
    return folder / hashlib.sha256(text.encode()).hexdigest()
