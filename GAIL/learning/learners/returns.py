"""Value targets. Each step has a discount of its own, in place of done flags."""

from GAIL.learning.backend import Tensor, tf


def absorbing_value(reward: Tensor, gamma: float) -> Tensor:
    """Return r + γr + γ²r + ..., the value of a state that is never left."""
    return reward / (1 - gamma)


def advantages(
    rewards: Tensor, values: Tensor, next_values: Tensor, ends: Tensor, gamma: float, lambda_: float
) -> Tensor:
    """Generalised advantage estimation over flat rows. All arrays are [N].

    A[t] = δ[t] + γλ(1 - ends[t]) A[t+1], where δ[t] = r[t] + γ next_values[t] - values[t].
    """
    return discounted_sums(rewards + gamma * next_values - values, gamma * lambda_ * (1 - ends))


def discounted_sums(x: Tensor, discounts: Tensor) -> Tensor:
    """Return y[t] = x[t] + discounts[t] y[t+1], with y[N] = 0."""

    def body(t: Tensor, later: Tensor, sums: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y = tf.gather(x, t) + tf.gather(discounts, t) * later
        return t - 1, y, sums.write(t, y)

    rows = x.shape[0]
    start = (rows - 1, 0.0, tf.TensorArray(tf.float32, rows, element_shape=()))
    return tf.while_loop(lambda t, *_: t >= 0, body, start)[2].stack()


def n_step_return(rewards: Tensor, mask: Tensor, next_values: Tensor, gamma: float) -> Tensor:
    """Return Σ γᵏr[k] + γⁿ next_values, for [N, steps] windows whose first n steps are real."""
    discounts = gamma ** tf.range(rewards.shape[1], dtype=tf.float32)
    return (
        tf.reduce_sum(mask * discounts * rewards, 1) + gamma ** tf.reduce_sum(mask, 1) * next_values
    )
