"""The one path from named arrays, or a table's columns, to episodes."""

from contextlib import suppress
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.formats.assembly import find_ends, from_steps, set_finals, set_returns
from GAIL.formats.by_episode import axes_of, by_number, end_to_end
from GAIL.formats.fields import Fields, Values
from GAIL.formats.roles import (
    COUNTS,
    MARKS,
    WIDE,
    Choice,
    Part,
    as_columns_flag,
    assign,
    is_bookkeeping,
    role_of,
)
from GAIL.formats.row_order import check_order, grouped_by_env, warn_of_steps_back
from GAIL.formats.suggesting import UnnamedError
from GAIL.formats.tables.layout import is_value
from GAIL.spaces.observations import is_image
from GAIL.terminal import listed, logger

log = logger(__name__)

Roles = dict[str, list[Part]]
_SAMPLE = 500
_MOST_WORDS = 64
_ENDS = (*MARKS, "episode", "length", "step", "cut", "env")


def read_fields(fields: Fields, choice: Choice) -> GAILMem:
    source = fields.source
    fields = by_number(fields)
    roles = _roles(fields, choice)
    wanted = {part.name: role for role, parts in roles.items() for part in parts}
    values = fields.read(wanted)
    for role in [role for role in roles if not all(part.name in values for part in roles[role])]:
        del roles[role]  # A reader leaves out what it can do without, where that is unreadable.
    found = {
        role: [_cut(source, part, values[part.name]) for part in parts]
        for role, parts in roles.items()
    }
    for role in roles.keys() & {"state", "action", "reward"}:
        found[role] = [
            _as_numbers(source, part.name, role, x, choice.get("choices", []))
            for part, x in zip(roles[role], found[role], strict=True)
        ]
    _drop_copies(source, roles, found, choice)
    axes = ",".join(choice.get("axes", [])) or axes_of(source, found)
    if axes == "step" and roles.keys() & {*MARKS, "episode"} and "length" not in choice:
        roles.pop("length", None)
        found.pop("length", None)
    flat: Any = found
    stated: Columns = {role: np.asarray(x[0]) for role, x in found.items() if role == "return"}
    if axes != "step":
        flat, stated = end_to_end(source, found, axes)
    else:
        flat = grouped_by_env(flat) if "env" in flat else flat
        check_order(source, roles, flat, [name for name in fields.shown if name not in wanted])
    _sort_nested_images(roles, flat, choice.get("state", []))
    memory = _flat(source, flat)
    if fields.is_table:
        _check_no_totals(source, memory)
    if "return" in stated:
        set_returns(memory, stated["return"].astype(float), source)
    warn_of_steps_back(source, flat, memory.dones)
    record = memory.record
    record.state_names, record.action_names = (
        _names(roles.get(role, []), flat.get(role, [])) for role in ("state", "action")
    )
    if not memory.dones[:-1].any() or len(roles.keys() & _ENDS) > 1 or axes != "step":
        roles.pop("step", None)
    roles.pop("time", None)
    record.read_as = [_account(fields, roles, axes)]
    return memory


def _roles(fields: Fields, choice: Choice) -> Roles:
    names = list(fields.shown)
    roles = assign(fields.source, names, choice, fields.known)
    for role in WIDE:  # Beside a whole array of states, `obs_mean` is something else.
        whole = [part for part in roles.get(role, []) if not part.label]
        if whole and not fields.is_table and role not in choice:
            roles[role] = whole
        elif whole and len(whole) < len(roles[role]) and role not in choice:
            made_of = listed(part.name for part in roles[role])
            log.warning(
                "%s: the %s is made of %s. For less, use --columns.", fields.source, role, made_of
            )
    for role in ("length", "return") if fields.is_table else ("time", "env"):
        if role not in choice:
            roles.pop(role, None)
    if "state" not in roles:
        contents = listed((f"{name!r} {shape}".strip() for name, shape in fields.shown.items()), 40)
        told = f"{fields.source} does not say which are the states. It has {contents or 'nothing'}."
        if all(map(str.isdecimal, names)) and names:
            told = f"{fields.source} has no header that says what its {len(names)} columns are."
        free = _usable(fields, roles)
        if len(names) == 1 and not fields.is_table and free and free[names[0]].ndim > 1:
            told += " Its last axis is counted from 0."
            table = free[names[0]].reshape(-1, free[names[0]].shape[-1])
            free = {str(i): column for i, column in enumerate(table.T)}
        raise UnnamedError(told, free, roles.keys())
    return roles


