"""A run's settings, checked, and as TOML."""

import dataclasses
import functools
import json
import math
import os
import tomllib
import types
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tomli_w

from GAIL.config.adapters import Adapters
from GAIL.config.algorithms import ALGORITHMS, Needs, Tuned
from GAIL.config.groups import (
    Dac,
    Data,
    Discriminator,
    Learning,
    Main,
    Monitoring,
    Network,
    Ppo,
    Reward,
    Workers,
)
from GAIL.config.reading import as_flags
from GAIL.errors import InputError, did_you_mean
from GAIL.files import as_text

FORMAT_VERSION = 4
"""Of a run folder."""
_ZERO_IS_AUTO = ("chunk", "period", "round_steps", "epochs", "updates_per_step")


@dataclass(frozen=True, kw_only=True)
class Config(
    Monitoring, Workers, Dac, Ppo, Learning, Discriminator, Reward, Network, Data, Adapters, Main
):
    """Train a policy from demonstrations."""

    def __post_init__(self) -> None:
        if isinstance(self.columns, dict):
            object.__setattr__(self, "columns", as_flags(self.columns))
        for setting in dataclasses.fields(self):
            name = setting.name
            try:
                value = _convert(getattr(self, name), setting.type)
            except TypeError:
                raise InputError(
                    f"The setting {name} is {getattr(self, name)!r}. "
                    f"Give {_expected(setting.type)}."
                ) from None
            low, high = setting.metadata.get("range", (None, None))
            if low is not None and value is not None and not low <= value <= high:
                allowed = f"{low} or more" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"The setting {name} is {value}. It must be {allowed}.")
            object.__setattr__(self, name, value)
        for name in ("hidden", "disc_hidden"):
            if min(sizes := getattr(self, name), default=0) < 1:
                raise InputError(f"The setting {name} is {sizes}. Give sizes such as 64 64.")

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Config":
        """Make a configuration from settings whose names may be mistyped."""
        known = [setting.name for setting in dataclasses.fields(Config)]
        for name in settings:
            if name not in known:
                raise InputError(
                    f"Unknown setting {name!r}.{did_you_mean(name, known)} "
                    "`gail train --help-all` lists them all."
                )
        return Config(**settings)

    def settings(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Config)}

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        defaults = Config().settings()
        return {k: value for k, value in self.settings().items() if value != defaults[k]}

    def leaves_open(self, name: str) -> bool:
        """Tell whether a setting has the value that leaves it to the data or the env."""
        value = getattr(self, name)
        return value in (None, "auto") or (value == 0 and name in _ZERO_IS_AUTO)

    def replace(self, **settings: Any) -> "Config":
        """Return a copy with some settings changed."""
        return Config.of(self.settings() | settings)

    @property
    def needs(self) -> Needs:
        return ALGORITHMS[self.algo]

    @functools.cached_property
    def tuned(self) -> Tuned:
        """Those settings, with the algorithm's defaults where they are None."""
        given = {name: getattr(self, name) for name in Tuned._fields}
        return self.needs.defaults._replace(**{k: x for k, x in given.items() if x is not None})

    @property
    def open_ended(self) -> bool:
        """The run stops by itself."""
        return self.needs.env and self.steps is None

    @property
    def env_share(self) -> float:
        """The weight of the env's reward. At 0, no true reward reaches the run."""
        return self.env_weight or float(self.surpass)

    @property
    def evaluates(self) -> bool:
        """The policy is played as it would be handed over, to choose it and to judge it."""
        return self.eval_every != 0 or self.open_ended

    @property
    def buffer_slots(self) -> int:
        """The buffer's capacity. Last observations take slots too, and a round must fit."""
        slots = self.buffer_size or 1_000_000
        if not (self.open_ended and self.buffer_size):
            slots = min(slots, 2 * self.tuned.steps)
        return max(slots, 2 * self.round_steps)

    def to_toml(self) -> str:
        """Return the settings that are not None, which TOML cannot say."""
        settings = {k: v for k, v in self.settings().items() if v is not None}
        try:
            as_json = json.dumps(self.env_kwargs)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"env_kwargs cannot be saved ({error}). Pass a function that makes the env instead."
            ) from None
        settings = {"format_version": FORMAT_VERSION, **settings}
        return tomli_w.dumps(settings | {"env_kwargs": as_json} if "null" in as_json else settings)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file as any editor saves it."""
    try:
        return tomllib.loads(as_text(path.read_bytes()))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write lines such as steps = 1000 and "
            "env = 'CartPole-v1', with Windows paths in single quotes."
        ) from error


def read_settings(
    path: Path, migrated: Callable[[dict[str, Any]], dict[str, Any]] = dict
) -> dict[str, Any]:
    """Read and check the settings in a TOML file. Keys may be spelled as flags are."""
    settings = migrated({key.replace("-", "_"): value for key, value in read_toml(path).items()})
    settings.pop("format_version", None)
    try:
        Config.of(settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return settings


def _convert(value: Any, kind: Any) -> Any:
    origin = typing.get_origin(kind)
    parts = typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _convert(value, parts[0])
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, parts[0]) for item in items)
    if origin is dict and isinstance(value, str):  # JSON can say None, which TOML cannot.
        with suppress(ValueError):
            value = json.loads(value)
    if origin is Literal and value in parts:
        return value
    if kind is str and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if kind in (int, float) and hasattr(value, "__float__") and not isinstance(value, bool):
        if math.isfinite(value) and (kind is float or value == int(value)):
            return kind(value)
    elif (kind is bool and isinstance(value, bool)) or (origin is dict and isinstance(value, dict)):
        return value
    raise TypeError


def _expected(kind: Any) -> str:
    origin = typing.get_origin(kind)
    parts = typing.get_args(kind)
    if origin is Literal:
        return f"one of {', '.join(parts)}"
    if origin in (tuple, types.UnionType):
        return ("a list, each item " if origin is tuple else "") + _expected(parts[0])
    words = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}
    return words.get(kind, "a table of keys and values")
