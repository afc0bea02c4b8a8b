"""Losses and value targets, as pure functions. A loss returns its metrics too."""

from collections.abc import Callable

from GAIL.agents.backend import Metrics, Tensor, tf


def clipped_objective(
    log_ratios: Tensor, advantages: Tensor, clip: float
) -> tuple[Tensor, Metrics]:
    """PPO's loss, -E[min(ρA, clip(ρ, 1-ε, 1+ε)A)], for [N] log ratios and advantages."""
    # The bound keeps one very unlikely row from overflowing.
    ratios = tf.exp(tf.minimum(log_ratios, 10.0))
    clipped = tf.clip_by_value(ratios, 1 - clip, 1 + clip)
    loss = -tf.reduce_mean(tf.minimum(ratios * advantages, clipped * advantages))
    return loss, {
        "policy_loss": loss,
        "kl": tf.reduce_mean(ratios - 1 - log_ratios),
        "clip_fraction": tf.reduce_mean(tf.cast(ratios != clipped, tf.float32)),
    }


def classification_loss(expert_logits: Tensor, agent_logits: Tensor) -> tuple[Tensor, Metrics]:
    """-E[log D(expert)] - E[log(1 - D(agent))], where D is the sigmoid of the logit."""
    loss = tf.reduce_mean(tf.nn.softplus(-expert_logits) + tf.nn.softplus(agent_logits))
    return loss, {
        "disc_loss": loss,
        "expert_accuracy": tf.reduce_mean(tf.cast(expert_logits > 0, tf.float32)),
        "agent_accuracy": tf.reduce_mean(tf.cast(agent_logits < 0, tf.float32)),
    }


def gradient_penalty(function: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
    """E[‖∇f(x)‖²], which is least where the function is flat."""
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = function(inputs)
    return tf.reduce_mean(tf.reduce_sum(tf.square(tape.gradient(outputs, inputs)), axis=1))


def advantages(
    rewards: Tensor,
    values: Tensor,
    next_values: Tensor,
    ends: Tensor,
    gamma: Tensor,
    lambda_: Tensor,
) -> Tensor:
    """Generalised advantage estimation over flat rows [N, stream], with a γ and λ for each stream.

    A[t] = δ[t] + γλ(1 - ends[t]) A[t+1], where δ[t] = r[t] + γ next_values[t] - values[t].
    """
    return discounted_sums(rewards + gamma * next_values - values, gamma * lambda_ * (1 - ends))


def discounted_sums(x: Tensor, discounts: Tensor) -> Tensor:
    """Return y[t] = x[t] + discounts[t] y[t+1], with y[N] = 0."""

    def body(t: Tensor, later: Tensor, sums: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        y = tf.gather(x, t) + tf.gather(discounts, t) * later
        return t - 1, y, sums.write(t, y)

    rows = x.shape[0]
    start = (
        rows - 1,
        tf.zeros(x.shape[1:]),
        tf.TensorArray(tf.float32, rows, element_shape=x.shape[1:]),
    )
    return tf.while_loop(lambda t, *_: t >= 0, body, start)[2].stack()


def n_step_return(rewards: Tensor, mask: Tensor, next_values: Tensor, gamma: float) -> Tensor:
    """Return Σ γᵏr[k] + γⁿ next_values, for [N, steps] windows whose first n steps are real."""
    discounts = gamma ** tf.range(rewards.shape[1], dtype=tf.float32)
    return (
        tf.reduce_sum(mask * discounts * rewards, 1) + gamma ** tf.reduce_sum(mask, 1) * next_values
    )
