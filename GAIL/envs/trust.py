"""The one gate for names that come from a file, and would run code."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from GAIL.config.adapters import Adapters
from GAIL.envs.builds import EDITORS
from GAIL.envs.players import names_code
from GAIL.envs.zoo.policy_mapping import parts_of
from GAIL.errors import InputError
from GAIL.terminal import flag_of, quoted


def env_named_by(file: object, env: str, kwargs: dict[str, Any], ask_again: bool = False) -> str:
    """Return the name, if it runs no code or this user has trained with it here.

    Packs are passed around far more than runs, so for them the user is asked again each time.
    """
    if _runs_code(env) and (ask_again or not _marker([env, kwargs]).exists()):
        arguments = f" with the arguments {kwargs}" if kwargs else ""
        raise InputError(
            f"{file} names the env {env}{arguments}, which means running that code. "
            f"If you trust it, say so with: --env {quoted(env)}"
        )
    return env


def check_adapters(file: object, adapters: Adapters, ask_again: bool = False) -> None:
    for flag, name in code_in(adapters):
        if ask_again or not _marker([flag, name]).exists():
            names = " ".join(map(quoted, getattr(adapters, flag)))
            raise InputError(
                f"{file} names --{flag} {name}, which means running that code. "
                f"If you trust it, say so with: --{flag} {names}"
            )


def check_code(file: object, setting: str, name: str) -> None:
    if not _marker([setting, name]).exists():
        raise InputError(
            f"{file} names {flag_of(setting)} {name}, which means running that code. "
            f"If you trust it, say so with: {flag_of(setting)} {quoted(name)}"
        )


def remember_code(setting: str, name: str) -> None:
    _touch(_marker([setting, name]))


def check_cluster(run: object, address: str | None) -> None:
    """A cluster's answers are unpickled."""
    if _is_cluster(address) and not _marker([address]).exists():
        raise InputError(
            f"{run} names the Ray cluster {address}, which you have not used here. If you trust "
            "it, repeat it with --ray-address. To do without, give --ray-address= alone."
        )


def remember(
    env: str | None, kwargs: dict[str, Any], adapters: Adapters, ray_address: str | None
) -> None:
    """Note what the user has named."""
    markers = [_marker([flag, name]) for flag, name in code_in(adapters)]
    if _runs_code(env):
        markers.append(_marker([env, kwargs]))
    if _is_cluster(ray_address):
        markers.append(_marker([ray_address]))
    for marker in markers:
        _touch(marker)


def _touch(marker: Path) -> None:
    with suppress(OSError):  # Then the user is only asked again.
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


def code_in(adapters: Adapters) -> list[tuple[str, str]]:
    """With arguments, even one of Gymnasium's own wrappers can be made to write files."""
    wrappers = [("wrapper", name) for name in adapters.wrapper if not name.isidentifier()]
    return wrappers + [("others", x) for x in adapters.others if names_code(parts_of(x)[1])]


def _runs_code(env: str | None) -> bool:
    return env is not None and ":" in env and env not in EDITORS


def _is_cluster(address: str | None) -> bool:
    return bool(address) and address != "local"


def _marker(value: object) -> Path:
    base = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    folder = Path(base or os.path.expanduser("~/.local/state"), "gail", "trusted")
    text = json.dumps(value, sort_keys=True, default=str)
    return folder / hashlib.sha256(text.encode()).hexdigest()
