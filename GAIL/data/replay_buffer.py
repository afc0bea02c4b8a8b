"""A ring of the latest rows, from many agents, on the same columns as a GAILMem."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, take, with_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.memory import GAILMem
from GAIL.data.record import End, Record, is_observation, unknown_endings
from GAIL.data.transitions import NONE, LinkedRows, rows_and_finals
from GAIL.errors import InputError

_FAN = 16


class SumTree:
    """Each node holds the sum of 16 below it. A wide tree needs few numpy calls."""

    def __init__(self, size: int) -> None:
        self._levels: list[Array] = []
        """Leaves first. Each level has one row for each node of the next."""
        while not self._levels or size > 1:
            size = -(-size // _FAN)
            self._levels.append(np.zeros((size, _FAN)))

    @property
    def total(self) -> float:
        return float(self._levels[-1].sum())

    def __getitem__(self, indices: Array | slice) -> Array:
        return self._levels[0].reshape(-1)[indices]

    def __setitem__(self, indices: Array, weights: Array | float) -> None:
        # Sums are made anew from their parts, so rounding errors never add up.
        for level in self._levels:
            level.reshape(-1)[indices] = weights
            indices = indices // _FAN
            weights = level[indices].sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Return `count` indices, with replacement. One of weight 0 is never among them."""
        nodes = np.zeros(count, np.int64)
        for level, chance in zip(
            self._levels[::-1], rng.random((len(self._levels), count, 1)), strict=True
        ):
            sums = level[nodes].cumsum(axis=1)
            nodes = nodes * _FAN + (sums > chance * sums[:, -1:]).argmax(axis=1)
        return nodes


class Draw(NamedTuple):
    slots: Array
    weights: Array
    """Importance weights, at most 1."""
    follows: Array | None = None
    """In a draw of runs, true where a row is the step after the row before it."""


