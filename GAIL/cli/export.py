"""`gail export`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import parse
from GAIL.policy.acting import load_policy
from GAIL.policy.export import export
from GAIL.terminal import say


@dataclass(frozen=True)
class Flags:
    """Write a run's policy as an ONNX file, with its normalisation inside.

    For example: gail export runs/shooter --onnx Shooter.onnx --unity
    """

    run: Positional[str]
    """The run folder."""
    onnx: str
    """The file to write."""
    unity: bool = False
    """Write a model for a Unity agent's Behavior Parameters."""
    masks: bool = False
    """Give a plain file an action_masks input. Unity's always has one."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "export", arguments)
    say(f"Wrote {export(**vars(flags))}")
    policy = load_policy(flags.run)
    if flags.unity:
        say("In Unity, drag it from Assets/ onto the Model field of Behavior Parameters.")
        say(
            "Unity draws its actions at random, as in training. For the play that `gail evaluate` "
            "scores, tick Deterministic Inference there."
        )
        if policy.data.carried_size:
            say("It has memory, so call RequestDecision() in your agent's OnEpisodeBegin().")
    elif policy.spaces.sensors is not None:
        say("Unity cannot run this plain file. For one that it can, add --unity.")
