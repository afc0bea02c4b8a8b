"""Applies the wrappers that `--wrapper` names, and looks under those that an env has."""

import ast
import re
from contextlib import suppress
from typing import Any

import gymnasium

from GAIL.envs import user_code
from GAIL.errors import GailError, InputError, describe, did_you_mean
from GAIL.spaces.tree import Leaf, leaves


def split(wrapper: str) -> tuple[str, str]:
    """Return the name, and the arguments in their brackets, if any."""
    found = re.fullmatch(r"(.*?(?:^|:)[\w.]+)(\(.*\))?", wrapper.strip(), re.DOTALL)
    return (found[1], found[2] or "") if found else (wrapper, "")


def flattened_parts(env: Any) -> tuple[Leaf, ...]:
    """Return what a FlattenObservation joins, in its order, so that a table can be matched."""
    while isinstance(env, gymnasium.Wrapper):
        if isinstance(env, gymnasium.wrappers.FlattenObservation):
            with suppress(InputError):  # It also flattens spaces that have no columns of their own.
                parts = leaves(env.env.observation_space)
                return tuple(Leaf(x.path, gymnasium.spaces.flatten_space(x.space)) for x in parts)
        env = env.env
    return ()


def wrapped(env: Any, wrapper: str) -> Any:
    name, brackets = split(wrapper)
    function = _function(name, isinstance(env, gymnasium.vector.VectorEnv))
    try:
        call: Any = ast.parse(f"f{brackets or '()'}", mode="eval").body
        arguments = list(map(ast.literal_eval, call.args))
        keywords = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
    except (SyntaxError, ValueError, AttributeError) as error:
        raise InputError(
            f"Cannot read the arguments of --wrapper {wrapper}. Write plain values, as in "
            "'TimeLimit(max_episode_steps=500)'."
        ) from error
    try:
        return function(env, *arguments, **keywords)
    except GailError:
        raise
    except Exception as error:
        raise InputError(
            f"--wrapper {wrapper} failed with {describe(error)}. It must take this env and return "
            "another. Arguments go in brackets, as in 'TimeLimit(max_episode_steps=500)'."
        ) from error


def _function(name: str, vector: bool) -> Any:
    if ":" in name:
        return user_code.load_function(name)
    if "." in name:
        return user_code.load_function(":".join(name.rsplit(".", 1)))
    own = gymnasium.wrappers.vector if vector else gymnasium.wrappers
    if name not in own.__all__:
        raise InputError(
            f"{own.__name__} has no {name!r}.{did_you_mean(name, own.__all__)} "
            "Name one of your own as file.py:Name or module:Name."
        )
    return getattr(own, name)
