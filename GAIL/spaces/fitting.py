"""Checks that demonstrations, or a policy, fit an env's spaces, and matches columns to keys."""

import math
import re

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.spaces.tree import Leaf, column_names
from GAIL.spaces.unity import side_by_side
from GAIL.terminal import listed, logger

log = logger(__name__)


def leaves_by_role(spaces: Spaces) -> dict[str, list[Leaf]]:
    states = list(spaces.flattened) or spaces.observation.vector_leaves
    return {"state": states, "action": spaces.action.leaves}


def column_order(names: list[str], leaves: list[Leaf], role: str) -> Array:
    """Return the table's column for each of the space's, where the names begin with its keys."""
    expected = column_names(leaves, role)
    if len(leaves) < 2 or len(names) != len(expected):
        return np.arange(len(names))
    keys = [plain_name("".join(map(str, leaf.path))) for leaf in leaves]
    group = names[0].partition(".")[0] + "."  # As in `sensors.ship`, unless it is a key itself.
    if all(x.startswith(group) for x in names) and not any(
        key.startswith(plain_name(group)) for key in keys
    ):
        names = [name.removeprefix(group) for name in names]
    places = {plain_name(name): i for i, name in enumerate(names)}
    if len(places) == len(names) and places.keys() == set(map(plain_name, expected)):
        return np.array([places[plain_name(name)] for name in expected])
    owners = [
        max((key for key in keys if plain_name(name).startswith(key)), key=len, default="")
        for name in names
    ]
    wanted = [key for key, leaf in zip(keys, leaves, strict=True) for _ in range(leaf.size)]
    if sorted(owners) == sorted(wanted):
        return np.argsort([keys.index(owner) for owner in owners], kind="stable")
    if any(owner not in ("", key) for owner, key in zip(owners, wanted, strict=True)):
        log.warning(
            "The %s columns %s are read as %s. If that is wrong, put them in that order, or "
            "begin each name with its key.",
            role,
            names,
            expected,
        )
    return np.arange(len(names))


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


Shapes = dict[str, tuple[int, ...]]
"""Of one row of each observation array, and of `actions`."""


def check_policy_fits(trained: Spaces, wanted: Spaces, run: object, env: object) -> None:
    if not trained.same_layout(wanted):
        raise InputError(
            f"The policy in {run} does not fit {env or 'the env'}.\n"
            f"{_comparison('the policy', trained, wanted)}\n"
            "Give the env that it was trained in, with the same wrappers. If it was cloned with "
            "no env, train it again with --env. If the game has changed, rebuild its recordings "
            "with `gail convert --rerecord`, and train on those."
        )
    check_column_order(trained.names, wanted, run)


def check_column_order(names: dict[str, list[str]], wanted: Spaces, policy: object) -> None:
    """A policy that was cloned with no env has its table's order, which may not be the env's."""
    for role, leaves in leaves_by_role(wanted).items():
        ours = names.get(role, [])
        if ours != (theirs := [ours[i] for i in column_order(ours, leaves, role)]):
            raise InputError(
                f"{policy} was cloned with no env, and has the {role} columns {listed(ours, 20)}. "
                f"The env's order is {listed(theirs, 20)}. Train it again with --env."
            )


def check_rows_fit(
    have: Shapes, recorded: Spaces | None, wanted: Spaces, source: str, env: str, origin: str | None
) -> None:
    """`recorded` and `origin` are the spaces and the env that the rows name, if they do."""
    states_fit = have.keys() == _shapes(wanted).keys() and all(
        have[name] == shape if len(shape) > 1 else math.prod(have[name]) == shape[0]
        for name, shape in wanted.observation.shapes.items()
    )
    fits = states_fit and math.prod(have["actions"]) in (0, wanted.action.size)
    if fits and not (recorded and _conflict(recorded, wanted)):
        return
    fix = "Give the env that they were recorded in, with the same wrappers."
    if recorded and None not in (recorded.sensors, wanted.sensors):
        fix = "Record them again in this version of the scene."
    elif not recorded and states_fit:
        size = wanted.action.size
        fix += f" If it is the right one, its action has {size} columns, so name {size} with "
        fix += "--columns action=NAMES."
    elif not recorded and len(names := wanted.observation.column_names()) <= 20:
        fix += f" If it is the right one, the states need these columns: {', '.join(names)}."
    elif origin:
        fix += (
            f" It was recorded in {origin}. If that game has gained values or keys since, rebuild "
            "them with `gail convert DEMOS --env ENV --rerecord --out NEW`."
        )
    table = _comparison("the demonstrations", recorded, wanted, have)
    raise InputError(f"{source} does not fit {env}.\n{table}\n{fix}")


def _conflict(recorded: Spaces, wanted: Spaces) -> bool:
    """Equal widths can hide another key order or kind of action. Flattening is harmless."""
    layouts = recorded.observation.layout, wanted.observation.layout
    in_parts = min(map(len, layouts)) > 1 or None not in (recorded.sensors, wanted.sensors)
    return (in_parts and layouts[0] != layouts[1]) or recorded.action.layout != wanted.action.layout


def _shapes(spaces: Spaces) -> Shapes:
    return spaces.observation.shapes | {"actions": (spaces.action.size,)}


def _comparison(title: str, ours: Spaces | None, wanted: Spaces, have: Shapes | None = None) -> str:
    if ours and None not in (ours.sensors, wanted.sensors):
        return side_by_side(ours, wanted, (title, "the scene"))
    lines = []
    for name, shapes, spaces in (
        (title, have, ours),
        ("the env", have and _shapes(wanted), wanted),
    ):
        parts = [", ".join(f"{k} {v}" for k, v in (shapes or {}).items()), str(spaces or "")]
        lines.append(f"  {name + ':':<{len(title) + 1}} {'; '.join(filter(None, parts))}")
    return "\n".join(lines)


def action_names(spaces: Spaces) -> list[str]:
    """Name each column of an action's row."""
    return spaces.names.get("action") or column_names(spaces.action.leaves, "action")


def state_names(spaces: Spaces) -> list[str]:
    return spaces.names.get("state") or spaces.observation.column_names()
