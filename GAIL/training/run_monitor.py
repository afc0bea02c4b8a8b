"""What a run adds to an Agent as it goes: progress on the screen, and files in its folder."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from GAIL.policy.file import PolicyData
from GAIL.rollouts.worker import Rollout
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import MetricsWriter
from GAIL.runs.rollouts import RolloutSaver
from GAIL.training.agent import Agent
from GAIL.training.history import Monitor
from GAIL.training.progress import ProgressDisplay

OnRound = Callable[[dict[str, float], PolicyData], object]
"""Called after each round, with its row of metrics and the policy."""


class RunMonitor(Monitor):
    def __init__(
        self, agent: Agent, run: RunFolder, quiet: bool, on_round: OnRound | None, exits: ExitStack
    ) -> None:
        super().__init__()
        self._agent = agent
        self._run = run
        self._on_round = on_round
        steps = agent.history.steps
        self._metrics = exits.enter_context(MetricsWriter(run, steps))
        self._display = exits.enter_context(ProgressDisplay(steps, agent.job.expert_return, quiet))
        self._rollouts = RolloutSaver(run.rollouts) if agent.config.save_rollouts else None
        if self._rollouts:
            exits.callback(self._rollouts.close)
        self._returns: deque[float] = deque(maxlen=20)
        self._rounds: deque[dict[str, float]] = deque(maxlen=20)
        self._next_save = 0.0

    def say(self, text: str) -> None:
        self._display.say(text)

    def show_stage(self, text: str) -> None:
        self._display.show_stage(text)

    def log(
        self,
        row: dict[str, float],
        rollout: Rollout | None,
        end: int | None,
        latest: Callable[[], PolicyData],
    ) -> None:
        self._rounds.append(row)
        steps, seconds = (row[name] - self._rounds[0][name] for name in ("steps", "seconds"))
        rate = steps / seconds if seconds else None
        self._metrics.write(row | {"steps_per_second": rate} if rate else row)
        figures = {"loss": row.get("bc_loss")}
        if rollout:
            figures = {"likeness": self._agent.history.evaluated.get("likeness")}
            self._returns.extend(episode.total_reward for episode in rollout.episodes)
        if rollout and self._rollouts:
            self._rollouts.add(rollout.rows)
        recent = float(np.mean(self._returns)) if self._returns else None
        self._display.show(int(row["steps"]), end, rate, recent, figures)
        if self._on_round:
            self._on_round(row, latest())

    def save(self, now: bool) -> None:
        history = self._agent.history
        if not now and history.seconds < self._next_save:
            return
        began = history.seconds
        self._agent.write(self._run)
        if self._rollouts:
            self._rollouts.flush()
        # A large buffer takes long to write, and must not hold the run up for over a tenth.
        wanted = self._agent.config.checkpoint_seconds
        self._next_save = began + max(wanted, min(10 * (history.seconds - began), 40 * wanted))
