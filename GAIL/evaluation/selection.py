"""Says when to evaluate and when to stop, and picks the policy to hand over."""

import dataclasses

import numpy as np

from GAIL import recipe
from GAIL.arrays import under_prefix, with_prefix
from GAIL.config import Config
from GAIL.evaluation.evaluator import Evaluated, Evaluator
from GAIL.policy.file import PolicyData, Scaling
from GAIL.state import State


class Selection:
    """Keeps the best policy that has been judged, and the last step that brought progress."""

    def __init__(self, config: Config, evaluator: Evaluator) -> None:
        self._config = config
        self._evaluator = evaluator
        self._state = State()
        self.parts = {"selection": self._state}

    def is_due(self, policy: PolicyData, steps: int) -> bool:
        config = self._config
        last = int(self._state.get("latest_step", 0))
        if config.eval_every:
            return steps // config.eval_every > last // config.eval_every
        share, so_far = recipe.EVALUATION_GAP
        gap = max(share * config.needs.defaults.steps / policy.cost, so_far * last)
        merit = self._state.get("recent", [0])[-1]
        if config.open_ended and not self._evaluator.by_return and merit >= recipe.LEARNED:
            gap = min(gap, self._deadline(policy, merit) - last)  # One more may end the run.
        gap = max(gap, int(self._state.get("latest_cost", 0)) / recipe.EVALUATION_COST)
        return config.needs.env and steps >= last + gap

    def evaluate(self, policy: PolicyData, steps: int, last: bool = True) -> dict[str, float]:
        """Play a policy the way that was better, and the other way too once it stops improving."""
        policy = self.as_last_played(self._evaluator.first_way(policy))
        judged = self._evaluator.play(policy, steps)
        if judged and (last or not self._is_progress(judged.merit.mean)):
            judged = self._evaluator.better_way(judged, steps)
        return self.note(judged, steps)

    def note(self, judged: Evaluated | None, steps: int) -> dict[str, float]:
        state = self._state
        state["latest_step"] = np.array(steps)
        if not judged:
            return {}
        state["latest_cost"] = np.array(sum(episode.length for episode in judged.episodes))
        state["latest_sampled"] = np.array(judged.policy.sampled)
        merit = judged.merit.mean
        state["level"] = np.array(self._evaluator.level_of(judged))
        state["recent"] = np.append(state.get("recent", []), merit)[-2:]
        # Likeness would undo what a reward of the user's own has changed.
        steered = self._config.extra_reward and not self._evaluator.by_return
        proven = self._config.open_ended and self._evaluator.is_surely_as_good(judged, steps)
        state["proven"] = np.array(proven)
        if steered or proven or merit >= state.get("merit", -np.inf):
            self._keep(judged.policy, merit, steps)
        doubted = "record" in state and not self._evaluator.is_teachable(judged.policy)
        if self._is_progress(merit - judged.merit.error if doubted else merit):
            state |= {"record": np.array(merit), "record_step": np.array(steps)}
        metrics = {
            "eval_return": float(np.mean([x.rewards.sum() for x in judged.episodes])),
            "eval_length": float(np.mean([x.length for x in judged.episodes])),
        }
        if likeness := self._evaluator.likeness:
            metrics["likeness"] = float(np.clip(likeness.of(judged.episodes).mean, 0, 1))
        return metrics

    def why_stop(self, policy: PolicyData, steps: int) -> str | None:
        """After an evaluation, return learned, plateau or limit, or None to go on."""
        state = self._state
        if not (self._config.open_ended and "merit" in state and self.has_judged(steps)):
            return None
        if state.get("proven"):
            return "learned"
        if steps > self._deadline(policy, state["recent"].min()):  # One may have been lucky.
            return "learned" if state["recent"].mean() >= self._evaluator.enough else "plateau"
        nominal = self._config.tuned.steps / policy.cost
        return "limit" if steps - state.get("since", 0) >= recipe.MOST_STEPS * nominal else None

    def go_on(self, steps: int) -> None:
        """Let a run that has stopped by itself wait for progress again."""
        self._state |= {"since": np.array(steps), "record_step": np.array(steps)}
        self._state.pop("proven", None)

    def finish(self, latest: PolicyData, steps: int) -> None:
        """The best of many was lucky, so an earlier policy must win against the latest again."""
        state = self._state
        if not self.has_judged(steps):  # It was interrupted there.
            self.evaluate(latest, steps)
        if "merit" not in state or state["step"] == steps or state.get("finished") == steps:
            return
        latest = self.as_last_played(latest)
        merit = float(state["recent"][-1])
        if not self._earlier_wins(latest, merit, steps):
            self._keep(latest, merit, steps)
        state["finished"] = np.array(steps)

    def forget(self) -> None:
        self._state.clear()

    def note_skills(self, levels: list[float]) -> None:
        self._state["levels"] = np.array(levels)

    def as_last_played(self, policy: PolicyData) -> PolicyData:
        """Return the policy, greedy or sampled as the latest evaluation chose."""
        sampled = self._state.get("latest_sampled", policy.sampled)
        return dataclasses.replace(policy, sampled=bool(sampled))

    def has_judged(self, steps: int) -> bool:
        return bool(self._state.get("latest_step") == steps)

    def result(self, latest: PolicyData) -> PolicyData:
        """Return the best policy so far, or the latest if none has been judged."""
        state = self._state
        if "levels" in state and (hands := latest.timing.hands):
            latest = latest.with_hands(hands._replace(levels=state["levels"].tolist()))
        if "merit" not in state:
            return latest
        return dataclasses.replace(
            latest,
            weights=under_prefix("weights/", state),
            scaling=Scaling(**under_prefix("scaling/", state)),
            sampled=bool(state["sampled"]),
            needs_masks=bool(state.get("needs_masks", False)),
        )

    def level(self, progress: float) -> float:
        """Return how well the policy last played, where the player is 1.

        With no evaluations, it is taken to get there half-way through the run.
        """
        return float(self._state.get("level", 0)) if self._evaluator.is_active else 2 * progress

    @property
    def policy_steps(self) -> int | None:
        """How long the best policy was trained for."""
        return int(self._state["step"]) if "step" in self._state else None

    def _deadline(self, policy: PolicyData, merit: float) -> float:
        """Return the step by which there must be progress."""
        improved = int(self._state["record_step"])  # A slow climb has long level stretches.
        nominal = self._config.tuned.steps / policy.cost
        return improved + self._evaluator.patience(policy, merit) * max(nominal, improved)

    def _earlier_wins(self, latest: PolicyData, merit: float, steps: int) -> bool:
        """By likeness it must lead clearly, as play improves in ways that likeness misses."""
        evaluator = self._evaluator
        margin = evaluator.least_gain(merit)
        if not evaluator.by_return and self._state["merit"] - merit <= margin:
            return False
        ours, best = (evaluator.play(x, steps, "final", 2) for x in (latest, self.result(latest)))
        if not (ours and best):
            return False
        lead = best.merit.mean - ours.merit.mean
        if evaluator.by_return:
            return lead >= 0
        return bool(lead > max(np.hypot(best.merit.error, ours.merit.error), margin))

    def _is_progress(self, merit: float) -> bool:
        record = float(self._state.get("record", np.nan))
        return not merit < record + self._evaluator.least_gain(record)

    def _keep(self, policy: PolicyData, merit: float, steps: int) -> None:
        self._state |= with_prefix("weights/", policy.weights)
        self._state |= with_prefix("scaling/", policy.scaling._asdict())
        figures = {"merit": merit, "step": steps, "sampled": policy.sampled}
        figures["needs_masks"] = policy.needs_masks
        self._state |= {name: np.array(value) for name, value in figures.items()}
