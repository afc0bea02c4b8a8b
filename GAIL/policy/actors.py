"""The actor interface, and the actors that are not networks."""

import inspect
from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.errors import InputError
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions, EnvAccess

Script = Callable[..., Any]
"""Takes one raw observation, and returns one action."""
AccessEnv = Callable[[int], EnvAccess]
Explore = Callable[[Any, Any], Any]
"""Takes one raw observation and the actor's action, and returns the action to take."""


@runtime_checkable
class Actor(Protocol):
    """A person, a script or a policy."""

    def decide(self, decisions: Decisions) -> Columns:
        """Return `actions`, `actorProbs` and any further columns, with a row for each agent."""
        ...

    def reset(self, agents: list[int]) -> None:
        """Forget what is remembered for these agents: their episodes start now."""
        ...


class ScriptActor:
    """Calls a plain function for each agent. It may ask for `env` and `agent`, by those names."""

    def __init__(self, script: Script, spaces: Spaces, look: AccessEnv | None = None) -> None:
        self._script = script
        self._spaces = spaces
        self._look = look
        self._asks = _asked_for(script)
        if self._asks and not look:
            raise InputError(
                f"The expert asks for `{self._asks[0]}`, which this kind of env cannot hand over. "
                "Let it take the observation alone."
            )

    def decide(self, decisions: Decisions) -> Columns:
        chosen = (self._ask(decisions, i) for i in range(len(decisions.agents)))
        actions = np.stack([self._spaces.action.encode(action) for action in chosen])
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def reset(self, agents: list[int]) -> None:
        pass

    def _ask(self, decisions: Decisions, i: int) -> Any:
        observation = self._spaces.observation.decode(decisions.observations, i)
        if not self._look:
            return self._script(observation)
        behind = self._look(decisions.agents[i])
        asked = {name: getattr(behind, name) for name in self._asks}
        # What is kept from the policy is not kept from the expert.
        return self._script(
            observation if self._spaces.whole is None else behind.observation, **asked
        )


def _asked_for(script: Script) -> list[str]:
    try:
        later = list(inspect.signature(script).parameters.values())[1:]
    except ValueError:  # Some built-in functions do not say.
        return []
    return [x.name for x in later if x.name in ("env", "agent") and x.default is x.empty]


class Advised:
    """A policy plays, and the expert's choice in each state is what is kept."""

    def __init__(self, player: Actor, expert: Actor) -> None:
        self._player = player
        self._expert = expert

    def decide(self, decisions: Decisions) -> Columns:
        advice = self._expert.decide(decisions)
        return {
            "actions": advice["actions"],
            "actorProbs": advice["actorProbs"],
            "taken_actions": self._player.decide(decisions)["actions"],
            "corrections": np.ones((len(decisions.agents), 1), bool),
        }

    def reset(self, agents: list[int]) -> None:
        self._player.reset(agents)
        self._expert.reset(agents)


class RandomActor:
    """Picks uniformly among the allowed actions, and normally where a value has no bounds."""

    def __init__(self, spaces: Spaces, seed: int) -> None:
        self._spec = spaces.action
        self._rng = np.random.default_rng(seed)

    def decide(self, decisions: Decisions) -> Columns:
        spec = self._spec
        rows = len(decisions.agents)
        allowed = np.ones((rows, spec.choices)) if decisions.masks is None else decisions.masks
        scores = (1 + self._rng.random(allowed.shape)) * allowed
        branches = spec.branch_columns()
        choices = [scores[:, at].argmax(1) + s for at, s in zip(branches, spec.starts, strict=True)]
        probs = [1 / allowed[:, at].sum(1) for at in branches]
        bounded = spec.bounded
        low = np.where(bounded, spec.low, 0)
        high = np.where(bounded, spec.high, 1)
        normal = self._rng.normal(size=(rows, spec.continuous))
        values = np.where(bounded, self._rng.uniform(low, high, normal.shape), normal)
        bell = np.exp(-0.5 * normal**2) / np.sqrt(2 * np.pi)
        densities = np.where(bounded, 1 / np.where(high > low, high - low, 1), bell)
        return {
            "actions": spec.clip(np.column_stack([*choices, values])),
            "actorProbs": np.column_stack([*probs, densities]).astype(np.float32),
        }

    def reset(self, agents: list[int]) -> None:
        pass


class Holding:
    """Keeps each of another actor's actions for 1 to `longest` steps, while no mask forbids any."""

    def __init__(self, actor: Actor, longest: int, seed: int) -> None:
        self._actor = actor
        self._longest = longest
        self._rng = np.random.default_rng(seed)
        self._held: dict[int, list[Array]] = {}

    def decide(self, decisions: Decisions) -> Columns:
        chosen = self._actor.decide(decisions)
        for i, (agent, row) in enumerate(zip(decisions.agents, chosen["actions"], strict=True)):
            if not self._held.get(agent) or not (
                decisions.masks is None or decisions.masks[i].all()
            ):
                self._held[agent] = [row.copy()] * self._rng.integers(1, self._longest + 1)
            row[:] = self._held[agent].pop()
        return chosen

    def reset(self, agents: list[int]) -> None:
        for agent in agents:
            self._held.pop(agent, None)


class Exploring:
    """Lets a hook replace another actor's actions. A replaced action has probability 1."""

    def __init__(self, actor: Actor, hook: Explore, spaces: Spaces) -> None:
        self._actor = actor
        self._hook = hook
        self._spaces = spaces

    def decide(self, decisions: Decisions) -> Columns:
        observation = self._spaces.observation
        action = self._spaces.action
        chosen = self._actor.decide(decisions)
        actions = np.stack(
            [
                action.encode(self._hook(observation.decode(decisions.observations, i), proposed))
                for i, proposed in enumerate(action.decode(chosen["actions"]))
            ]
        )
        kept = (actions == chosen["actions"]).all(axis=1, keepdims=True)
        return {"actions": actions, "actorProbs": np.where(kept, chosen["actorProbs"], 1)}

    def reset(self, agents: list[int]) -> None:
        self._actor.reset(agents)
