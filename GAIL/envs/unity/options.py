"""What `--env-kwargs` may say about a Unity scene."""

from dataclasses import dataclass, field, fields
from typing import Any

from GAIL.errors import InputError, did_you_mean

EDITOR_PORT = 5004


@dataclass(frozen=True)
class UnityOptions:
    behavior: str | None = None
    """The behavior to control. It may be left out if the scene has only one."""
    others: dict[str, str] = field(default_factory=dict)
    """A trained run for other behaviors. The rest get zero actions."""
    time_scale: float | None = None
    """By default 20, and 1 where someone watches."""
    num_areas: int = 1
    """How many copies of its arena a Training Area Replicator makes."""
    width: int | None = None
    height: int | None = None
    quality_level: int | None = None
    """These three are left as the build has them by default."""
    no_graphics: bool = False
    parameters: dict[str, float] = field(default_factory=dict)
    """Unity's environment parameters."""
    port: int | None = None
    """By default 5004 for the Editor, and a free one for each build."""
    timeout: float = 60
    """Seconds to wait for a build's answer. The Editor is waited for without limit."""
    args: list[Any] = field(default_factory=list)
    """More arguments for a build."""

    @classmethod
    def of(cls, given: dict[str, Any]) -> "UnityOptions":
        known = [option.name for option in fields(cls)]
        for name, value in given.items():
            if name not in known:
                raise InputError(
                    f"Unity envs take no {name!r}.{did_you_mean(name, known)} "
                    f"--env-kwargs takes {', '.join(known)}."
                )
            valid, expected = _CHECKS[name]
            if not valid(value):
                raise InputError(f"In --env-kwargs, {name} is {value!r}. Give {expected}.")
        if ("width" in given) != ("height" in given):
            raise InputError("In --env-kwargs, give both width and height, or neither.")
        return cls(**given)


def _table_of(kind: Any) -> Any:
    return lambda v: isinstance(v, dict) and all(isinstance(item, kind) for item in v.values())


def _positive(value: Any) -> bool:
    return isinstance(value, int | float) and value > 0


def _count_from(least: int) -> Any:
    return lambda v: type(v) is int and least <= v < 2**31


_CHECKS = {
    "behavior": (lambda v: isinstance(v, str), "a behavior's name"),
    "others": (_table_of(str), 'runs by behavior, as in {"Goalie": "runs/goalie"}'),
    "time_scale": (
        lambda v: _positive(v) and 0.001 <= v <= 1e6,
        "a number from 0.001 to a million",
    ),
    "num_areas": (_count_from(1), "a whole number from 1"),
    "width": (_count_from(1), "pixels"),
    "height": (_count_from(1), "pixels"),
    "quality_level": (_count_from(0), "a level's number in the Quality settings, from 0"),
    "no_graphics": (lambda v: isinstance(v, bool), "true or false"),
    "parameters": (_table_of(int | float), 'numbers by name, as in {"gravity": 9.8}'),
    "port": (lambda v: isinstance(v, int) and 0 < v < 2**16, "a port number"),
    "timeout": (_positive, "seconds"),
    "args": (lambda v: isinstance(v, list), 'a list, as in ["--level", "2"]'),
}
