"""Where an ONNX graph's randomness comes from. A head is written once, for all of them."""

import math

import numpy as np

from GAIL.arrays import Array
from GAIL.policy.onnx_builder import FLOAT, INT64, Graph


class Sampler:
    """Takes the likeliest action."""

    def __init__(self, g: Graph) -> None:
        self._g = g

    def choose(self, log_probs: str, columns: slice) -> str:
        """Return an index for the branch that has these columns among the choices."""
        return self._g.op("ArgMax", log_probs, axis=1, keepdims=1)

    def around(self, mean: str, log_std: Array) -> str:
        return mean


class Drawing(Sampler):
    """Draws inside the graph, as Unity needs."""

    def choose(self, log_probs: str, columns: slice) -> str:
        return self._g.op("Multinomial", log_probs, dtype=INT64)

    def around(self, mean: str, log_std: Array) -> str:
        g = self._g
        return g.op("Add", mean, g.op("Mul", g.op("RandomNormalLike", mean), np.exp(log_std)))


class Fed(Sampler):
    """Takes its noise from the inputs `gumbel` and `normal`, and notes each draw's probability."""

    def __init__(self, g: Graph, choices: int) -> None:
        super().__init__(g)
        self._gumbel = g.input("gumbel", (choices,)) if choices else ""
        self.log_probs: list[str] = []

    def choose(self, log_probs: str, columns: slice) -> str:
        g = self._g
        index = super().choose(g.op("Add", log_probs, g.columns(self._gumbel, columns)), columns)
        places = np.arange(columns.stop - columns.start, dtype=np.float32)
        chosen = g.op("Mul", log_probs, g.one_hot(g.op("Cast", index, to=FLOAT), places))
        self.log_probs.append(g.op("ReduceSum", chosen, axes=[1], keepdims=1))
        return index

    def around(self, mean: str, log_std: Array) -> str:
        g = self._g
        noise = g.input("normal", log_std.shape)
        half_square = g.op("Mul", g.op("Mul", noise, noise), 0.5)
        self.log_probs.append(g.op("Sub", -log_std - 0.5 * math.log(2 * math.pi), half_square))
        return g.op("Add", mean, g.op("Mul", noise, np.exp(log_std)))
