"""The learning agents of a PettingZoo env, as a scene. An episode is one agent's life."""

import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from GAIL.arrays import Array, concatenate
from GAIL.config.adapters import Adapters
from GAIL.envs.gym.group import failures_reported, render_frame, stacked_masks
from GAIL.envs.interface import Ending, Step, success_in
from GAIL.envs.players import find_player
from GAIL.envs.scenes import AgentIds
from GAIL.envs.source import Opening
from GAIL.envs.zoo.policy_mapping import MASK, learners, other_policies, spaces_of
from GAIL.errors import InputError
from GAIL.policy.actors import Actor, RandomActor
from GAIL.runs.folder import RunFolder
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions, EnvAccess

MOST_GAMES_UNSEEN = 100


class ZooScene(AgentIds, ABC):
    step_limit = None

    def __init__(self, env: Any, adapters: Adapters, how: Opening, owned: bool) -> None:
        super().__init__(how.seed, how.max_steps)
        self._env = env
        self._owned = owned
        kind = learners(env, adapters)
        self._learners = set(kind[:1] if how.watched else kind)
        self._names = list(env.possible_agents)
        self.spaces = spaces_of(env, kind[0], adapters.ignore)
        self.agents = len(self._learners)
        self.fps = float(getattr(env, "metadata", {}).get("render_fps") or 30)
        rest = [name for name in self._names if name not in self._learners]
        cast = other_policies(rest, self._names, adapters.others)
        self._others: dict[Any, tuple[Actor, Spaces]] = {}
        for name, who in cast.items():
            player = how.company if how.company and name in kind else who
            run = RunFolder(Path(who))
            ignore = run.read_config().ignore if run.is_run() else ()
            spaces = self.spaces if player is how.company else spaces_of(env, name, ignore)
            seed = how.seed + self._names.index(name)
            self._others[name] = find_player(player, spaces, name, self._behind, seed)[0], spaces
        self.at_random = [
            name for name, (x, _) in self._others.items() if isinstance(x, RandomActor)
        ]
        self._seen: dict[Any, tuple[Any, Any]] = {}
        """Each agent's latest observation and info."""

    def reset(self, seed: int) -> Step:
        self._playing.clear()
        self._seed = seed - 1
        self._games_unseen = 0
        with failures_reported():
            self._new_game()
            return self._go_on([])

    def step(self, actions: Array) -> Step:
        chosen = dict(zip(self._deciding, self.spaces.action.decode(actions), strict=True))
        with failures_reported():
            return self._go_on(self._play(chosen))

    def env_access(self, agent: int) -> EnvAccess:
        return self._behind(self._names.index(self._key_of(agent)))

    def render(self) -> Array | None:
        return render_frame(self._env)

    def close(self) -> None:
        if self._owned:
            self._env.close()

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def _play(self, actions: dict[Any, Any]) -> list[Ending]:
        """Take the learners' actions."""

    @abstractmethod
    def _go_on(self, endings: list[Ending]) -> Step:
        """Play the others, and new games, until a learner is to decide."""

    def _waiting(self) -> dict[Any, float]:
        """Look at the agents whose turn it is not, and return what they have earned meanwhile."""
        return {}

    def _new_game(self) -> None:
        self._seed += 1
        self._games_unseen += 1
        if self._games_unseen > MOST_GAMES_UNSEEN:
            raise InputError(
                f"In {MOST_GAMES_UNSEEN} games, none of the agents that learn had a turn. "
                "Choose others with --agents."
            )
        for name, (actor, _) in self._others.items():
            actor.reset([self._names.index(name)])
        self._restart()

    def _behind(self, number: int) -> EnvAccess:
        return EnvAccess(self._env, self._seen[self._names[number]][0], self._names[number])

    def _other_acts(self, name: Any) -> Any:
        actor, spaces = self._others[name]
        batch = spaces.observation.encode(self._seen[name][0])
        decisions = Decisions([self._names.index(name)], batch, [0.0], self._masks(spaces, [name]))
        return spaces.action.decode(actor.decide(decisions)["actions"])[0]

    def _over(self, name: Any, reward: float, timed_out: bool) -> list[Ending]:
        if name not in self._playing:
            return []
        observation, info = self._seen[name]
        last = self.spaces.observation.encode(observation)
        return self._ended(name, last, reward, timed_out, success_in(info))

    def _ask(self, names: list[Any], rewards: list[float], endings: list[Ending]) -> Step:
        if any(map(self._is_due, names)):
            earned = self._waiting() | dict(zip(names, rewards, strict=True))
            for name in list(self._playing):
                endings += self._over(name, earned.get(name, 0.0), True)
            self._new_game()
            return self._go_on(endings)
        self._deciding = names
        self._games_unseen = 0
        batch = concatenate([self.spaces.observation.encode(self._seen[n][0]) for n in names])
        starting = [name not in self._playing for name in names]
        step = self._step(names, batch, rewards, self._masks(self.spaces, names), endings)
        agents = zip(step.decisions.agents, starting, strict=True)
        step.seeds = {agent: self._seed for agent, starts in agents if starts}
        return step

    def _masks(self, spaces: Spaces, names: list[Any]) -> Array | None:
        if not spaces.action.branches:
            return None
        found = [
            next((x[MASK] for x in self._seen[name] if isinstance(x, dict) and MASK in x), None)
            for name in names
        ]
        return stacked_masks(spaces.action, found)


