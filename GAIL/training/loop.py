"""The training loop: collect, update, evaluate, log and save, until it is time to stop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from GAIL.agents.bc import Cloning
from GAIL.agents.gail import Gail
from GAIL.agents.schedule import Schedule
from GAIL.config import Config
from GAIL.interrupts import Interrupts
from GAIL.rollouts.rounds import Rounds
from GAIL.rollouts.worker import Rollout
from GAIL.training.history import History, Monitor
from GAIL.training.learning import Learning


@dataclass(frozen=True)
class Loop:
    config: Config
    learning: Learning
    rounds: Rounds | None
    schedule: Schedule
    history: History
    monitor: Monitor
    interrupts: Interrupts
    on_update: Callable[[], None]
    """Hears that the policy has changed, before the monitor does."""

    def run(self, of_clone: dict[str, float]) -> str:
        """Return why it stopped. `of_clone` has the figures of a new clone's evaluation."""
        algorithm = self.learning.algorithm
        if isinstance(algorithm, Cloning):
            return self._clone(algorithm)
        if of_clone and self._why_stop() == "learned":
            row = self.history.add(range(0), None, of_clone)  # The run's only row.
            self.monitor.log(row, None, None, self.learning.result)
        return self._reinforce(algorithm)

    def _reinforce(self, algorithm: Gail) -> str:
        rounds, schedule = self.rounds, self.schedule
        assert rounds
        while not (why := self._why_stop()):
            steps = schedule.round_at(self.history.steps)
            policy = algorithm.policy()
            rollout = rounds.collect(policy, steps, schedule.round_at(steps.stop))
            schedule.keep_time(steps)
            progress = schedule.progress(steps.start)
            level = self.learning.selection.level(progress)
            update = partial(algorithm.update, rollout.rows, steps, progress, level)
            metrics = rounds.beside(update, policy, steps, schedule.round_at(steps.stop))
            self._evaluate_log_and_save(steps, rollout, metrics)
        return why

    def _clone(self, cloning: Cloning) -> str:
        for steps, metrics in cloning.rounds(self.schedule, self.history.steps):
            self._evaluate_log_and_save(steps, None, metrics)
            if why := self._why_stop():
                return why
            self.interrupts.check()
        return self._why_stop() or "steps"

    def _evaluate_log_and_save(
        self, steps: range, rollout: Rollout | None, metrics: dict[str, float]
    ) -> None:
        algorithm, selection = self.learning.algorithm, self.learning.selection
        latest = algorithm.average
        is_last = not self.schedule.round_at(steps.stop)
        self.on_update()
        try:
            if is_last or selection.is_due(algorithm.policy(), steps.stop):
                metrics |= selection.evaluate(latest(), steps.stop, is_last)
        finally:  # The round is whole, even if its evaluation is not.
            row = self.history.add(steps, rollout, metrics)
            end = self.schedule.end
            self.monitor.log(row, rollout, end, lambda: selection.as_last_played(latest()))
        self.monitor.save(False)

    def _why_stop(self) -> str | None:
        steps = self.history.steps
        if not self.schedule.round_at(steps):
            return "steps" if steps == self.config.steps else "minutes"
        if self.monitor.wants_to_stop:
            return "callback"
        return self.learning.selection.why_stop(self.learning.algorithm.policy(), steps)
