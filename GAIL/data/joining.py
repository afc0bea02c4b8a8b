"""Joins several packs' contents into one."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from GAIL.arrays import Columns, concatenate
from GAIL.data.column_order import in_order, named_like
from GAIL.data.pack import Pack
from GAIL.data.record import End, Record, is_observation, unknown_endings
from GAIL.errors import InputError
from GAIL.terminal import logger

log = logger(__name__)


def join_packs(packs: Sequence[Pack], names: Sequence[object] = ()) -> Pack:
    """Join packs in order. No episode runs on from one into the next."""
    named = zip(packs, names or [f"part {i + 1}" for i in range(len(packs))], strict=True)
    filled = [(pack, name) for pack, name in named if len(pack.rows["dones"])]
    if len(filled) < 2:
        return filled[0][0] if filled else packs[0]
    if spaces := next((pack.record.spaces for pack, _ in filled if pack.record.spaces), None):
        filled = [(in_order(pack, spaces), name) for pack, name in filled]
    # A pack that has been fitted to its env knows the right order.
    model = max(filled, key=lambda x: (bool(x[0].record.state_names), bool(x[0].record.spaces)))
    filled = [(named_like(pack, model[0].record), name) for pack, name in filled]
    for pack, name in filled:
        _check_alike(*model, pack, name)
    packs = [closed(pack) for pack, _ in filled[:-1]] + [filled[-1][0]]
    return Pack(
        concatenate(_same_columns([pack.rows for pack in packs])),
        concatenate([pack.endings for pack in packs]),
        _joint_record([pack.record for pack in packs]),
    )


def closed(pack: Pack) -> Pack:
    """Mark an unfinished last episode as cut."""
    dones = pack.rows["dones"]
    if not len(dones) or dones[-1]:
        return pack
    cut = unknown_endings(pack.rows, 1)
    cut["ends"][:] = End.CUT
    rows = pack.rows | {"dones": np.append(dones[:-1], True)}
    marked = pack.record.ends_marked and bool(dones.any())
    record = dataclasses.replace(pack.record, ends_marked=marked)
    return Pack(rows, concatenate([pack.endings, cut]), record)


def _check_alike(first: Pack, first_name: object, other: Pack, other_name: object) -> None:
    ours: object
    theirs: object
    ours, theirs = (
        {k: v.shape[1:] for k, v in pack.rows.items() if is_observation(k) or k == "actions"}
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
