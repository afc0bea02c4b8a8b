"""Everything that a run writes and shows as it goes: metrics, progress and checkpoints."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from GAIL.measures.verdict import UNKNOWN
from GAIL.policy.file import PolicyData, write_policy
from GAIL.runs.checkpoints import Checkpoint, write_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import MetricsWriter
from GAIL.training.preparation import Job
from GAIL.training.progress import ProgressDisplay
from GAIL.training.rollouts import RolloutSaver
from GAIL.workers.env_states import EnvStates
from GAIL.workers.worker import Rollout

if TYPE_CHECKING:
    from GAIL.training.initialisation import Started

OnRound = Callable[[dict[str, float], PolicyData], object]
"""Called after each round, with its row of metrics and the policy."""


class RunLogger:
    def __init__(
        self, run: RunFolder, job: Job, start: Checkpoint, quiet: bool, on_round: OnRound | None
    ) -> None:
        self.steps = start.steps
        self._run = run
        self._job = job
        self._on_round = on_round
        self._began = time.monotonic() - start.seconds
        self._saved = self._saving_took = 0.0
        self._evaluated: dict[str, float] = {}
        earlier = run.read_summary()
        self._validation = earlier.get("study")
        self._env_rewarded = bool(earlier.get("env_rewarded"))
        self._env_masked = bool(
            job.episodes and not np.all(job.episodes.columns().get("action_masks", True))
        )
        self._recent_returns: deque[float] = deque(maxlen=20)
        self._recent_rounds: deque[tuple[float, int]] = deque(maxlen=20)
        self._rollouts = RolloutSaver(run.rollouts) if job.config.save_rollouts else None
        self.display = ProgressDisplay(start.steps, job.expert_return, quiet)
        self.env_states = EnvStates(job.config.envs, start.env_states)
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        self._metrics = self._exits.enter_context(MetricsWriter(self._run, self.steps))
        self._exits.enter_context(self.display)
        if self._rollouts:
            self._exits.callback(self._rollouts.close)
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def add_findings(self, findings: dict[str, Any]) -> None:
        """Show what a new run found in its demonstrations, and keep it for the summary."""
        demos = self._job.demos
        notes = findings.get("notes", [])
        if demos and demos.paused:
            fate = "are kept, for the memory" if self._job.config.memory else "are left out"
            notes = [f"In {demos.paused:,} rows the player paused. They {fate}.", *notes]
        self._validation = findings | {"notes": notes, "warnings": self._job.warnings}
        for note in notes:
            self.display.say(note)

    def follow(self, started: "Started") -> None:
        """Say what there is to save."""
        _, self._algorithm, self._parts, self._selection = started

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def checkpoint_due(self) -> bool:
        wanted = self._job.config.checkpoint_seconds
        # A large buffer takes long to write, and must not hold the run up for over a tenth.
        return self.seconds - self._saved >= max(wanted, min(10 * self._saving_took, 40 * wanted))

    def add_play(self, play: Rollout) -> dict[str, float]:
        """Note a round's play, and return its metrics."""
        if self._job.source and self._job.source.in_step:
            self.env_states.follow(play.rows, play.carried)
        if self._rollouts:
            self._rollouts.add(play.rows)
        self._env_rewarded |= bool(play.rows.rewards.any())
        self._env_masked |= "action_masks" in play.rows.columns()
        self._recent_returns.extend(episode.total_reward for episode in play.episodes)
        behind = self.steps - play.rows.columns()["policy_versions"].mean()
        metrics = {
            "episodes": len(play.episodes),
            "policy_lag": behind / self._job.config.round_steps,
        }
        if play.episodes:
            metrics["mean_return"] = np.mean([episode.total_reward for episode in play.episodes])
            metrics["mean_length"] = np.mean([episode.length for episode in play.episodes])
        return {name: float(value) for name, value in metrics.items()}

    def add_round(self, metrics: dict[str, float], end: int | None) -> None:
        """Note the round that ended at `self.steps`."""
        steps = self.steps
        self._recent_rounds.append((self.seconds, steps))
        (then, before) = self._recent_rounds[0]
        now = self._recent_rounds[-1][0]
        rate = (steps - before) / (now - then) if now > then else None
        row = {"steps": steps, "seconds": now, **metrics}
        self._metrics.write(row | {"steps_per_second": rate} if rate else row)
        self._evaluated |= {k: metrics[k] for k in ("eval_return", "likeness") if k in metrics}
        recent = float(np.mean(self._recent_returns)) if self._recent_returns else None
        figures = {"likeness": self._evaluated.get("likeness")}
        if not self._job.config.needs.env:
            figures = {"loss": metrics.get("bc_loss")}
        self.display.show(steps, end, rate, recent, figures)
        if self._on_round:
            self._on_round(row, self._selection.as_last_played(self._algorithm.average()))

    @contextmanager
    def saving_on_failure(self) -> Iterator[None]:
        """For work that leaves the learner alone, which is then still worth saving."""
        try:
            yield
        except BaseException:
            self.save()
            raise

    def save(self, ending: dict[str, Any] | None = None) -> None:
        """Write the checkpoint, and then the files that follow from it.

        A finished run has an `ending`, with why it stopped and its verdict.
        """
        job = self._job
        steps = self.steps
        self._saved = self.seconds
        latest = self._algorithm.average()
        parts = self._parts.state(), self._parts.experience(), self.env_states.state()
        checkpoint = Checkpoint(steps, self._saved, *parts, latest.architecture())
        write_checkpoint(self._run.checkpoints, checkpoint)
        policy = self._selection.result(latest)
        masked = self._env_masked and self._selection.policy_steps is None  # And never tried.
        needs_masks = (ending or {}).get("needs_masks", policy.needs_masks or masked)
        policy = dataclasses.replace(policy, needs_masks=needs_masks)
        write_policy(self._run.policy, policy)
        summary = {
            "env": job.config.env,
            "algo": job.config.algo,
            "by_return": bool(job.config.env_share),
            "env_rewarded": self._env_rewarded,
            "finished": ending is not None,
            "stopped_by": None,
            **UNKNOWN,
            "steps": steps,
            "env_steps": steps if job.config.needs.env else 0,
            "policy_steps": self._selection.policy_steps,
            "sampled": policy.sampled,
            "seconds": round(self._saved, 3),
            "eval_return": self._evaluated.get("eval_return"),
            "expert_return": job.expert_return,
            "likeness": self._evaluated.get("likeness"),
            "demo_rows": len(job.demos.kept) if job.demos else 0,
            "study": self._validation,
        }
        self._run.write_summary(summary | (ending or {}))
        if self._rollouts:
            self._rollouts.flush()
        self._saving_took = self.seconds - self._saved
