"""What `--env-kwargs` may say about a Unity scene."""

from dataclasses import dataclass, field
from typing import Any

from GAIL.envs.builds import CONNECTING, FLAG, Check, check_options, counts_from, is_positive
from GAIL.errors import InputError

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
        check_options("Unity", given, _CHECKS)
        if ("width" in given) != ("height" in given):
            raise InputError("In --env-kwargs, give both width and height, or neither.")
        return cls(**given)


def _table_of(kind: Any) -> Any:
    return lambda v: isinstance(v, dict) and all(isinstance(item, kind) for item in v.values())


_CHECKS: dict[str, Check] = {
    "behavior": (lambda v: isinstance(v, str), "a behavior's name"),
    "others": (_table_of(str), 'runs by behavior, as in {"Goalie": "runs/goalie"}'),
    "time_scale": (
        lambda v: is_positive(v) and 0.001 <= v <= 1e6,
        "a number from 0.001 to a million",
    ),
    "num_areas": (counts_from(1), "a whole number from 1"),
    "width": (counts_from(1), "pixels"),
    "height": (counts_from(1), "pixels"),
    "quality_level": (counts_from(0), "a level's number in the Quality settings, from 0"),
    "no_graphics": FLAG,
    "parameters": (_table_of(int | float), 'numbers by name, as in {"gravity": 9.8}'),
    **CONNECTING,
}
