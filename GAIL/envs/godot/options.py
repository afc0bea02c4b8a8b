"""What `--env-kwargs` may say about a Godot game."""

from dataclasses import dataclass, field
from typing import Any

from GAIL.envs.builds import CONNECTING, FLAG, Check, check_options, counts_from

EDITOR_PORT = 11008
ACTION_REPEAT = 8
TICKS = 60
"""The physics ticks in a second of the game."""


@dataclass(frozen=True)
class GodotOptions:
    action_repeat: int | None = None
    """Physics ticks in a step. By default the Sync node's, which is taken to be 8."""
    reset_after: int = 1000
    """The controller's time limit in ticks, after which it restarts and may not say so."""
    policy: str | None = None
    """The policy name of the agents to control, if the scene has several."""
    engine: str | None = None
    """The Godot program that runs a project's folder. By default, one on the PATH."""
    no_graphics: bool | None = None
    """By default, it draws only for a camera or for someone who watches."""
    port: int | None = None
    """By default 11008 for the editor, and a free one for each build."""
    timeout: float = 60
    """Seconds to wait for a build's answer. The editor is waited for without limit."""
    args: list[Any] = field(default_factory=list)

    @classmethod
    def of(cls, given: dict[str, Any]) -> "GodotOptions":
        check_options("Godot", given, _CHECKS)
        return cls(**given)

    @property
    def ticks(self) -> int:
        return self.action_repeat or ACTION_REPEAT


_CHECKS: dict[str, Check] = {
    "action_repeat": (counts_from(1), "physics ticks, from 1"),
    "reset_after": (counts_from(0), "physics ticks, or 0 for no limit"),
    "policy": (lambda value: isinstance(value, str), "a policy's name"),
    "engine": (lambda value: isinstance(value, str), "the path of a Godot program"),
    "no_graphics": FLAG,
    **CONNECTING,
}