def _usable(fields: Fields, roles: Roles) -> Columns:
    """Return the first rows of what has no role, and holds numbers for most of the steps."""
    used = {part.name for parts in roles.values() for part in parts}
    free = {}
    rows = {}
    for name in fields.shown:
        is_spare = fields.known.get(name, True) is None and len(fields.shown) > 1
        if name in used or is_spare or is_bookkeeping(name):
            continue
        with suppress(ValueError):
            values = fields.read({name: "state"})[name]
            first = np.concatenate(values[:_SAMPLE]) if isinstance(values, list) else values
            if first.dtype.kind in "biuf" and first.size:
                free[name] = first[:_SAMPLE].copy()
                rows[name] = len(values)
    return {name: x for name, x in free.items() if 2 * rows[name] > max(rows.values())}


def _as_numbers(source: str, name: str, role: str, values: Values, choices: list[str]) -> Values:
    """Number an action's words, in the order that the user gave."""
    if isinstance(values, list):
        if values[0].dtype.kind not in "US":
            return values
        joined = _as_numbers(source, name, role, np.concatenate(values), choices)
        return np.split(np.asarray(joined), np.cumsum([len(x) for x in values])[:-1])
    if values.dtype.kind not in "US":
        return values
    distinct, places = np.unique(values.astype(str), return_inverse=True)
    words = [word.strip().lower() for word in distinct]
    numbers = {word.lower(): i for i, word in enumerate(choices)} if role == "action" else {}
    if numbers.keys() >= set(words):
        return np.array([numbers[word] for word in words])[places].reshape(values.shape)
    word = next((x for x in words if not (x in numbers or is_value(x))), words[0])
    fix = "Save it as numbers, or name the right ones with --columns."
    if role == "action" and len(words) <= _MOST_WORDS and all(words):
        flag = as_columns_flag(f"choices={','.join(dict.fromkeys([*numbers, *sorted(words)]))}")
        fix = f"To number the words from 0, list them in the env's order, as in: {flag}"
    raise InputError(f"{source}: {name!r} holds {word[:40]!r}, where a number belongs. {fix}")


def _check_no_totals(source: str, memory: GAILMem) -> None:
    states = memory.states.reshape(len(memory), -1)
    if len(states) > 3 and states.size and np.ptp(states[:-1], axis=0).any():
        sums = states[:-1].sum(axis=0, dtype=np.float64)
        if np.abs(sums).max() > np.abs(states[:-1]).max() and np.allclose(states[-1], sums, 1e-4):
            raise InputError(f"{source}: its last row is the total of those above. Delete it.")


def _cut(source: str, part: Part, values: Values) -> Values:
    if part.columns is None:
        return values
    if isinstance(values, list):
        return [np.asarray(_cut(source, part, x)) for x in values]
    width = values.shape[-1] if values.ndim > 1 else 0
    if not part.columns.start < part.columns.stop <= width:
        raise InputError(
            f"--columns asks for column {part.columns.stop - 1} of {part.name!r} in {source}, "
            f"which has shape {values.shape}. Count its last axis from 0."
        )
    return values[..., part.columns]


def _drop_copies(source: str, roles: Roles, found: dict[str, list[Values]], choice: Choice) -> None:
    """Of two names for one thing, either will do only if they agree."""
    for role in roles.keys() - {*MARKS, *COUNTS, "episode", "next_state"}:
        first: dict[str, int] = {}
        for i, part in enumerate(roles[role]):
            label = str(i) if role in choice and role in WIDE else part.label.lower()
            other = first.setdefault(label if role in WIDE else "", i)
            if other != i and not _same(found[role][other], found[role][i]):
                name = roles[role][other].name
                raise InputError(
                    f"{source} has two columns or arrays for the {role}, {name!r} and "
                    f"{part.name!r}. Choose one, as with: {as_columns_flag(f'{role}={name}')}"
                )
        roles[role] = [roles[role][i] for i in first.values()]
        found[role] = [found[role][i] for i in first.values()]


def _same(a: Values, b: Values) -> bool:
    return len(a) == len(b) and all(map(np.array_equal, a, b))


def _sort_nested_images(roles: Roles, found: dict[str, list[Array]], named: list[str]) -> None:
    """Images keep no names to be matched by, so they take the order that Gymnasium gives keys."""
    parts = roles["state"]
    places = [
        i
        for i, (part, x) in enumerate(zip(parts, found["state"], strict=True))
        if "." in part.name and part.name not in named and is_image(x.shape[1:], x.dtype)
    ]
    moves = dict(zip(places, sorted(places, key=lambda i: parts[i].name), strict=True))
    order = [moves.get(i, i) for i in range(len(parts))]
    roles["state"] = [parts[i] for i in order]
    for role in ("state", "next_state", "final"):
        if len(found.get(role, [])) == len(order):
            found[role] = [found[role][i] for i in order]


