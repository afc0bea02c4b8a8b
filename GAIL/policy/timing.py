"""When a policy may change its action."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from GAIL.policy.hands import Hands
from GAIL.policy.heads.gaussian import Action, GraphContext
from GAIL.policy.layers import one_hot
from GAIL.policy.onnx_builder import FLOAT, Node
from GAIL.spaces import ActionSpec

_HELD_LOGIT = 1e4
"""It settles a choice, unless a mask forbids that."""


class Timing(NamedTuple):
    period: int = 1
    """It decides once in this many steps, and holds its action in between."""
    hands: Hands | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Timing":
        hands = stored.get("hands")
        return cls(int(stored.get("period", 1)), Hands(**hands) if hands else None)

    def to_json(self) -> dict[str, Any]:
        return {"period": self.period, "hands": self.hands and self.hands._asdict()}

    def carried_size(self, spec: ActionSpec) -> int:
        holding = 0 if self.period == 1 else 1 + spec.choices + spec.continuous
        return holding + (self.hands.carried_size(spec) if self.hands else 0)

    def graph(self, at: GraphContext, head: Callable[[GraphContext], Action]) -> Action:
        """Add the head to a graph, and hold what it decides."""
        if self.period == 1:
            return head(at)
        g, spec, carried = at.g, at.spec, at.carried
        place = len(carried.next)
        wait = carried.take(1)
        holding = g.clip(wait, 0, 1)
        keys = carried.take(spec.choices) if spec.branches else None
        held = carried.take(spec.continuous) if spec.continuous else None
        action = head(at._replace(biases=keys and keys * holding * _HELD_LOGIT))
        kept: list[Node] = [g.relu(wait - 1) + (1 - holding) * (self.period - 1)]
        for index, count in zip(action.indices, spec.branches, strict=True):
            kept.append(one_hot(g, g.op("Cast", index, to=FLOAT), np.arange(count)))
        if action.values and held:
            kept.append(values := held * holding + action.values * (1 - holding))
            action = action._replace(values=values)
        carried.next[place:place] = kept
        return action._replace(decided=1 - holding)
