"""Clones a part of the demonstrations with the plain head, and tries it on the rest."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data import variety
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.errors import RunError
from GAIL.learning.learners.cloning import Cloning
from GAIL.learning.setup import set_up
from GAIL.learning.streams import Stream
from GAIL.policy.layers import mlp
from GAIL.spaces import Spaces

SET_ASIDE = 5
"""One part in this many."""
ROUND_ROWS = 2048
ROUNDS = (1, 2, 4, 8, 16, 32)
"""After which the trial is scored. With convolutions it stops at the fourth."""
OVERFITTED = 1.2
"""An error this many times the least one has risen."""
RARELY = 0.02
"""A value that moves in fewer rows is left out, or its slips would be most of the error."""
LASTING_STEPS = 4
LONGEST_CHUNK = 8


class Findings(NamedTuple):
    set_aside: int
    whole_episodes: bool
    """Or else stretches of the few that there are."""
    unexplained: float | None
    """The share of the continuous actions' variance."""
    wrong_choices: float | None
    """The share of the discrete choices."""
    more_helps: float
    """The error with half of the data, over that with all of it."""
    enough_steps: int | None
    """After how many rows drawn it began to learn by heart, if it did."""
    lasting: float = 0.0
    """The error that is still there some steps later, as a share of a linear regression's."""
    unlearned: float = 0.0
    """The same share for the whole error on the rows that it has seen. A script's is small."""
    carried_over: float = 0.0
    """The share of the error that is still there one step later. The rest is a shaking hand."""
    steady_steps: int = 1
    forking: float = 0.0


class _Errors(NamedTuple):
    misses: Array
    """[row, continuous value], in standard deviations."""
    wrong: Array
    surprise: float
    """The choices' negative log-likelihood, which shows learning by heart sooner."""

    @property
    def total(self) -> float:
        return sum(float(np.square(part).mean()) for part in self[:2] if part.size)


def study(config: Config, spaces: Spaces, demos: Demonstrations) -> Findings:
    """`config` has a plain head, and `steps` that bound the trial."""
    return _Study(config, spaces, demos).findings()


