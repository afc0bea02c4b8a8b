"""Reads stored rows as what learners and rewards take, with the steps before and after them."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.record import End, is_observation
from GAIL.spaces import Spaces

NONE = -1
_ALSO_SEEN = ("action_masks", "memory", "plans", "style")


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
    def of(memory: Episodes, with_last: bool = True) -> "LinkedRows":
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


def rows_and_finals(memory: Episodes) -> tuple[Columns, Columns, Array]:
    """Return the rows, what was seen and remembered after each episode, and how each ended."""
    rows, endings, _ = memory.closed().parts()
    finals = {k: v for k, v in under_prefix("final_", endings).items() if is_observation(k)}
    if "next_memory" in rows:
        finals["memory"] = rows.pop("next_memory")[rows["dones"]]
    for name in rows.keys() & {"plans", "style"}:  # For the last observation, the one before's.
        finals[name] = rows[name][rows["dones"]]
    return rows, finals, endings["ends"]


class Seen(NamedTuple):
    """All that a policy decides from. Inside a compiled update, the arrays are tensors."""

    observations: Columns
    """With stacked frames, each is [row, frame, ...]."""
    masks: Array
    memory: Array | None = None
    follows: Array | None = None
    """True where a row is the step after the row above, and so takes on its memory."""
    plans: Array | None = None
    """For a head that plans ahead, the continuous values that it had in mind for this step."""
    style: Array | None = None


class Outcomes(NamedTuple):
    """What the next steps after each row brought."""

    following: Seen
    """After the last valid step."""
    valid: Array
    """[row, step]: 0 past the episode's end, and in padding."""
    discounts: Array
    """0 where the episode has then ended for good, and otherwise 1."""
    slots: Array
    """[row, step]: where the steps are stored."""


class Transitions(NamedTuple):
    seen: Seen
    actions: Array
    """In the env's units."""
    samples: Array | None = None
    """In the network's units. A policy's own are not clipped."""
    log_probs: Array | None = None
    outcomes: Outcomes | None = None
    chunks: Array | None = None
    """[row, step, value]: the expert's actions from each row on."""
    corrected: Array | None = None
    """Where the expert stepped in on a policy's episode."""
    previous: Array | None = None
    """The expert's actions of the step before."""


class TransitionReader(NamedTuple):
    spaces: Spaces
    frames: int

    def read(
        self, linked: LinkedRows, slots: Array, follows: Array | None = None, steps: int = 0
    ) -> Transitions:
        """Return these slots' transitions, with the outcomes of `steps` steps if that is not 0."""
        rows = linked.rows(slots, self.frames)
        log_probs = rows["log_probs"].sum(axis=1) if "log_probs" in rows else None
        outcomes = None
        if steps:
            windows = linked.windows(slots, steps, self.frames, ["dones"])
            valid = windows.mask.astype(np.float32)
            discounts = (~windows.terminated).astype(np.float32)
            outcomes = Outcomes(self._seen(windows.following), valid, discounts, windows.slots)
        seen = self._seen(rows)._replace(follows=follows)
        return Transitions(seen, rows["actions"], rows.get("samples"), log_probs, outcomes)

    def _seen(self, rows: Columns) -> Seen:
        everything = np.ones((len(rows["states"]), self.spaces.action.choices), np.float32)
        masks = rows.get("action_masks", everything).astype(np.float32, copy=False)
        observations = {name: rows[name] for name in self.spaces.observation.shapes}
        return Seen(
            observations, masks, rows.get("memory"), None, rows.get("plans"), rows.get("style")
        )
