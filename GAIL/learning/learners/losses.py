"""Losses, as pure functions. A loss returns its metrics too."""

from collections.abc import Callable

from GAIL.learning.backend import Metrics, Tensor, tf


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
