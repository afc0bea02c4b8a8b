"""Adam over one flat vector a network, which XLA compiles and runs as a single kernel."""

from collections.abc import Callable

import numpy as np

from GAIL.agents.backend import Metrics, Tensor, Tensors, tf
from GAIL.arrays import Columns

BETA_1 = 0.9
BETA_2 = 0.999
EPSILON = 1e-7


class Adam:
    """Trains one network. Its state is `weights`, the moments `m` and `v`, and the step `t`."""

    def __init__(
        self, weights: Columns, max_norm: float | None = None, decay: Columns | None = None
    ) -> None:
        """`decay` has the rates of decoupled weight decay, for the weights that have any."""
        weights = dict(sorted(weights.items()))  # The layout must not depend on their origin.
        self._shapes = {name: weight.shape for name, weight in weights.items()}
        self._sizes = [weight.size for weight in weights.values()]
        self._max_norm = max_norm
        flat = np.concatenate([weight.ravel() for weight in weights.values()])
        self._decay = None
        if decay:
            rates = [np.broadcast_to(decay.get(k, 0), w.shape).ravel() for k, w in weights.items()]
            self._decay = np.concatenate(rates).astype(np.float32)
        zeros = np.zeros_like(flat)
        self.initial: Columns = {"weights": flat, "m": zeros, "v": zeros, "t": np.zeros((), "f4")}

    def weights(self, flat: Tensor) -> Tensors:
        """Split a flat vector, a tensor or an array, into named weights."""
        library = np if isinstance(flat, np.ndarray) else tf
        cuts = np.cumsum(self._sizes)[:-1] if library is np else self._sizes
        named = zip(self._shapes.items(), library.split(flat, cuts), strict=True)
        return {k: x if len(shape) == 1 else library.reshape(x, shape) for (k, shape), x in named}

    def step(
        self,
        state: Tensors,
        loss: Callable[[Tensors], tuple[Tensor, Metrics]],
        rate: Tensor,
    ) -> tuple[Tensors, Metrics]:
        """Take one step down `loss(weights)`. Return the new state and the loss's metrics."""
        (state,), metrics = step_together([self], [state], loss, [rate])
        return state, metrics

    def apply(self, state: Tensors, gradient: Tensor, rate: Tensor) -> Tensors:
        if self._max_norm:
            gradient *= self._max_norm / tf.maximum(tf.norm(gradient), self._max_norm)
        t = state["t"] + 1
        m = BETA_1 * state["m"] + (1 - BETA_1) * gradient
        v = BETA_2 * state["v"] + (1 - BETA_2) * tf.square(gradient)
        size = rate * tf.sqrt(1 - BETA_2**t) / (1 - BETA_1**t)
        weights = state["weights"] - size * m / (tf.sqrt(v) + EPSILON)
        if self._decay is not None:
            weights *= tf.exp(-rate * self._decay)
        return {"weights": weights, "m": m, "v": v, "t": t}


def step_together(
    optimizers: list[Adam],
    states: list[Tensors],
    loss: Callable[..., tuple[Tensor, Metrics]],
    rates: list[Tensor],
) -> tuple[list[Tensors], Metrics]:
    """Step several networks down one loss, which takes the weights of each."""
    flats = [state["weights"] for state in states]
    with tf.GradientTape() as tape:
        tape.watch(flats)
        value, metrics = loss(*map(Adam.weights, optimizers, flats))
    return list(map(Adam.apply, optimizers, states, tape.gradient(value, flats), rates)), metrics
