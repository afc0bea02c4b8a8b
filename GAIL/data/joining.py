"""Joins episodes from several files, with their named columns in one order."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from GAIL.arrays import Array, Columns, concatenate
from GAIL.data.episodes import Episodes
from GAIL.data.record import Record, is_observation
from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.spaces.fitting import column_order, leaves_by_role, plain_name
from GAIL.terminal import logger

log = logger(__name__)


def joined(packs: Sequence[Episodes], names: Sequence[object] = ()) -> Episodes:
    """Join packs in order. No episode runs on from one into the next."""
    named = zip(packs, names or [f"part {i + 1}" for i in range(len(packs))], strict=True)
    filled = [(pack, name) for pack, name in named if len(pack.columns()["dones"])]
    if len(filled) < 2:
        return filled[0][0] if filled else packs[0]
    if spaces := next((pack.record.spaces for pack, _ in filled if pack.record.spaces), None):
        filled = [(in_order(pack, spaces), name) for pack, name in filled]
    # A pack that has been fitted to its env knows the right order.
    model = max(filled, key=lambda x: (bool(x[0].record.state_names), bool(x[0].record.spaces)))
    filled = [(named_like(pack, model[0].record), name) for pack, name in filled]
    for pack, name in filled:
        _check_alike(*model, pack, name)
    packs = [pack.closed() for pack, _ in filled[:-1]] + [filled[-1][0]]
    return Episodes(
        concatenate(_same_columns([pack.columns() for pack in packs])),
        concatenate([pack.endings() for pack in packs]),
        _joint_record([pack.record for pack in packs]),
    )


def _check_alike(first: Episodes, first_name: object, other: Episodes, other_name: object) -> None:
    ours: object
    theirs: object
    ours, theirs = (
        {k: v.shape[1:] for k, v in pack.columns().items() if is_observation(k) or k == "actions"}
        for pack in (first, other)
    )
    a = first.record.spaces
    b = other.record.spaces
    if ours == theirs and a and b and a is not b and not a.same_layout(b):
        ours = str(a)
        theirs = str(b)
    for names in (
        (first.record.state_names, other.record.state_names),
        (first.record.action_names, other.record.action_names),
    ):
        if ours == theirs and all(names) and names[0] != names[1]:
            raise InputError(
                f"{first_name} has {names[0]}, but {other_name} has {names[1]}. If they are of one "
                "task, give the columns the same names. Otherwise keep each task's demonstrations "
                "in a folder of their own."
            )
    if ours != theirs:
        raise InputError(
            f"{first_name} has {ours}, but {other_name} has {theirs}. "
            "Keep each task's demonstrations in a folder of their own."
        )


def _same_columns(batches: list[Columns]) -> list[Columns]:
    """Fill masks and probabilities with ones, which say nothing. Drop unknown partial columns."""
    batches = [dict(batch) for batch in batches]
    for name in ("action_masks", "actorProbs"):
        present = [batch[name] for batch in batches if name in batch]
        if len(present) == len(batches) and len({column.shape[1:] for column in present}) == 1:
            continue
        width = max((column[0].size for column in present), default=0)
        for batch in batches if present else []:
            rows = len(batch["dones"])
            column = batch.get(name, np.ones((rows, 0), bool))
            column = column.reshape(rows, column[0].size)
            batch[name] = np.pad(column, ((0, 0), (0, width - column.shape[1])), constant_values=1)
    if any("corrections" in batch for batch in batches):
        advised = any("taken_actions" in batch for batch in batches)
        for batch in batches:
            batch.setdefault("corrections", np.zeros((len(batch["dones"]), 1), bool))
            batch |= (
                {"taken_actions": batch.get("taken_actions", batch["actions"])} if advised else {}
            )
    shared = [name for name in batches[0] if all(name in batch for batch in batches)]
    return [{name: batch[name] for name in shared} for batch in batches]


def _joint_record(records: list[Record]) -> Record:
    named = [record for record in records if record.env] or records
    games = dict.fromkeys(f"{r.env or 'an env'} with {r.game_settings()}" for r in named)
    if len(games) > 1:
        log.warning(
            "These episodes come from different games: %s. If that was not meant, keep each in a "
            "folder of its own.",
            " and ".join(list(games)[:3]),
        )
    offsets = {record.action_offset for record in records}
    experts = dict.fromkeys(e for r in records if r.expert for e in r.expert.split(", "))
    return dataclasses.replace(
        named[0] if len(games) == 1 else Record(),
        spaces=next((record.spaces for record in records if record.spaces), None),
        state_names=next((record.state_names for record in records if record.state_names), None),
        action_names=next((record.action_names for record in records if record.action_names), None),
        action_offset=offsets.pop() if len(offsets) == 1 else None,
        expert=", ".join(experts) or None,
        read_as=list({repr(x): x for record in records for x in record.read_as}.values()),
        action_kinds=next((record.action_kinds for record in records if record.action_kinds), None),
        ends_marked=all(record.ends_marked for record in records),
        rewards_known=all(record.rewards_known for record in records),
    )


def in_order(pack: Episodes, spaces: Spaces) -> Episodes:
    """Return the pack with its columns as the spaces have them. They keep their names."""
    stored = leaves_by_role(pack.record.spaces) if pack.record.spaces else {}
    for role, leaves in leaves_by_role(spaces).items():
        names = getattr(pack.record, f"{role}_names")
        if names and len(stored.get(role, [])) < 2:  # Stored keys have their order already.
            pack = _reordered(pack, role, column_order(names, leaves, role))
    return pack


def named_like(pack: Episodes, other: Record) -> Episodes:
    """Return the pack with its columns in the other's order, where both have the same names."""
    for role in ("state", "action"):
        ours, theirs = (getattr(x, f"{role}_names") or [] for x in (pack.record, other))
        places = {plain_name(name): i for i, name in enumerate(ours)}
        if ours != theirs and sorted(places) == sorted(map(plain_name, theirs)):
            pack = _reordered(pack, role, np.array([places[plain_name(x)] for x in theirs]), theirs)
    return pack


def _reordered(pack: Episodes, role: str, order: Array, names: list[str] | None = None) -> Episodes:
    rows, endings, record = pack.parts()
    names = names or [getattr(record, f"{role}_names")[i] for i in order]
    if (np.diff(order) != 1).any():
        rows = rows | {f"{role}s": rows[f"{role}s"][:, order]}
        if role == "state":
            endings = endings | {"final_states": endings["final_states"][:, order]}
    return Episodes(rows, endings, dataclasses.replace(record, **{f"{role}_names": names}))  # type: ignore[arg-type]
