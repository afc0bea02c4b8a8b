"""`gail export`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import PlayFlags, parse
from GAIL.policy.acting import load_policy
from GAIL.policy.export import export
from GAIL.policy.godot import action_keys
from GAIL.spaces import Spaces
from GAIL.spaces.fitting import leaves_by_role
from GAIL.spaces.tree import column_names
from GAIL.terminal import listed, say


@dataclass(frozen=True)
class Flags(PlayFlags):
    """Write a run's policy as an ONNX file, with its normalisation inside.

    For example: gail export runs/shooter --onnx Shooter.onnx --unity
    """

    run: Positional[str]
    """The run folder."""
    onnx: str
    """The file to write."""
    unity: bool = False
    """Write a model for a Unity agent's Behavior Parameters."""
    godot: bool = False
    """Write a model for the Godot RL Agents plugin."""
    godot_actions: tuple[str, ...] = ()
    """The keys of the controller's get_action_space(), in order, as in continuous:2 discrete:3.
    By default, they follow from the demonstrations."""
    masks: bool = False
    """Give a plain file an action_masks input. One that needs it has it anyway, as does Unity's."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "export", arguments)
    path = export(
        flags.run,
        flags.onnx,
        flags.unity,
        flags.masks,
        godot=flags.godot,
        godot_actions=flags.godot_actions,
        deterministic=flags.greedy,
    )
    say(f"Wrote {path}")
    policy = load_policy(flags.run, flags.greedy)
    if flags.unity:
        say("In Unity, drag it from Assets/ onto the Model field of Behavior Parameters.")
        if not policy.deterministic:
            say("It samples its actions, so leave Deterministic Inference unticked there.")
        if policy.data.carried_size:
            say("It has memory, which Unity may not clear with a decision period above 1.")
    elif flags.godot:
        keys = " ".join(map(str, action_keys(policy.spaces.action, flags.godot_actions)))
        say("In Godot, set it as the Sync node's Onnx Model Path, and choose Onnx Inference.")
        say(f"get_action_space() must be {keys}. If it is not, list its keys with --godot-actions.")
    elif policy.spaces.sensors is not None:
        say("Unity cannot run this plain file. For one that it can, add --unity.")
    else:
        _say_columns(policy.spaces)
        if policy.data.needs_masks:
            say("It relies on the env's action masks, so feed those to its input action_masks.")


def _say_columns(spaces: Spaces) -> None:
    """The order is easily got wrong, as Gymnasium sorts a Dict's keys."""
    for role, leaves in leaves_by_role(spaces).items():
        names = spaces.names.get(role) or (column_names(leaves, role) if leaves[1:] else [])
        if names:
            say(f"The columns of its {role}s are {listed(names, 40)}.")
