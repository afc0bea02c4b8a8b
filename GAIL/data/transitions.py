"""The batch that learners and rewards take, from a rollout, a replay draw or the expert's rows."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.linked_rows import LinkedRows
from GAIL.spaces import Spaces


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
        return Seen(observations, masks, rows.get("memory"), plans=rows.get("plans"))
