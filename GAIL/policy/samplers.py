"""Where an ONNX graph's randomness comes from. A head is written once, for all of them."""

import math

import numpy as np

from GAIL.arrays import Array
from GAIL.policy.onnx_builder import INT64, Graph


class Sampler:
    """Takes the likeliest action, unless the policy is stuck. A plan is always drawn."""

    coolest = 1e-4
    plans = True
    """Off for a quick graph, which is right only where a head follows the plan that it has."""

    def __init__(self, g: Graph) -> None:
        self._g = g
        self.temperature: str | None = None

    def choose(self, log_probs: str, columns: slice) -> str:
        """Return an index for the branch that has these columns among the choices."""
        g = self._g
        if not self.temperature:
            return g.op("ArgMax", log_probs, axis=1, keepdims=1)
        heated = g.op("Div", log_probs, g.op("Max", self.temperature, [self.coolest]))
        return g.op("Multinomial", g.op("LogSoftmax", heated), dtype=INT64)

    def around(self, mean: str, log_std: Array) -> str:
        return mean

    def normal(self, key: str, key_size: int, size: int) -> str:
        """Return [N, size] of noise. `key` differs from step to step."""
        g = self._g
        return g.op(
            "RandomNormalLike", g.op("MatMul", g.columns(key, slice(0, 1)), np.zeros((1, size)))
        )


class Hashing(Sampler):
    """Scrambles the key into noise, so that the same episode is always played alike."""

    def normal(self, key: str, key_size: int, size: int) -> str:
        g = self._g
        rng = np.random.default_rng(0)
        few = g.fraction(g.op("MatMul", key, rng.normal(0, 3, (key_size, 8))))
        x = g.op("MatMul", few, rng.normal(0, 3, (8, size)))
        return g.op("Mul", g.op("Sub", g.fraction(x), 0.5), 12**0.5)


class Drawing(Sampler):
    """Draws inside the graph, as Unity needs."""

    coolest = 1.0

    def choose(self, log_probs: str, columns: slice) -> str:
        if self.temperature:
            return super().choose(log_probs, columns)
        return self._g.op("Multinomial", log_probs, dtype=INT64)

    def around(self, mean: str, log_std: Array) -> str:
        g = self._g
        return g.op("Add", mean, g.op("Mul", g.op("RandomNormalLike", mean), np.exp(log_std)))


class Fed(Sampler):
    """Takes its noise from inputs, and notes each draw's probability."""

    def __init__(self, g: Graph, choices: int) -> None:
        super().__init__(g)
        self._choices = choices
        self.log_probs: list[str] = []

    def choose(self, log_probs: str, columns: slice) -> str:
        g = self._g
        gumbel = g.columns(g.input("gumbel", (self._choices,)), columns, self._choices)
        scores = g.op("Add", log_probs, gumbel)
        if self.temperature:
            escape = g.columns(g.input("escape", (self._choices,)), columns)
            scores = g.op("Add", scores, g.op("Mul", escape, self.temperature))
        chosen = g.op("Mul", log_probs, g.op("Hardmax", scores))
        self.log_probs.append(g.op("ReduceSum", chosen, axes=[1], keepdims=1))
        return g.op("ArgMax", scores, axis=1, keepdims=1)

    def around(self, mean: str, log_std: Array) -> str:
        g = self._g
        noise = g.input("normal", log_std.shape)
        half_square = g.op("Mul", g.op("Mul", noise, noise), 0.5)
        self.log_probs.append(g.op("Sub", -log_std - 0.5 * math.log(2 * math.pi), half_square))
        return g.op("Add", mean, g.op("Mul", noise, np.exp(log_std)))

    def normal(self, key: str, key_size: int, size: int) -> str:
        return self._g.input("plan_noise", (size,))
