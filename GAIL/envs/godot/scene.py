"""A Godot scene's agents, as an Env.

The plugin reports an end, but not its kind, nor the last observation. The one that comes with it
may be of the old episode or the new, so that agent rests for a step, which belongs to neither.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.envs.godot import messages
from GAIL.envs.godot.game import Game
from GAIL.envs.godot.options import TICKS, GodotOptions
from GAIL.envs.interface import Ending, Step, success_in
from GAIL.envs.scenes import AgentIds
from GAIL.errors import InputError
from GAIL.spaces import ActionSpec, Spaces

_AGE_AFTER_RESET = 3
"""The answer to a reset takes a step, and the step after it two."""
_RESTART = 1.5
"""Near the time limit, a value that moves this many times as far as ever shows a restart."""


class GodotScene(AgentIds):
    step_limit = None

    def __init__(
        self,
        game: Game,
        options: GodotOptions,
        ignore: Sequence[str],
        seed: int,
        max_steps: int | None,
    ) -> None:
        super().__init__(seed, max_steps)
        self._game = game
        try:
            seen, doing = (
                messages.for_each_agent(game.info, f"{part}_space")
                for part in ("observation", "action")
            )
            self._ours = _chosen(game.info, list(zip(seen, doing, strict=True)), options.policy)
            first = self._ours[0]
            spaces = messages.observation_space(seen[first]), messages.action_space(doing[first])
            specs = [ActionSpec(messages.action_space(described)) for described in doing]
        except (LookupError, TypeError, ValueError) as error:
            raise game.unusable(error) from error
        self.spaces = Spaces.of(*spaces, ignore)
        self.agents = len(self._ours)
        self.fps = TICKS / options.ticks
        self._resting = [messages.actions(spec, spec.idle(1, None))[0] for spec in specs]
        self._limit = options.reset_after / options.ticks or np.inf
        self._longest = 0
        self._moves = np.zeros(self.spaces.observation.size)
        """The furthest that each value has moved in one step."""

    def reset(self, seed: int) -> Step:
        """Restart every episode. The game takes a seed only when it starts."""
        self._playing.clear()
        self._game.ask({"type": "reset"})
        # The first step is twice as long, and has the reward and the `done` of before.
        self._seen = self._exchange(self._resting)[0]
        self._ages = np.full(self.agents, _AGE_AFTER_RESET)
        self._deciding = np.arange(self.agents)
        return self._step(self._deciding.tolist(), self._seen, [0.0] * self.agents, None, [])

    def step(self, actions: Array) -> Step:
        sent = list(self._resting)
        chosen = messages.actions(self.spaces.action, actions) if len(actions) else []
        for agent, action in zip(self._deciding.tolist(), chosen, strict=True):
            sent[self._ours[agent]] = action
        seen, rewards, dones, infos = self._exchange(sent)
        self._ages += 1
        over = dones | self._restarted(seen, dones)
        self._longest = max(self._longest, int(self._ages[~over].max(initial=0)))
        endings = [
            ending
            for agent in np.flatnonzero(over).tolist()
            for ending in self._ending(agent, rewards[agent], dones[agent], infos and infos[agent])
        ]
        self._ages[over] = 0
        self._seen = seen
        self._deciding = np.flatnonzero(~over)
        if endings or len(self._deciding) < self.agents:
            seen, rewards = take(seen, self._deciding), rewards[self._deciding]
        return self._step(self._deciding.tolist(), seen, rewards.tolist(), None, endings)

    def render(self) -> Array | None:
        return None

    def close(self) -> None:
        self._game.close()

    def _exchange(self, actions: list[dict[str, Any]]) -> tuple[Columns, Array, Array, list[Any]]:
        answer = self._game.ask({"type": "action", "action": actions})
        try:
            seen, rewards, dones, infos = (
                [answer[key][i] for i in self._ours] if key != "info" or key in answer else []
                for key in ("obs", "reward", "done", "info")
            )
            batch = messages.observations(self.spaces, seen)
            return batch, np.array(rewards, float), np.array(dones, bool), infos
        except (LookupError, TypeError, ValueError) as error:
            raise self._game.unusable(error) from error

    def _restarted(self, seen: Columns, dones: Array) -> Array:
        """The plugin's own time limit restarts an agent and sets no flag."""
        due = np.abs(self._ages - self._limit - 0.5) <= 2
        if not self._moves.size:  # Pictures cannot show it, so the limit is believed.
            return np.asarray(due & (self._ages >= self._limit - 1))
        moves = np.abs(seen["states"] - self._seen["states"])
        usual = ~(due | dones) & (self._ages > 1)
        np.maximum(self._moves, moves[usual].max(axis=0, initial=0), out=self._moves)
        return np.asarray(due & (moves > _RESTART * self._moves).any(axis=1) if due.any() else due)

    def _ending(self, agent: int, reward: float, done: bool, info: Any) -> list[Ending]:
        """An end is a time-out unless some episode has lasted longer, or the game says."""
        info = info if isinstance(info, dict) else {}
        timed_out = not done or self._ages[agent] >= self._longest
        last = take(self._seen, slice(agent, agent + 1))
        if known := "terminal_observation" in info:
            try:
                last = messages.observations(self.spaces, [info["terminal_observation"]])
            except (LookupError, TypeError, ValueError) as error:
                raise self._game.unusable(error) from error
        timed_out = info.get("TimeLimit.truncated", timed_out and not known)
        endings = self._ended(agent, last, reward, timed_out, success_in(info))
        return [ending._replace(is_last=known) for ending in endings]


def _chosen(info: dict[str, Any], described: list[Any], wanted: str | None) -> list[int]:
    """Return the places of the agents to control. The others rest."""
    names = info.get("agent_policy_names") or ["shared_policy"] * len(described)
    places = [i for i, name in enumerate(names) if wanted in (None, name)]
    if not places or len({names[i] for i in places}) > 1:
        raise InputError(
            f"The scene has the policies {', '.join(sorted(set(names))) or 'none'}. Choose one "
            "with --env-kwargs policy=NAME."
        )
    if any(described[i] != described[places[0]] for i in places):
        raise InputError(
            "The agents differ in their spaces. Give each kind its own Policy Name, and choose one "
            "with --env-kwargs policy=NAME."
        )
    return places
