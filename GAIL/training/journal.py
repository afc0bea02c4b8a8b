"""Everything that a run writes and shows as it goes: metrics, progress and checkpoints."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Self

import numpy as np

from GAIL.collecting.collector import Episode
from GAIL.learning.schedule import Schedule
from GAIL.policy.file import PolicyData, write_policy
from GAIL.runs.checkpoints import Checkpoint, Parts, write_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import MetricsWriter
from GAIL.training.preparation import Job
from GAIL.training.progress import ProgressDisplay
from GAIL.training.rollouts import RolloutSaver
from GAIL.workers.bookmarks import Bookmarks
from GAIL.workers.worker import Play

if TYPE_CHECKING:
    from GAIL.learning.algorithms import Algorithm

OnRound = Callable[[dict[str, float], PolicyData], object]
"""Called after each round, with its row of metrics and the policy."""


class Journal:
    def __init__(
        self, run: RunFolder, job: Job, start: Checkpoint, quiet: bool, on_round: OnRound | None
    ) -> None:
        self.steps = start.steps
        self._run = run
        self._job = job
        self._on_round = on_round
        self._began = time.monotonic() - start.seconds
        self._saved = self._saving_took = 0.0
        self._eval_return = run.read_summary().get("eval_return")
        self._likeness = run.read_summary().get("likeness")
        self._study = job.study or run.read_summary().get("study")
        self._recent_returns: deque[float] = deque(maxlen=20)
        self._recent_rounds: deque[tuple[float, int]] = deque(maxlen=20)
        self._rollouts = RolloutSaver(run.rollouts) if job.config.save_rollouts else None
        self.display = ProgressDisplay(start.steps, job.expert_return, quiet)
        self.bookmarks = Bookmarks(job.config.envs, start.bookmarks)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._metrics = self._exits.enter_context(MetricsWriter(self._run, self.steps))
        self._exits.enter_context(self.display)
        if self._rollouts:
            self._exits.callback(self._rollouts.close)
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def follow(self, algorithm: "Algorithm", parts: Parts, schedule: Schedule) -> None:
        """Say what there is to save."""
        self._algorithm = algorithm
        self._schedule = schedule
        self.parts = parts

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def checkpoint_due(self) -> bool:
        wanted = self._job.config.checkpoint_seconds
        # A large buffer takes long to write, and must not hold the run up for over a tenth.
        return self.seconds - self._saved >= max(wanted, min(10 * self._saving_took, 40 * wanted))

    def evaluation_due(self, steps: range) -> bool:
        """Tell whether the round of these steps should be followed by an evaluation."""
        config = self._job.config
        if not config.evaluates:
            return False
        every = config.eval_every or -(-config.steps // 5)
        before, now = steps.start // every, steps.stop // every
        if config.open_ended and config.eval_every is None:  # Each time that the steps double.
            before, now = before.bit_length(), now.bit_length()
        return now > before or steps.stop == self._schedule.end

    def add_play(self, play: Play) -> dict[str, float]:
        """Note a round's play, and return its metrics."""
        if self._job.source and self._job.source.in_step:
            self.bookmarks.follow(play.rows, play.carried)
        if self._rollouts:
            self._rollouts.add(play.rows)
        self._recent_returns.extend(episode.total_reward for episode in play.episodes)
        behind = self.steps - play.rows.columns()["policy_versions"].mean()
        return {
            "episodes": len(play.episodes),
            "policy_lag": behind / self._job.config.round_steps,
            **episode_means(play.episodes, "mean"),
        }

    def add_round(self, metrics: dict[str, float], policy: PolicyData) -> None:
        """Note the round that ended at `self.steps`."""
        steps = self.steps
        self._recent_rounds.append((self.seconds, steps))
        (then, before) = self._recent_rounds[0]
        now = self._recent_rounds[-1][0]
        rate = (steps - before) / (now - then) if now > then else None
        row = {"steps": steps, "seconds": now, **metrics}
        self._metrics.write(row | {"steps_per_second": rate} if rate else row)
        # Without further evaluations, an earlier one would pass for the final policy's.
        earlier = self._eval_return if self._job.config.evaluates else None
        self._eval_return = metrics.get("eval_return", earlier)
        recent = float(np.mean(self._recent_returns)) if self._recent_returns else None
        self._likeness = metrics.get("likeness", self._likeness)
        figures = (
            {"likeness": self._likeness}
            if self._job.placement
            else {"loss": metrics.get("bc_loss")}
        )
        shown = self._eval_return if recent is None else recent
        self.display.show(steps, self._schedule.end, rate, shown, figures)
        if self._on_round:
            self._on_round(row, policy)

    @contextmanager
    def saving_on_failure(self) -> Iterator[None]:
        """For work that leaves the learner alone, which is then still worth saving."""
        try:
            yield
        except BaseException:
            self.save()
            raise

    def save(self) -> None:
        """Write the checkpoint, and then the files that follow from it."""
        job = self._job
        steps = self.steps
        stopped_by = self._schedule.why_stopped(steps)
        self._saved = self.seconds
        parts = self.parts.state(), self.parts.experience(), self.bookmarks.state()
        write_checkpoint(self._run.checkpoints, Checkpoint(steps, self._saved, *parts))
        write_policy(self._run.policy, self._algorithm.result())
        self._run.write_summary(
            {
                "env": job.config.env,
                "algo": job.config.algo,
                "finished": stopped_by is not None,
                "stopped_by": stopped_by,
                "steps": steps,
                "env_steps": steps if job.placement else 0,
                "seconds": round(self._saved, 3),
                "eval_return": self._eval_return,
                "expert_return": job.expert_return,
                "demo_rows": len(job.demos.kept) if job.demos else 0,
                "study": self._study,
                "likeness": self._likeness,
                **self._algorithm.summary(),
            }
        )
        if self._rollouts:
            self._rollouts.flush()
        self._saving_took = self.seconds - self._saved


def episode_means(episodes: list[Episode], prefix: str) -> dict[str, float]:
    if not episodes:
        return {}
    return {
        f"{prefix}_return": float(np.mean([episode.total_reward for episode in episodes])),
        f"{prefix}_length": float(np.mean([episode.length for episode in episodes])),
    }