class ReplayBuffer(LinkedRows):
    """If an episode goes on in a later batch, its next step takes over the slot of its last
    observation, so no image is held twice.
    """

    def __init__(self, capacity: int) -> None:
        super().__init__({}, capacity)
        self.capacity = capacity
        self.record = Record()
        self._trees = {name: SumTree(capacity) for name in ("active", "ending", "priority")}
        self._written = 0
        self._top_priority = 1.0
        self._waiting: dict[int, int] = {}
        """For each agent in mid-episode, the number of the write that its next step takes over."""

    def __len__(self) -> int:
        """The number of rows that can be drawn."""
        return round(self._trees["active"].total)

    def add(self, rollout: Episodes) -> Array:
        """Append a GAILMem's rows, and return its slots.

        Where a Collector's batch cut an episode, it goes on in the next batch.
        """
        self.record = rollout.record
        rows, finals, ends = rows_and_finals(rollout)
        rows.setdefault("agents", np.zeros(len(rollout), np.int64))
        new = rows.keys() - self._columns.keys() - {"action_masks"} if self._columns else rows
        self._columns |= {name: self._room(rows[name]) for name in new}
        slots = [
            self._add_piece(take(rows, at), take(finals, slice(i, i + 1)), End(ends[i]))
            for i, at in enumerate(rollout.episode_slices())
        ]
        return np.concatenate(slots)

    def draw(self, count: int, rng: np.random.Generator, ending_share: float = 0.0) -> Draw:
        """Draw rows uniformly, or `ending_share` of them from those that end an episode."""
        endings = round(count * ending_share) if self._trees["ending"].total else 0
        slots = self._trees["active"].draw(count - endings, rng)
        if endings:
            slots = rng.permutation(np.append(slots, self._trees["ending"].draw(endings, rng)))
        return Draw(slots, np.ones(count, np.float32))

    def draw_by_priority(self, count: int, rng: np.random.Generator, beta: float = 1.0) -> Draw:
        """Draw rows in proportion to their priorities. At `beta` 1 the weights undo that."""
        slots = self._trees["priority"].draw(count, rng)
        priorities = self._trees["priority"][slots]
        return Draw(slots, ((priorities.min() / priorities) ** beta).astype(np.float32))

    def in_runs(self, draw: Draw, length: int, rng: np.random.Generator) -> Draw:
        """Turn a draw into runs of `length` consecutive steps, in as many rows.

        A run lies around a drawn row. Where its episode stops, it goes on with another.
        """
        slots = draw.slots.copy()
        weights = draw.weights.copy()
        lead = rng.integers(length, size=len(slots))
        follows = np.zeros(len(slots), bool)
        for step in range(length - 1):
            before = self._links["previous"][slots]
            slots = np.where((step < lead) & (before != NONE), before, slots)
        for step in range(1, length):
            at = np.arange(step, len(slots), length)
            after = self._links["next"][slots[at - 1]]
            follows[at] = going = self._trees["active"][after] > 0
            slots[at[going]] = after[going]
            weights[at[going]] = weights[at[going] - 1]
        return Draw(slots, weights, follows)

    def draw_episodes(self, count: int, rng: np.random.Generator) -> Draw:
        """Draw episodes, each from its first row that is held, until they have `count` rows."""
        active = self._trees["active"][: self.capacity] > 0
        following = self._links["next"]
        slots: list[int] = []
        for slot in rng.permutation(np.flatnonzero(active & (self._links["previous"] == NONE))):
            while active[slot]:
                slots.append(slot)
                slot = following[slot]
            if len(slots) >= count:
                break
        follows = self._links["previous"][slots] != NONE
        return Draw(np.array(slots), np.ones(len(slots), np.float32), follows)

    def set_priorities(self, slots: Array, priorities: Array) -> None:
        """Set those of rows just drawn. A new row gets the highest so far."""
        self._trees["priority"][slots] = np.maximum(priorities, 1e-6)
        self._top_priority = max(self._top_priority, float(priorities.max()))

    def set_next_memory(self, slots: Array, memory: Array) -> None:
        """Replace the recurrent state that these rows leave to their next steps."""
        self._columns["memory"][self._links["next"][slots]] = memory

    def to_memory(self) -> GAILMem:
        """Return the rows as episodes, oldest first, for saving as a pack."""
        active = self._trees["active"][: self.capacity] > 0
        following = self._links["next"].tolist()
        firsts = np.flatnonzero(active & (self._links["previous"] == NONE))
        order = []
        finals = []
        for slot in firsts[np.argsort((firsts - self._written) % self.capacity)].tolist():
            while active[slot]:
                order.append(slot)
                slot = following[slot]
            finals.append(slot)
        if not order:
            return GAILMem()
        rows = self.rows(np.array(order))
        rows["dones"] = ~active[self._links["next"][order]]
        last = {k: v for k, v in self.rows(np.array(finals)).items() if is_observation(k)}
        endings = unknown_endings(rows, len(finals)) | with_prefix("final_", last)
        endings["ends"] = self._ends[finals]
        endings["final_known"][:] = True
        return GAILMem.of(Episodes(rows, endings, self.record))

    def save(self) -> Columns:
        """Return views of the filled part, for a checkpoint."""
        used = slice(min(self._written, self.capacity))
        return {
            "waiting": np.array(list(self._waiting.items()), np.int64).reshape(-1, 2),
            **with_prefix("columns/", take(self._columns, used)),
            **with_prefix("links/", take(self._links, used)),
            **with_prefix("trees/", {name: tree[used] for name, tree in self._trees.items()}),
            "ends": self._ends[used],
            "counts": np.array([self._written, self._top_priority]),
        }

    def restore(self, state: Columns) -> None:
        """Fill an empty buffer, which may be larger than the stored one.

        The columns are taken out of `state`, so that they are not held twice.
        """
        if not len(used := np.arange(len(state["ends"]))):
            return
        if len(used) < min(state["counts"][0], self.capacity):
            _unwrap(state)
        for key in [key for key in state if key.startswith("columns/")]:
            name = key.removeprefix("columns/")
            stored = state.pop(key)
            self._columns[name] = stored if len(stored) == self.capacity else self._room(stored)
            self._columns[name][: len(stored)] = stored
        for name, links in self._links.items():
            links[used] = state[f"links/{name}"]
        for name, tree in self._trees.items():
            tree[used] = state[f"trees/{name}"]
        self._ends[used] = state["ends"]
        self._written = int(state["counts"][0])
        self._top_priority = float(state["counts"][1])
        self._waiting = dict(state["waiting"].tolist())

    def _room(self, column: Array) -> Array:
        return np.zeros((self.capacity, *column.shape[1:]), column.dtype)

    def _add_piece(self, rows: Columns, final: Columns, end: End) -> Array:
        steps = len(rows["dones"])
        agent = int(rows["agents"][0])
        if steps >= self.capacity:
            raise InputError(f"{steps} steps do not fit a buffer of {self.capacity}. Enlarge it.")
        waiting = self._waiting.pop(agent, None)
        if waiting is not None and not self._can_continue(waiting, rows):
            waiting = None
        fresh = self._claim(steps + (waiting is None))
        slots = fresh if waiting is None else np.append(waiting % self.capacity, fresh)
        active = slots[:-1]
        last = slots[-1]
        if "action_masks" in rows and "action_masks" not in self._columns:
            self._columns["action_masks"] = np.ones(
                (self.capacity, rows["action_masks"].shape[1]), bool
            )
        for name, column in self._columns.items():
            column[active] = rows.get(name, True)  # A batch leaves out masks that allow all.
            column[last] = final[name][0] if name in final else name == "action_masks"
        self._columns["dones"][active[-1]] = end != End.CUT
        self._links["next"][active] = slots[1:]
        self._links["previous"][slots[1:]] = active
        self._ends[active] = End.UNKNOWN
        self._ends[last] = end
        self._trees["active"][active] = 1
        self._trees["priority"][active] = self._top_priority
        if end == End.CUT:
            self._waiting[agent] = self._written - 1
        else:
            self._trees["ending"][active[-1:]] = 1
        return active

    def _can_continue(self, waiting: int, rows: Columns) -> bool:
        """The slot must outlast this piece, and the env must not have been restarted meanwhile."""
        held = waiting >= self._written + len(rows["dones"]) - self.capacity
        seen = [name for name in rows if is_observation(name)]
        slot = waiting % self.capacity
        return held and all(np.array_equal(self._columns[k][slot], rows[k][0]) for k in seen)

    def _claim(self, count: int) -> Array:
        """Empty the oldest slots. A link always leads to a newer slot, so only those back break."""
        slots = np.arange(self._written, self._written + count) % self.capacity
        self._written += count
        orphans = self._links["next"][slots]
        self._links["previous"][orphans[orphans != NONE]] = NONE
        self._links["next"][slots] = self._links["previous"][slots] = NONE
        if self._written > self.capacity:
            for tree in self._trees.values():
                tree[slots] = 0
        return slots


def _unwrap(state: Columns) -> None:
    """Turn a stored ring that has wrapped, so that its oldest slot comes first."""
    size = len(state["ends"])
    dropped = int(state["counts"][0]) - size
    for key in state.keys() - {"counts", "waiting"}:
        state[key] = column = np.roll(state[key], -dropped, axis=0)
        if key.startswith("links/"):
            state[key] = np.where(column == NONE, NONE, (column - dropped) % size)
    waiting = state["waiting"] - [0, dropped]
    state["waiting"] = waiting[waiting[:, 1] >= 0]
    state["counts"] = np.array([size, state["counts"][1]])
