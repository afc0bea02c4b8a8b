"""What has happened in a run, and who is told as it happens."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from GAIL.evaluation.verdict import UNKNOWN
from GAIL.policy.file import PolicyData
from GAIL.rollouts.worker import Rollout
from GAIL.runs.checkpoints import Checkpoint
from GAIL.training.preparation import Job


class Monitor:
    """What an Agent reports to. This one only calls back, and a run's also shows and saves."""

    def __init__(self, callback: Callable[[dict[str, float]], object] | None = None) -> None:
        self._callback = callback
        self.wants_to_stop = False

    def say(self, text: str) -> None:
        pass

    def show_stage(self, text: str) -> None:
        """Show work that comes before the steps."""

    def log(
        self,
        row: dict[str, float],
        rollout: Rollout | None,
        end: int | None,
        latest: Callable[[], PolicyData],
    ) -> None:
        """Take a round's metrics. `end` is the run's last step, once that is known."""
        answer = self._callback(row) if self._callback else None
        self.wants_to_stop = answer is not None and not answer

    def save(self, now: bool) -> None:
        """The Agent may be saved here. Unless `now`, that can wait."""


class History:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.steps = 0
        self.evaluated: dict[str, float] = {}
        """The figures of the latest evaluation."""
        self._seconds = 0.0
        self._since: float | None = None
        self._findings: dict[str, Any] | None = None
        self._ending: dict[str, Any] = {}
        self._env_rewarded = False
        masks = job.episodes.columns().get("action_masks", True) if job.episodes else True
        self._env_masked = not np.all(masks)

    def restore(self, checkpoint: Checkpoint | None, summary: dict[str, Any]) -> None:
        if checkpoint:
            self.steps, self._seconds, *_ = checkpoint
        self._findings = summary.get("study")
        self._env_rewarded = bool(summary.get("env_rewarded"))
        if summary.get("finished"):
            self._ending = {k: x for k, x in summary.items() if k not in ("format_version", "env")}

    @property
    def seconds(self) -> float:
        return self._seconds + (time.monotonic() - self._since if self._since else 0)

    @contextmanager
    def timing(self) -> Iterator[None]:
        self._since = time.monotonic()
        try:
            yield
        finally:
            self._seconds = self.seconds
            self._since = None

    def add_findings(self, findings: dict[str, Any]) -> list[str]:
        """Keep what a new run found in its demonstrations, and return the notes to show."""
        demos = self._job.demos
        notes = list(findings.get("notes", []))
        if demos and demos.paused:
            fate = "are kept, for the memory" if self._job.config.memory else "are left out"
            notes.insert(0, f"In {demos.paused:,} rows the player paused. They {fate}.")
        self._findings = findings | {"notes": notes, "warnings": list(self._job.warnings)}
        return notes

    def add(
        self, steps: range, rollout: Rollout | None, metrics: dict[str, float]
    ) -> dict[str, float]:
        """Note a round, and return its row of metrics."""
        self.steps = steps.stop
        self.evaluated |= {k: metrics[k] for k in ("eval_return", "likeness") if k in metrics}
        row = {"steps": steps.stop, "seconds": self.seconds}
        if rollout:
            columns = rollout.rows.columns()
            self._env_rewarded |= bool(columns["rewards"].any())
            self._env_masked |= "action_masks" in columns
            behind = steps.start - float(columns["policy_versions"].mean())
            row["policy_lag"] = behind / self._job.config.round_steps
            row["episodes"] = len(rollout.episodes)
        if rollout and rollout.episodes:
            row["mean_return"] = float(np.mean([x.total_reward for x in rollout.episodes]))
            row["mean_length"] = float(np.mean([x.length for x in rollout.episodes]))
        return row | metrics

    def close(self, stopped_by: str, verdict: dict[str, Any]) -> None:
        if stopped_by == "learned" and verdict["verdict"] == "below":
            stopped_by = "plateau"  # It could see nothing more to learn, which is not the same.
        self._ending = {"finished": True, "stopped_by": stopped_by} | verdict

    def reopen(self) -> bool:
        """Forget the verdict, and tell whether there was one."""
        was_finished = bool(self._ending)
        self._ending = {}
        return was_finished

    def needs_masks(self, policy: PolicyData, was_tried: bool) -> bool:
        """A policy that was never tried without the env's masks is taken to need them."""
        untried = self._env_masked and not was_tried
        return bool(self._ending.get("needs_masks", policy.needs_masks or untried))

    def summary(self, policy: PolicyData, policy_steps: int | None) -> dict[str, Any]:
        job = self._job
        return {
            "env": job.config.env,
            "algo": job.config.algo,
            "by_return": bool(job.config.env_share),
            "env_rewarded": self._env_rewarded,
            "finished": False,
            "stopped_by": None,
            **UNKNOWN,
            "steps": self.steps,
            "env_steps": self.steps if job.config.needs.env else 0,
            "policy_steps": policy_steps,
            "sampled": policy.sampled,
            "seconds": round(self.seconds, 3),
            "eval_return": self.evaluated.get("eval_return"),
            "expert_return": job.expert_return,
            "likeness": self.evaluated.get("likeness"),
            "demo_rows": len(job.demos.kept) if job.demos else 0,
            "study": self._findings,
        } | self._ending
