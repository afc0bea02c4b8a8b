"""Where an ONNX graph's randomness comes from. A head is written once, for all of them."""

import math

import numpy as np

from GAIL.arrays import Array
from GAIL.policy.onnx_builder import INT64, Graph, Node


class Sampler:
    """Plays greedily. A plan is drawn all the same."""

    greedy = True
    plans = True
    """Off for a quick graph, which is right only where a head follows the plan that it has."""

    def __init__(self, g: Graph) -> None:
        self._g = g
        self.temperature: Node | None = None
        """How stuck a policy of format version 2 is."""

    def choose(self, log_probs: Node, columns: slice) -> Node:
        """Return an index for the branch that has these columns among the choices."""
        g = self._g
        if self.temperature:
            heat = g.maximum(self.temperature, [1e-4 if self.greedy else 1.0])
            log_probs = g.op("LogSoftmax", log_probs / heat)
        elif self.greedy:
            return g.op("ArgMax", log_probs, axis=1, keepdims=1)
        return g.op("Multinomial", log_probs, dtype=INT64)

    def around(self, mean: Node, log_std: Array) -> Node:
        return mean

    def normal(self, key: Node, key_size: int, size: int, name: str = "plan_noise") -> Node:
        """Return [N, size] of noise. `key` differs from step to step."""
        g = self._g
        return g.op("RandomNormalLike", g.columns(key, slice(0, 1)) @ np.zeros((1, size)))


class Hashing(Sampler):
    """Scrambles the key into noise, so that the same episode is always played alike."""

    def normal(self, key: Node, key_size: int, size: int, name: str = "plan_noise") -> Node:
        rng = np.random.default_rng(0)
        few = fraction(key @ rng.normal(0, 3, (key_size, 8)))
        even = fraction(few @ rng.normal(0, 3, (8, size))) - 0.5
        if name == "plan_noise":
            return even * 12**0.5
        return even * 2.5 + even * even * even * even * even * 45  # With tails, for rare events.


class Sampling(Sampler):
    """Samples, inside the graph."""

    greedy = False

    def around(self, mean: Node, log_std: Array) -> Node:
        return mean + self._g.op("RandomNormalLike", mean) * np.exp(log_std)


class NoiseInputs(Sampler):
    """Takes its noise from inputs, and notes each draw's probability."""

    greedy = False

    def __init__(self, g: Graph, choices: int) -> None:
        super().__init__(g)
        self._choices = choices
        self.log_probs: list[Node] = []

    def choose(self, log_probs: Node, columns: slice) -> Node:
        g = self._g
        scores = log_probs + g.columns(g.input("gumbel", (self._choices,)), columns)
        if self.temperature:
            scores += g.columns(g.input("escape", (self._choices,)), columns) * self.temperature
        chosen = log_probs * g.op("Hardmax", scores)
        self.log_probs.append(g.op("ReduceSum", chosen, axes=[1], keepdims=1))
        return g.op("ArgMax", scores, axis=1, keepdims=1)

    def around(self, mean: Node, log_std: Array) -> Node:
        noise = self._g.input("normal", log_std.shape)
        self.log_probs.append(-log_std - 0.5 * math.log(2 * math.pi) - 0.5 * (noise * noise))
        return mean + noise * np.exp(log_std)

    def normal(self, key: Node, key_size: int, size: int, name: str = "plan_noise") -> Node:
        return self._g.input(name, (size,))


def fraction(x: Node) -> Node:
    return x - x.graph.floor(x)
