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
from typing import TYPE_CHECKING, Any, Literal, Self

import tomli_w

from GAIL.config.adapters import Adapters
from GAIL.config.algorithms import ALGORITHMS, Needs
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

if TYPE_CHECKING:
    from GAIL.spaces.encoding import Encoding

_ZERO_IS_AUTO = ("chunk", "round_steps", "epochs", "updates_per_step")


@dataclass(frozen=True, kw_only=True)
class Config(
    Monitoring, Workers, Dac, Ppo, Learning, Discriminator, Reward, Network, Data, Adapters, Main
):
    """Train a policy from demonstrations."""

    def __new__(cls, **given: Any) -> Self:
        config = super().__new__(cls)
        object.__setattr__(config, "_given", set(given))
        return config

    def __post_init__(self) -> None:
        defaults = ALGORITHMS.get(str(self.algo), ALGORITHMS["ppo"]).defaults
        for name, default in defaults.items():
            if getattr(self, name) is None:
                vars(self)["_given"].discard(name)
                object.__setattr__(self, name, default)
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
                    "`gail train --help` lists them all."
                )
        return Config(**settings)

    def settings(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Config)}

    def chosen(self) -> dict[str, Any]:
        """Return the settings that were given, even at their default values."""
        return {k: value for k, value in self.settings().items() if k in vars(self)["_given"]}

    def changed(self) -> dict[str, Any]:
        """Return the settings that differ from their defaults."""
        defaults = Config(algo=self.algo).settings() | {"algo": "ppo"}
        return {k: value for k, value in self.settings().items() if value != defaults[k]}

    def leaves_open(self, name: str) -> bool:
        """Tell whether a setting has the value that leaves it to the data or the env."""
        value = getattr(self, name)
        return value in (None, "auto") or (value == 0 and name in _ZERO_IS_AUTO)

    def replace(self, **settings: Any) -> "Config":
        """Return a copy with some settings changed. Defaults follow a change of `algo`."""
        return Config.of(self.chosen() | settings)

    @property
    def encoding(self) -> "Encoding":
        from GAIL.spaces.encoding import Encoding  # It loads Gymnasium, which --help does without.

        return Encoding(self.frames, self.memory, self.image_size, flat_sensors=False)

    @property
    def needs(self) -> Needs:
        return ALGORITHMS[self.algo]

    @property
    def open_ended(self) -> bool:
        """The run stops by itself. `steps` is then only the algorithm's nominal number."""
        return self.needs.env and "steps" not in vars(self)["_given"]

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
            slots = min(slots, 2 * self.steps)
        return max(slots, 2 * self.round_steps)

    def to_toml(self) -> str:
        """Return the settings that are not None, which TOML cannot say."""
        settings = {k: v for k, v in self.settings().items() if v is not None}
        if "steps" not in self.chosen():  # It is yet to be found.
            del settings["steps"]
        try:
            as_json = json.dumps(self.env_kwargs)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"env_kwargs cannot be saved ({error}). Pass a function that makes the env instead."
            ) from None
        return tomli_w.dumps(settings | {"env_kwargs": as_json} if "null" in as_json else settings)


functools.update_wrapper(Config.__new__, Config.__init__)  # So that help() lists the settings.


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