class ParallelScene(ZooScene):
    def _restart(self) -> None:
        self._rewards: dict[Any, float] = {}
        self._note(*self._env.reset(seed=self._seed))

    def _play(self, actions: dict[Any, Any]) -> list[Ending]:
        env = self._env
        actions |= {name: self._other_acts(name) for name in env.agents if name in self._others}
        observations, self._rewards, terminated, truncated, infos = env.step(actions)
        self._note(observations, infos)
        endings = []
        for name in list(self._playing):
            if terminated.get(name) or truncated.get(name) or name not in env.agents:
                timed_out = truncated.get(name, False) and not terminated.get(name)
                endings += self._over(name, self._rewards.get(name, 0.0), timed_out)
        return endings

    def _go_on(self, endings: list[Ending]) -> Step:
        while not (names := [name for name in self._env.agents if name in self._learners]):
            if self._env.agents:
                self._play({})
            else:
                self._new_game()
        return self._ask(names, [float(self._rewards.get(name, 0)) for name in names], endings)

    def _note(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> None:
        self._seen |= {name: (seen, infos.get(name)) for name, seen in observations.items()}


class TurnScene(ZooScene):
    """A step lasts from one of an agent's turns to its next."""

    def _restart(self) -> None:
        self._env.reset(seed=self._seed)

    def _play(self, actions: dict[Any, Any]) -> list[Ending]:
        self._env.step(*actions.values())
        return []

    def _waiting(self) -> dict[Any, float]:
        env = self._env
        present = [name for name in self._playing if name in env.agents]
        self._seen |= {name: (env.observe(name), env.infos[name]) for name in present}
        return {name: float(env._cumulative_rewards[name]) for name in present}

    def _go_on(self, endings: list[Ending]) -> Step:
        env = self._env
        while True:
            if not env.agents:
                self._new_game()
            name = env.agent_selection
            observation, reward, terminated, truncated, info = env.last()
            self._seen[name] = observation, info
            if terminated or truncated:
                endings += self._over(name, reward, not terminated)
                env.step(None)
            elif name in self._learners:
                return self._ask([name], [float(reward)], endings)
            else:
                env.step(self._other_acts(name))


def scene_for(env: Any) -> type[ZooScene] | None:
    zoo = sys.modules.get("pettingzoo")  # If this env is one, that is loaded.
    if zoo and isinstance(env, zoo.ParallelEnv):
        return ParallelScene
    return TurnScene if zoo and isinstance(env, zoo.AECEnv) else None
