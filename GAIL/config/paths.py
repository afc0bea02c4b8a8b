"""Paths in packs and runs are stored relative to their file, so that a project can be moved."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

_NAME = re.compile(
    r"(unity:|godot:|[^=/\\:]+=)?((?:\.\.?|[A-Za-z]:)?[/\\].*?)((?<=\.py):.*)?", re.DOTALL
)
"""A path, perhaps after `unity:`, `godot:` or `AGENTS=`, and perhaps before `:function`."""
_KEYS = ("env", "wrapper", "others", "demos", "init_from", "adapters", "encoder", "extra_reward")


def stored_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return settings as a file in this folder holds them."""

    def relative(path: Path) -> str:
        try:
            text = Path(os.path.relpath(path, folder.resolve())).as_posix()
        except ValueError:  # It is on another drive.
            return str(path)
        return text if text.startswith("../") else f"./{text}"

    return _changed(settings, relative)


def found_paths(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The reverse. For a file that was moved alone, it also looks upwards, and in this folder."""

    def absolute(path: Path) -> str:
        home = folder.resolve()
        expected = Path(os.path.normpath(home / path))
        tail = path.name if path.is_absolute() else Path(*(x for x in path.parts if x != ".."))
        elsewhere = (place / tail for place in (*home.parents, Path.cwd()))
        return str(next(filter(os.path.exists, [expected, *elsewhere]), expected))

    return _changed(settings, absolute)


def _changed(settings: dict[str, Any], change: Callable[[Path], str]) -> dict[str, Any]:
    def each(value: Any) -> Any:
        if isinstance(value, dict):
            return _changed(value, change)
        if isinstance(value, list | tuple):
            return list(map(each, value))
        if not (isinstance(value, str) and (found := _NAME.fullmatch(value))):
            return value
        return f"{found[1] or ''}{change(Path(found[2]))}{found[3] or ''}"

    changed = {key: each(value) if key in _KEYS else value for key, value in settings.items()}
    kwargs = settings.get("env_kwargs") or {}
    if str(settings.get("env")).startswith("unity:") and isinstance(kwargs.get("others"), dict):
        others = {behavior: each(run) for behavior, run in kwargs["others"].items()}
        changed["env_kwargs"] = kwargs | {"others": others}
    return changed
