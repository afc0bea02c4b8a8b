"""What the commands share: parsing flags, and printing JSON."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from typing import Any, TypeVar

import tyro
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

from GAIL.config.adapters import Adapters
from GAIL.errors import InputError
from GAIL.terminal import say

Flags = TypeVar("Flags")
_REPEATABLE = ("--wrapper", "--ignore", "--agents", "--others", "--columns", "--demos")


@dataclass(frozen=True, kw_only=True)
class _EnvFlags:
    env: str | None = None
    """By default, the env that the run or the data names."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""


@dataclass(frozen=True, kw_only=True)
class EnvFlags(Adapters, _EnvFlags):
    pass


@dataclass(frozen=True, kw_only=True)
class StyleFlags:
    style: str | None = None
    """For a run with --styles, the one to play in."""
    skill: float = 1.0
    """For a --humanlike run, the share of its best to play at, from 0 to 1."""


@dataclass(frozen=True, kw_only=True)
class PlayFlags:
    deterministic: bool = False
    """Take the likeliest actions. By default, the policy plays as its run judged it."""
    stochastic: bool = False
    """Sample the actions."""

    @property
    def greedy(self) -> bool | None:
        if self.deterministic and self.stochastic:
            raise InputError("--deterministic and --stochastic are two ways to play. Choose one.")
        return self.deterministic if self.deterministic or self.stochastic else None


def parse(flags: Callable[..., Flags], command: str, arguments: list[str], **options: Any) -> Flags:
    """Fill a dataclass in from the command line."""
    registry = ConstructorRegistry()
    registry.primitive_rule(_keywords_rule)
    markers = (tyro.conf.FlagCreatePairsOff, tyro.conf.DisallowNone)
    parsed: Flags = tyro.cli(
        flags,
        prog=f"gail {command}",
        args=_gathered(arguments),
        registry=registry,
        config=markers,
        **options,
    )
    return parsed


def _gathered(arguments: list[str]) -> list[str]:
    """Join the values of a flag that is repeated, where the parser would keep only the last."""
    current: list[str] = []
    parts = [current]
    for word in arguments:
        flag, sign, value = word.partition("=")
        if not word.startswith("--"):
            current.append(word)
        elif flag in _REPEATABLE:
            current = next((part for part in parts if part[:1] == [flag]), [])
            if not current:
                parts.append(current := [flag])
            current += [value] if sign else []
        else:
            parts.append(current := [word])
    return [word for part in parts for word in part]


@contextmanager
def only_json(active: bool) -> Iterator[None]:
    """Send all that an env prints, from Python or from C, to standard error."""
    if not active:
        yield
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def print_json(value: dict[str, Any]) -> None:
    say(json.dumps(value, indent=2))


def _keywords_rule(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec[Any] | None:
    if info.type != dict[str, Any]:
        return None
    return PrimitiveConstructorSpec(
        nargs="*",
        metavar="JSON|KEY=VALUE ...",
        instance_from_str=_keywords,
        is_instance=lambda value: isinstance(value, dict),
        str_from_instance=lambda value: [json.dumps(value)],
    )


def _keywords(words: list[str]) -> dict[str, Any]:
    if len(words) == 1 and words[0].lstrip().startswith("{"):
        return dict(json.loads(words[0]))
    if not all("=" in word for word in words):
        raise ValueError("write key=value pairs, or one JSON object in quotes")
    return {key: _value(text) for key, _, text in (word.partition("=") for word in words)}


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text
