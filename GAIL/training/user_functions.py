"""The settings that hold a user's own code: a function, or its name."""

from collections.abc import Callable, Collection
from typing import Any

from GAIL.config import Config
from GAIL.envs import trust
from GAIL.envs.finding import absolute
from GAIL.envs.user_code import load_function
from GAIL.errors import InputError

SETTINGS = ("encoder", "extra_reward")
FROM_PYTHON = "python"
"""Stands in the stored settings for a function that has no name to be found by."""

Functions = dict[str, Callable[..., Any]]


def split_off(given: dict[str, Any]) -> tuple[dict[str, Any], Functions]:
    """Return the settings as they can be stored, and the functions that were among them."""
    functions = {key: given[key] for key in SETTINGS if callable(given.get(key))}
    names = {key: absolute(given[key]) for key in SETTINGS if isinstance(given.get(key), str)}
    return given | names | dict.fromkeys(functions, FROM_PYTHON), functions


def loaded(config: Config, functions: Functions, given: Collection[str], traced: bool) -> Functions:
    """Add those that the settings name. An encoder that was `traced` already is not needed."""
    functions = dict(functions)
    for key in SETTINGS:
        if not (name := getattr(config, key)) or key in functions or (traced and key == "encoder"):
            continue
        if name == FROM_PYTHON:
            raise InputError(f"This run got its {key} from Python. Pass it again, as {key}=.")
        if key in given:
            trust.remember_code(key, name)
        else:
            trust.check_code(config.out, key, name)
        functions[key] = load_function(name)
    return functions
