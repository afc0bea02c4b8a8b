"""Finds the function that a user names as `module:function` or `file.py:function`."""

import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from GAIL.errors import InputError, describe, did_you_mean


def load_function(reference: str) -> Any:
    """Import and return the function or class."""
    place, _, name = reference.rpartition(":")
    module = load_module(place)
    function = getattr(module, name, None)
    if not callable(function):
        raise InputError(
            f"{place} has no function {name!r}.{did_you_mean(name, vars(module))} "
            "Name one as file.py:function or module:function."
        )
    return function


def load_module(place: str) -> ModuleType:
    """Import a module by name, looking in the current folder too, or a .py file by path."""
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(f"There is no file {place}. Check the path.")
    try:
        if place.endswith(".py"):
            return _load_file(Path(place).resolve())
        _also_search(os.getcwd())
        return importlib.import_module(place)
    except Exception as error:
        raise InputError(
            f"Cannot import {place} ({describe(error)}). Check that Python can import it from here."
        ) from error


def _load_file(path: Path) -> ModuleType:
    name = path.stem
    while name in sys.modules:
        if getattr(sys.modules[name], "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"
    _also_search(str(path.parent))  # The file may import its neighbours.
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    assert spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _also_search(folder: str) -> None:
    if folder not in sys.path:
        sys.path.append(folder)
    importlib.invalidate_caches()
