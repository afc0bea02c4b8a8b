"""`gail export`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import PlayFlags, StyleFlags, parse
from GAIL.policy.acting import load_policy
from GAIL.policy.export import export
from GAIL.policy.file import PolicyData
from GAIL.policy.godot import action_keys
from GAIL.spaces import Spaces
from GAIL.spaces.fitting import leaves_by_role
from GAIL.spaces.tree import column_names
from GAIL.terminal import listed, say


@dataclass(frozen=True)
class Flags(StyleFlags, PlayFlags):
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
        style=flags.style,
        skill=flags.skill,
    )
    say(f"Wrote {path}")
    policy = load_policy(flags.run, flags.greedy)
    if policy.styles and flags.style is None:
        where = "one more sensor, whose name sorts last," if flags.unity else "its input style"
        numbers = ", ".join(f"{i} for {name}" for i, name in enumerate(policy.styles))
        say(f"Choose its style by giving {where} the value {numbers}.")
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
        _say_what_godot_loses(policy.data)
    elif policy.spaces.sensors is not None:
        say("Unity cannot run this plain file. For one that it can, add --unity.")
    else:
        _say_columns(policy.spaces)
        if policy.data.carried_size:
            say("Feed its memory_out back as memory_in, which is zeros when an episode starts.")
        if policy.data.needs_masks:
            say("It relies on the env's action masks, so feed those to its input action_masks.")


def _say_what_godot_loses(policy: PolicyData) -> None:
    period, hands = policy.timing
    if hands:
        say("The plugin keeps no state, so the player's holds, easing, delay and pauses are lost.")
    if period > 1:
        say(
            f"It was trained to decide once in {period} steps, and there it decides at each. For "
            f"its holds, multiply the Sync node's Action Repeat by {period}."
        )
    if policy.head.carried_size(policy.spaces.action, policy.weights):
        say("It cannot keep a plan there, so it makes a new one at each step.")


def _say_columns(spaces: Spaces) -> None:
    """The order is easily got wrong, as Gymnasium sorts a Dict's keys."""
    for role, leaves in leaves_by_role(spaces).items():
        names = spaces.names.get(role) or (column_names(leaves, role) if leaves[1:] else [])
        if names:
            say(f"The columns of its {role}s are {listed(names, 40)}.")
