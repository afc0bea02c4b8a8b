"""`gail export`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.acting.export import export
from GAIL.acting.policy import load_policy
from GAIL.cli.flags import parse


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
    print(f"Wrote {export(**vars(flags))}")
    if flags.unity:
        print("In Unity, drag it from Assets/ onto the Model field of Behavior Parameters.")
    elif load_policy(flags.run).spaces.sensors is not None:
        print("Unity cannot run this plain file. For one that it can, add --unity.")