def _flat(source: str, found: dict[str, list[Array]]) -> GAILMem:
    observations = _observations(source, found["state"])
    actions = _joined(source, "action", found["action"]) if "action" in found else None
    rewards = found["reward"][0] if "reward" in found else None
    rows = len(observations["states"])
    counted = [x for x in (actions, rewards, *found.get("episode", ())) if x is not None]
    counted += [x for role in MARKS for x in found.get(role, ()) if 2 * x.size > rows]
    steps = len(np.atleast_1d(counted[0])) if counted else rows
    dones, ends = find_ends(source, found, steps) or (None, None)
    finals = _observations(source, found["final"]) if "final" in found else None
    if finals is None and dones is not None and "next_state" in found:
        following = _observations(source, found["next_state"])
        alike = all(x.shape == observations[name].shape for name, x in following.items())
        finals = take(following, dones) if alike and rows == steps else None
    if rows > steps > 0:
        observations, finals = _split_off_finals(observations, dones, steps)
    memory = from_steps(source, observations, actions, rewards, dones)
    if dones is not None and ends is not None:
        memory.endings()["ends"][:] = ends[dones]
        if finals is not None and len(finals["states"]) == dones.sum():
            set_finals(memory, finals)
    return memory


def _observations(source: str, parts: list[Array]) -> Columns:
    if len(parts) == 1:
        return {"states": np.atleast_1d(parts[0])}
    images = [x for x in parts if is_image(x.shape[1:], x.dtype)]
    vectors = [x for x in parts if not is_image(x.shape[1:], x.dtype)]
    states = _joined(source, "state", vectors) if vectors else np.zeros((len(parts[0]), 0), "f4")
    return {"states": states} | {f"image_{i}": x for i, x in enumerate(images)}


def _joined(source: str, role: str, parts: list[Array]) -> Array:
    if len(parts) == 1:
        return parts[0]
    if len({x.shape[:1] for x in parts}) > 1 or any(x.dtype.kind not in "biuf" for x in parts):
        shapes = listed(f"{x.dtype} {x.shape}" for x in parts)
        raise InputError(
            f"{source}: the parts of the {role} must be numbers with one row a step, and are "
            f"{shapes}. Name the right ones with --columns {role}=NAMES."
        )
    return np.concatenate([x.reshape(len(x), -1) for x in parts], axis=1)


def _split_off_finals(
    seen: Columns, dones: Array | None, steps: int
) -> tuple[Columns, Columns | None]:
    """Handle one observation more for each episode, or one more in all."""
    rows = len(seen["states"])
    last_rows = np.zeros(0, np.int64) if dones is None else np.flatnonzero(dones)
    bounds = np.union1d(last_rows, [steps - 1]).astype(np.int64)
    if rows == steps + len(bounds):
        extra = bounds + 1 + np.arange(len(bounds))
        return take(seen, np.delete(np.arange(rows), extra)), take(seen, extra[: len(last_rows)])
    return (take(seen, slice(steps)) if rows == steps + 1 else seen), None


def _names(parts: list[Part], arrays: list[Array]) -> list[str] | None:
    """Return a name for each value, where the names say more than their order."""
    vectors = [
        (p, x) for p, x in zip(parts, arrays, strict=True) if not is_image(x.shape[1:], x.dtype)
    ]
    if all(not part.label or part.label.isdigit() for part, _ in vectors) or (
        len(parts) == 1 and arrays[0].ndim > 1
    ):
        return None
    return [
        f"{part.label}_{i}" if x[0].size > 1 else part.label
        for part, x in vectors
        for i in range(x[0].size)
    ]


def _account(fields: Fields, roles: Roles, axes: str) -> dict[str, list[str]]:
    def names(*wanted: str) -> list[str]:
        parts = (part for role in wanted for part in roles.get(role, []))
        return [
            x.name + (f"[{x.columns.start}-{x.columns.stop - 1}]" if x.columns else "")
            for x in parts
        ]

    used = {part.name for parts in roles.values() for part in parts}
    left_out = [name for name in fields.shown if name not in used]
    # What the format explains, or is only a count of rows, is listed and needs no warning.
    doubtful = [
        x
        for x in left_out
        if x not in fields.known
        and not is_bookkeeping(x.partition(".")[0])
        and (role_of(x) or ("state",))[0] in ("state", "action")
    ]
    if doubtful:
        log.warning(
            "%s: %s left out. To use any, say what they are with --columns, as in state=NAMES, "
            "episode=NAME or done=NAME.",
            fields.source,
            f"{listed(map(repr, doubtful), 20)} {'are' if doubtful[1:] else 'is'}",
        )
    boundaries = [] if axes == "step" else [f"(axes {axes})"]
    return {
        "state": names("state"),
        "action": names("action"),
        "reward": names("reward", "return"),
        "ends": boundaries + names(*_ENDS),
        "last state": names("next_state"),
        "left out": left_out,
    }
