"""A policy plays in the window, and a person takes over, hands back, and goes back in time."""

import math
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.episodes import Episodes
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.interface import Env, Trace
from GAIL.envs.source import EnvSource
from GAIL.formatting import as_return
from GAIL.policy.acting import Policy
from GAIL.rollouts.collector import Collector
from GAIL.runs.reward import Reward
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import KEYS, Controls
from GAIL.window.screen import CHART_STEPS, Section, Window
from GAIL.window.teleoperation import PACE_KEYS, Command, Pace, Teleoperation, picture_of

OnCorrection = Callable[[GAILMem, Path], object]
BACK_SECONDS = 2.0
MOST_MOMENTS = 1000


class Corrections:
    def __init__(self, about: Record, out: Path | None, on_saved: OnCorrection | None) -> None:
        self.out = out
        self.finished: list[GAILMem] = []
        self._about = about
        self._on_saved = on_saved
        self._steps: list[GAILMem] = []

    @property
    def open_steps(self) -> int:
        return len(self._steps)

    def add(self, step: GAILMem) -> None:
        self._steps.append(step)

    def undo(self, steps: int) -> None:
        del self._steps[max(len(self._steps) - steps, 0) :]

    def finish(self) -> None:
        """It ends as its last step did: cut, unless the episode was over."""
        if not self._steps:
            return
        joined = GAILMem.join(self._steps)
        self._steps = []
        joined.dones[:-1] = False
        rows, endings, _ = joined.parts()
        rows["corrections"] = np.ones((len(joined), 1), bool)
        self.finished.append(correction := GAILMem.of(Episodes(rows, endings, self._about)))
        if self.out:
            path = correction.saveMemtoFile(self.out)
            if self._on_saved:
                self._on_saved(correction, path)


class _Episode(NamedTuple):
    number: int
    seed: int
    actions: list[Array]


class _Moment(NamedTuple):
    """How things stood before one step."""

    episode: _Episode
    steps: int
    total_reward: float
    seen: Columns
    carried: list[dict[int, Array]]
    logit: float
    by_hand: bool


