"""Rows that know the steps before and after them: the one source of stacked frames and windows."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix
from GAIL.data.joining import closed
from GAIL.data.memory import GAILMem
from GAIL.data.record import End, is_observation

NONE = -1
_ALSO_SEEN = ("action_masks", "memory", "plans")


class Windows(NamedTuple):
    """Consecutive steps of single episodes, from each drawn row on."""

    rows: Columns
    """Each column as [window, step, ...], with zeros past the episode's end."""
    mask: Array
    """[window, step]: true where the agent was active."""
    following: Columns
    """The observation after each window's last real step, with its action mask and memory."""
    terminated: Array
    """True where the episode ended for good there. A time-out goes on in value."""
    slots: Array
    """[window, step]"""


class LinkedRows:
    """The observation after an episode's latest step has a slot of its own, with no next one."""

    def __init__(self, columns: Columns, slots: int) -> None:
        self._columns = columns
        self._links = {name: np.full(slots, NONE) for name in ("next", "previous")}
        self._ends = np.zeros(slots, np.int8)
        """For the slot of a last observation, how the episode stands."""

    @staticmethod
    def of(memory: GAILMem, with_last: bool = True) -> "LinkedRows":
        """Link a store's rows, which keep their numbers. Windows need the last observations."""
        columns, finals, ends = rows_and_finals(memory)
        lasts = np.flatnonzero(columns["dones"])
        extra = len(memory) + np.arange(len(lasts))
        if with_last:
            columns = {
                name: np.concatenate([column, finals.get(name, np.ones_like(column[lasts]))])
                for name, column in columns.items()
            }
        linked = LinkedRows(columns, len(memory) + len(lasts))
        following = np.arange(1, len(memory) + 1)
        following[lasts] = extra
        linked._links["next"][: len(memory)] = following
        linked._links["previous"][following] = np.arange(len(memory))
        linked._ends[extra] = ends
        return linked

    def rows(self, slots: Array, stack: int = 1, names: list[str] | None = None) -> Columns:
        """Return all columns, or the named ones.

        With `stack`, each observation becomes [stack, ...], oldest first. Before an episode's
        first row that is still held, that row repeats.
        """
        history = [slots]
        for _ in range(stack - 1):
            before = self._links["previous"][history[0]]
            history.insert(0, np.where(before == NONE, history[0], before))
        frames = np.stack(history, axis=-1) if stack > 1 else slots
        return {
            name: self._columns[name][frames if is_observation(name) else slots]
            for name in names or self._columns
        }

    def windows(
        self, slots: Array, length: int, stack: int = 1, names: list[str] | None = None
    ) -> Windows:
        """Return up to `length` steps from each slot on, which is what n-step returns need."""
        path = [slots]
        mask = [np.ones(len(slots), bool)]
        for _ in range(length):
            path.append(np.where(mask[-1], self._links["next"][path[-1]], path[-1]))
            mask.append(self._links["next"][path[-1]] != NONE)
        steps = np.stack(path[:-1], axis=1)
        real = np.stack(mask[:-1], axis=1)
        last = path[-1]
        rows = self.rows(steps, stack, names)
        for column in rows.values():
            column[~real] = 0
        seen = [k for k in self._columns if is_observation(k) or k in _ALSO_SEEN]
        terminated = self._ends[last] == End.TERMINATED
        return Windows(rows, real, self.rows(last, stack, seen), terminated, steps)


def rows_and_finals(memory: GAILMem) -> tuple[Columns, Columns, Array]:
    """Return the rows, what was seen and remembered after each episode, and how each ended."""
    rows, endings, _ = closed(memory.pack())
    finals = {k: v for k, v in under_prefix("final_", endings).items() if is_observation(k)}
    if "next_memory" in rows:
        finals["memory"] = rows.pop("next_memory")[rows["dones"]]
    if "plans" in rows:  # None was made for the last observation, so the one before stands in.
        finals["plans"] = rows["plans"][rows["dones"]]
    return rows, finals, endings["ends"]
