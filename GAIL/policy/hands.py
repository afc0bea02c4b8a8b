"""A player's hands, between what a policy means to do and what the game gets."""

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.policy.heads.gaussian import Action, GraphContext
from GAIL.policy.layers import one_hot
from GAIL.policy.onnx_builder import FLOAT, Node
from GAIL.spaces import ActionSpec

NOISE = "hand_noise"
_MOST_LAPSING = 9.0
"""At the greatest handicap, the steps of lapse for each step of play."""


class Hands(NamedTuple):
    """They react late, hold each key for a while, ease the stick, and pause. Times are in steps."""

    delay: int
    slowest: int
    """The delay at the greatest handicap."""
    locks: list[list[float]]
    """[choice, age]: the chance that a key may be let go by then."""
    easing: list[float]
    """For each continuous value, the share of the way to its target that it goes in a step."""
    rest: list[float]
    """The action of a pause: one-hot choices, then values in the network's units."""
    pause: int
    pause_chance: float = 0.0
    """Its length, and the chance that one begins in a step."""
    levels: list[float] | None = None
    """How well it plays at each of the recipe's handicaps, as a share of its best."""
    handicap: float = 0.0

    def at_skill(self, skill: float) -> "Hands":
        assert self.levels
        handicap = np.interp(-skill, -np.array(self.levels), recipe.HANDICAPS) if skill < 1 else 0
        return self._replace(handicap=float(handicap))

    def carried_size(self, spec: ActionSpec) -> int:
        return 2 + len(spec.branches) + (self.slowest + 1) * len(self.rest)

    def graph(self, at: GraphContext, meant: Action, x: Node, size: int) -> Action:
        """Return the action that is played. `x` has `size` features, which may seed its noise."""
        g, spec, carried = at.g, at.spec, at.carried
        width = len(self.rest)
        rest = np.array(self.rest)
        # What is carried starts as zeros, so actions are carried as their distance from rest.
        clock, pausing = carried.take(1), carried.take(1)
        locks = [carried.take(1) for _ in spec.branches]
        held = carried.take(width) + rest
        waiting = carried.take(self.slowest * width)
        noise = at.draw.normal(g.join([x, clock]), size + 1, 1 + len(locks), NOISE)
        chances = [g.sigmoid(g.columns(noise, slice(i, i + 1)) * 1.702) for i in range(len(locks))]

        coded = zip(meant.indices, spec.branches, strict=True)
        keys = [one_hot(g, g.op("Cast", index, to=FLOAT), np.arange(n)) for index, n in coded]
        now = g.join([*keys, *filter(None, [meant.values])])
        line = g.join([now - rest, waiting])
        delay = round(self.delay + self.handicap * (self.slowest - self.delay))
        wanted = g.columns(line, slice(delay * width, (delay + 1) * width))
        begins = _exceeds(g.columns(noise, slice(len(locks), len(locks) + 1)), self._pause_from())
        pausing = g.relu(pausing - 1)
        pausing = pausing + (1 - g.clip(pausing, 0, 1)) * begins * self.pause
        wanted = wanted * (1 - g.clip(pausing, 0, 1)) + rest

        indices, played = [], []
        for i, columns in enumerate(spec.branch_columns()):
            count = spec.branches[i]
            old = g.columns(held, columns)
            lock = g.relu(locks[i] - 1)
            # A locked key beats the one that is wanted. Where a mask forbids both, today's wins.
            scores = old * g.clip(lock, 0, 1) * 4 + g.columns(wanted, columns) * 2 + keys[i]
            scores += g.columns(at.masks, columns) * 8 if at.masks else 0
            indices.append(g.op("ArgMax", scores, axis=1, keepdims=1))
            played.append(one_hot(g, g.op("Cast", indices[-1], to=FLOAT), np.arange(count)))
            free = played[-1] @ np.array(self.locks[columns])
            drawn = 1 + _exceeds(chances[i] - free, 0) @ np.ones((len(self.locks[0]), 1))
            same = (played[-1] * old) @ np.ones((count, 1))
            locks[i] = lock * same + drawn * (1 - same)
        values = None
        if meant.values:
            before, target = (g.columns(a, slice(spec.choices, width)) for a in (held, wanted))
            played.append(values := before + (target - before) * np.array(self.easing))
        ticked = clock + 0.618034
        carried.put(ticked - g.floor(ticked), pausing, *locks, g.join(played) - rest)
        carried.put(g.columns(line, slice(0, self.slowest * width)))
        return Action(indices, values)

    def _pause_from(self) -> float:
        """Return the normal noise above which a pause begins. A handicap adds its lapses."""
        chance = self.pause_chance + _MOST_LAPSING / self.pause * self.handicap**3
        return -NormalDist().inv_cdf(float(np.clip(chance, 1e-12, 0.9)))


def _exceeds(x: Node, threshold: Any) -> Node:
    return x.graph.clip((x - threshold) * 1e6, 0, 1)
