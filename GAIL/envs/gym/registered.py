"""Looks up `Id` and `module:Id`. Gymnasium keeps one env for each id, whoever registered it."""

import sys
import warnings
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from GAIL.envs import user_code
from GAIL.errors import InputError, did_you_mean

_REGISTERED: dict[str, dict[str, EnvSpec]] = {}
"""By module, what it registered when it was imported from here."""


def imported(place: str) -> Any:
    before = dict(gymnasium.registry)
    known = set(sys.modules)
    module = user_code.load_module(place)
    if module.__name__ not in known:
        changed = {k: spec for k, spec in gymnasium.registry.items() if before.get(k) is not spec}
        _REGISTERED[module.__name__] = changed
    return module


def spec_in(module: Any, name: str) -> EnvSpec | None:
    """Return the module's own env of this id, or None if no module has one."""
    own = _REGISTERED.get(module.__name__)
    if own and name in own:
        return own[name]
    if not (spec := gymnasium.registry.get(name)):
        return None
    maker = spec.entry_point if isinstance(spec.entry_point, str) else spec.entry_point.__module__
    others = [other for other, specs in _REGISTERED.items() if specs.get(name) is spec]
    packages = {x.replace(":", ".").partition(".")[0] for x in [maker, *others]}
    if own is not None and module.__name__.partition(".")[0] not in packages:
        raise InputError(
            f"{module.__name__} does not register {name!r}, which is another module's env."
            f"{did_you_mean(name, own)} For that other env, give the id alone."
        )
    return spec


def spec_of(name: str) -> EnvSpec:
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.spec(name)
    except gymnasium.error.Error as error:
        raise InputError(
            f"Unknown env {name!r}. {error} --env takes a Gymnasium id, "
            "module:Id, file.py:function, unity:PATH or unity:editor."
        ) from error
