"""Checks that demonstrations, or a policy, fit an env's spaces."""

import math

from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.spaces.column_names import column_order, leaves_by_role
from GAIL.spaces.unity import side_by_side
from GAIL.terminal import listed

Shapes = dict[str, tuple[int, ...]]
"""Of one row of each observation array, and of `actions`."""


def check_policy_fits(trained: Spaces, wanted: Spaces, run: object, env: object) -> None:
    if not trained.same_layout(wanted):
        raise InputError(
            f"The policy in {run} does not fit {env or 'the env'}.\n"
            f"{_comparison('the policy', trained, wanted)}\n"
            "Give the env that it was trained in, with the same wrappers. If it was cloned with "
            "no env, train it again with --env."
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
        fix += f" It was recorded in {origin}."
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