class Watcher:
    """The Collector's actor. The policy sees every step, so its memory is whole when it resumes."""

    def __init__(
        self,
        source: EnvSource,
        game: Env,
        policy: Policy,
        reward: Reward | None,
        corrections: Corrections,
    ) -> None:
        self._source = source
        self._game = game
        self._policy = policy
        self._reward = reward
        self._corrections = corrections
        self._memories = [policy.carried, *([reward.carried] if reward else [])]
        self._moments = deque[_Moment](maxlen=MOST_MOMENTS)
        self._by_hand = False
        self._fresh = True
        self._note = ""

    def run(
        self, window: Window, controls: Controls, pace: Pace, seed: int, episodes: int | None
    ) -> None:
        self._teleop = Teleoperation(window, controls, pace, self)
        free = (key for key in ("return", "n", *KEYS[::-1]) if not controls.uses(key))
        self._switch, self._next = next(free), next(free)
        self._start(_Episode(1, seed, []))
        try:
            while episodes is None or self._episode.number <= episodes:
                try:
                    self._step()
                except Command as command:
                    if str(command) == "finish":
                        return
                    self._obey(str(command))
        finally:
            self._corrections.finish()

    def reset(self, agents: list[int]) -> None:
        pass  # `_begin` does it, as going back also restarts the Collector.

    def decide(self, decisions: Decisions) -> Columns:
        teleop = self._teleop
        teleop.window.show(picture_of(self._game, self._source, decisions))
        recent = list(self._moments)[-CHART_STEPS:]
        if self._reward and recent:
            caption = f"Discriminator's reward: {recent[-1].logit:+.2f}"
            teleop.window.chart = (
                caption,
                [math.tanh(x.logit) for x in recent],
                [x.by_hand for x in recent],
            )
        if self._fresh:
            teleop.count_down(self._note or "The policy is about to play")
            self._fresh = False
        teleop.wait_for_turn(lambda: self._by_hand)
        decisions = decisions._replace(agents=[0])
        carried = [dict(memory) for memory in self._memories]
        actions = self._policy.decide(decisions)["actions"]
        by_hand = teleop.action(decisions)
        actions = by_hand if self._by_hand else actions
        logit = float(self._reward.logits(decisions, actions)[0]) if self._reward else 0.0
        now = self._episode, len(self._episode.actions), self._return, decisions.observations
        self._moments.append(_Moment(*now, carried, logit, self._by_hand))
        self._episode.actions.append(actions[0])
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def on_key(self, key: str) -> None:
        if key == self._switch or (not self._by_hand and self._teleop.controls.uses(key)):
            self._hand_over(not self._by_hand)
            self._teleop.paused = False
        elif key == "backspace" and self._can_go_back and self._moments:
            raise Command("back")
        elif command := {"r": "redo", self._next: "next"}.get(key):
            raise Command(command)

    def sections(self) -> list[Section]:
        corrections = self._corrections
        playing = [
            ("playing", "you" if self._by_hand else "the policy"),
            ("episode", f"{self._episode.number} (seed {self._episode.seed})"),
            ("step", f"{len(self._episode.actions):,}"),
            ("return", as_return(self._return)),
            ("speed", str(self._teleop.pace)),
        ]
        steps = sum(map(len, corrections.finished))
        kept = [("finished", f"{len(corrections.finished)}, with {steps:,} steps")]
        kept.append(("in", str(corrections.out)) if corrections.out else ("not saved", "see --out"))
        switch = "Enter" if self._switch == "return" else self._switch.upper()
        keys = [
            ("hand back", switch) if self._by_hand else ("take over", f"{switch}, or a control")
        ]
        keys += [(f"go back {BACK_SECONDS:g} s", "Backspace")] if self._can_go_back else []
        keys += [("again, next episode", f"R, {self._next.upper()}"), *PACE_KEYS, ("finish", "Esc")]
        return [("Watching", playing), ("Corrections", kept), self._teleop.legend(), ("Keys", keys)]

    @property
    def _can_go_back(self) -> bool:
        return hasattr(self._game, "put_back")

    def _step(self) -> None:
        row = self._collector.collect(steps=1)
        self._return += float(row.rewards[0])
        if self._moments[-1].by_hand:
            self._corrections.add(row)
        if self._collector.episodes:
            back = ". Backspace goes back" if self._can_go_back else ""
            self._note = f"That ended with return {as_return(self._return)}{back}"
            self._begin(_Episode(self._episode.number + 1, self._episode.seed + 1, []))

    def _hand_over(self, to_person: bool) -> None:
        self._by_hand = self._teleop.window.marked = to_person
        if not to_person:
            self._corrections.finish()

    def _obey(self, command: str) -> None:
        if command == "back":
            self._go_back()
            return
        number, seed, _ = self._episode
        self._teleop.paused = False
        self._note = ""
        if command == "redo":
            self._corrections.undo(self._corrections.open_steps)
        onward = int(command == "next")
        self._start(_Episode(number + onward, seed + onward, []))

    def _start(self, episode: _Episode) -> None:
        self._collector = Collector(self._game, self, seed=episode.seed)
        self._begin(episode)

    def _begin(self, episode: _Episode) -> None:
        self._hand_over(False)
        self._episode = episode
        self._return = 0.0
        self._fresh = True
        for memory in self._memories:
            memory.clear()

    def _go_back(self) -> None:
        """Run the episode again up to a moment ago, and wait there."""
        wanted = max(round(BACK_SECONDS * self._teleop.pace.fps), 1)
        episode = self._moments[-1].episode
        steps = 0
        while steps < wanted and self._moments and self._moments[-1].episode is episode:
            moment = self._moments.pop()
            steps += 1
        # A correction is one unbroken stretch, so what is left of it is finished.
        self._corrections.undo(steps)
        self._hand_over(False)
        del episode.actions[moment.steps :]
        actions = np.reshape(episode.actions, (moment.steps, self._game.spaces.action.size))
        game: Any = self._game
        step = game.put_back({0: Trace(episode.seed, actions, {})}, lambda: None)
        seen = step and step.decisions.observations
        if not (seen and all(np.array_equal(seen[name], x) for name, x in moment.seen.items())):
            self._moments.clear()
            self._note = "This env does not repeat itself, so it cannot go back"
            self._start(_Episode(episode.number, episode.seed, []))
            return
        self._start(episode)
        self._collector.start_at(step, {0: (moment.steps, moment.total_reward)})
        self._return = moment.total_reward
        self._fresh = False
        for memory, carried in zip(self._memories, moment.carried, strict=True):
            memory |= carried
        self._teleop.paused = True
        self._teleop.pause_hint = "P lets the policy go on, and a control takes over"