class _Study:
    def __init__(self, config: Config, spaces: Spaces, demos: Demonstrations) -> None:
        rounds = ROUNDS[:4] if config.encoding.convolves(spaces) else ROUNDS
        self._rounds = [n for n in rounds if n == 1 or n * ROUND_ROWS <= config.steps]
        config = config.replace(steps=2 * ROUND_ROWS * rounds[-1], round_steps=ROUND_ROWS)
        self._setup = set_up(config, spaces, demos, None)
        self._cloning = Cloning(self._setup, fits_spread=False)
        self._spec = spaces.action
        self._actions = demos.episodes.actions
        self._seed = config.seed
        values = self._actions[:, len(self._spec.branches) :].astype(np.float64)
        moved = np.abs(values - np.median(values, axis=0)) > 1e-3 * np.ptp(values, axis=0)
        self._varying = moved.mean(axis=0) > RARELY
        self._spread = values.std(axis=0)[self._varying]
        self._standard = (values - values.mean(axis=0))[:, self._varying] / self._spread
        self._pieces = [demos.kept[at] for at in demos.episodes.episode_slices()]
        self._whole = len(self._pieces) >= SET_ASIDE
        if not self._whole:
            self._pieces = np.array_split(demos.kept, 2 * SET_ASIDE)

    def findings(self) -> Findings:
        pieces = [
            self._pieces[i] for i in Stream.STUDY.of(self._seed).permutation(len(self._pieces))
        ]
        count = len(pieces) // SET_ASIDE
        self._aside = np.sort(np.concatenate(pieces[:count]))
        with_half = min(errors.total for errors in self._trial(pieces[count::2]))
        trial = self._trial(pieces[count:])
        totals = np.array([errors.total for errors in trial])
        if not np.isfinite([*totals, with_half]).all():
            raise RunError("The loss diverged in the trial network. Lower --learning-rate.")
        best = trial[totals.argmin()]
        allowed = OVERFITTED * totals.min()
        if best.wrong.size and trial[-1].surprise > OVERFITTED * min(x.surprise for x in trial):
            allowed = totals.min()
        sound = np.flatnonzero(totals <= allowed + 0.01)[-1]  # One row in a hundred is chance.
        found = Findings(
            count,
            self._whole,
            float(np.square(best.misses).mean()) if best.misses.size else None,
            float(best.wrong.mean()) if best.wrong.size else None,
            (with_half + 1e-3) / (best.total + 1e-3),
            None if sound == len(trial) - 1 else self._rounds[sound] * ROUND_ROWS,
        )
        return self._with_variety(found, best.misses) if best.misses.size else found

    def _trial(self, pieces: list[Array]) -> list[_Errors]:
        self._cloning.start_again(np.sort(np.concatenate(pieces)))
        errors = []
        for done in range(self._rounds[-1]):
            self._cloning.update(GAILMem(), range(done * ROUND_ROWS, (done + 1) * ROUND_ROWS))
            if done + 1 in self._rounds:
                errors.append(self._errors(self._aside))
        return errors

    def _described(self, rows: Array) -> tuple[Array, Array, Array, Array]:
        assert self._setup.experts
        rng = Stream.STUDY.of(self._seed)
        return self._setup.experts.only(rows).in_order(self._cloning.policy(), rng)

    def _errors(self, among: Array) -> _Errors:
        spec = self._spec
        policy = self._cloning.policy()
        rows, _, x, masks = self._described(among)
        output = mlp(policy.weights, x, np.tanh)
        logits = np.where(masks, output[:, : spec.choices], -np.inf)
        choices = np.array([logits[:, at].argmax(axis=1) for at in spec.branch_columns()])
        played = spec.indices(self._actions[rows]).astype(int)
        wrong = played != choices.reshape(-1, len(x)).T
        surprise = 0.0
        for at, index in zip(spec.branch_columns(), played.T, strict=True):
            taken = logits[np.arange(len(x)), at.start + index]
            surprise += np.mean(np.logaddexp.reduce(logits[:, at], axis=1) - taken)
        values = (
            policy.scaling.action_centre + policy.scaling.action_scale * output[:, spec.choices :]
        )
        misses = self._actions[rows, len(spec.branches) :] - values.clip(spec.low, spec.high)
        return _Errors(misses[:, self._varying] / self._spread, wrong, float(surprise))

    def _with_variety(self, found: Findings, misses: Array) -> Findings:
        aside, in_turn, aside_x, _ = self._described(self._aside)
        rows, follows, x, _ = self._described(np.concatenate(self._pieces))
        actions = self._standard[rows]
        all_misses = self._errors(np.concatenate(self._pieces)).misses
        known = ~np.isin(rows, self._aside)
        linear = _regression_error(x[known], actions[known], aside_x, self._standard[aside])
        error = float(np.square(misses).mean())
        lasting = variety.covariance(misses, in_turn, LASTING_STEPS)
        return found._replace(
            lasting=lasting / linear if min(linear, error) > 1e-3 else 0.0,
            unlearned=float(
                np.square(all_misses[known]).sum() / max(all_misses[known].size * linear, 1e-3)
            ),
            carried_over=variety.covariance(misses, in_turn, 1) / max(error, 1e-12),
            steady_steps=variety.steady_steps(actions, follows, LONGEST_CHUNK),
            forking=variety.forking_share(x, all_misses, follows),
        )


def _regression_error(x: Array, y: Array, other_x: Array, other_y: Array) -> float:
    if not len(x):
        return 1.0
    x, other_x = (np.column_stack([a[:, :1024], np.ones(len(a))]) for a in (x, other_x))
    fitted = np.linalg.solve(x.T @ x + 1e-3 * len(x) * np.eye(x.shape[1]), x.T @ y)
    return float(np.square(other_y - other_x @ fitted).mean())
