"""The discriminator, whose opinion of a row is the agent's reward."""

from functools import partial

import numpy as np

from GAIL.arrays import Array, under_prefix, with_prefix
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Transitions
from GAIL.learning.backend import (
    Metrics,
    Tensor,
    Tensors,
    as_floats,
    padded,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.learning.images import shifted
from GAIL.learning.learners import losses
from GAIL.learning.lessons import Batch, Lesson, Rewards
from GAIL.learning.networks.optimizer import Adam
from GAIL.learning.rewards.endings import Endings
from GAIL.learning.rewards.source import RewardSource, Term
from GAIL.learning.setup import Setup
from GAIL.learning.stores import Store
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData, Scaling
from GAIL.policy.layers import initial_layers, mlp

_JUDGED_AT_ONCE = 2048
FINAL_RATE = 0.3
"""The share of its learning rate that is left at the end of a run."""

View = tuple[Scaling, Tensors]


def imitation_reward(logits: Array, form: str) -> Array:
    """Return log D - log(1-D), or only its positive or its negative term."""
    if form == "positive":
        return np.asarray(np.logaddexp(0, logits))
    return np.asarray(-np.logaddexp(0, -logits) if form == "negative" else logits)


def imitation_rewards(
    logits: Array, margins: tuple[float, float], goodness: Array, form: str
) -> Rewards:
    """After an ending, each step pays what the rows would with a margin on their logits."""
    good, bad = (imitation_reward(logits + margin, form).mean() for margin in margins)
    return Rewards(imitation_reward(logits, form), bad + goodness * (good - bad))


def discriminator_term(setup: Setup) -> Term:
    config = setup.config
    if not (setup.experts and (config.gail_weight or config.needs.replay)):
        return None
    return config.gail_weight, Discriminator(setup)


class Discriminator(RewardSource):
    """Tells expert rows from agent rows. A logit above 0 means that a row looks expert.

    It sees them through the policy's encoder, which it does not train: free to, it would learn
    the few expert frames by heart.
    """

    def __init__(self, setup: Setup) -> None:
        assert setup.experts
        self._experts = setup.experts
        self._actor = actor = setup.actor
        self._config = config = setup.config
        self._sees_actions = setup.experts.demos.has_actions and not config.states_only
        if not self._sees_actions:  # The states of a correction are the policy's.
            self._experts = self._experts.without_corrections()
        size = actor.encoder.size
        if self._sees_actions:
            size += actor.spec.choices + actor.spec.continuous
        rng = Stream.DISCRIMINATOR.of(config.seed)
        self._adam = Adam(initial_layers([size, *config.disc_hidden, 1], 1.0, rng))
        initial = with_prefix("network/", self._adam.initial) | {"termination_rate": np.zeros(())}
        self._state = setup.parts.keep("discriminator", initial, lends=("network/",))
        self._endings = Endings(setup, "endings", self._state)
        self._metrics: dict[str, float] = {}
        self._train = setup.compiler(self._train_graph)
        self._logits = setup.compiler(self._logits_graph)

    def watch(self, rollout: GAILMem, steps: range) -> None:
        self._endings.watch(rollout, steps)

    def learn(self, agent: Store, lesson: Lesson) -> None:
        config = self._config
        rng = lesson.reward_rng
        ours = agent.sample(config.disc_steps * config.batch_size, lesson)
        theirs = self._experts.sample(len(ours.actions), rng)
        seen = shifted(self._actor.encoder.images, ours.seen, config.image_shift, rng)
        sides = theirs, Transitions(seen, ours.actions)
        mix = rng.random((config.disc_steps, config.batch_size, 1), np.float32)
        fall = (1 - FINAL_RATE) * lesson.progress
        rate = single(config.disc_learning_rate * (1 - fall))
        network = under_prefix("network/", self._state)
        network, metrics = to_numpy(self._train(network, _view(lesson.policy), sides, mix, rate))
        self._state |= with_prefix("network/", network)
        self._metrics |= as_floats(metrics)

    def label(self, batch: Batch, lesson: Lesson) -> Rewards:
        replays = self._config.needs.replay
        size = _JUDGED_AT_ONCE if replays else self._config.round_steps
        weights = self._state["network/weights"]
        chunks = (padded(batch.steps, size, i) for i in range(0, len(batch.steps.actions), size))
        logits = np.concatenate([self._logits(weights, _view(lesson.policy), c) for c in chunks])
        assert batch.rows.outcomes
        terminated = batch.rows.outcomes.discounts == 0
        goodness = self._endings.goodness(batch)
        margins = self._endings.margins()
        rewards = imitation_rewards(logits[batch.picks], margins, goodness, self._config.reward)
        mean = rewards.rows.mean()
        if replays:  # As it learns, all rewards drift together, and Q would spend itself on that.
            rewards = Rewards(rewards.rows - mean, rewards.absorbing - mean)
        self._metrics["gail_reward"] = float(mean)
        absorbing = np.asarray(rewards.absorbing)
        met = absorbing[terminated] if terminated.any() else absorbing
        self._metrics["absorbing_reward"] = float(met.mean())
        return rewards

    def metrics(self) -> dict[str, float]:
        return self._metrics

    def _logits_graph(self, weights: Tensor, view: View, rows: Transitions) -> Tensor:
        return mlp(self._adam.weights(weights), self._inputs(view, rows), tf.tanh)[:, 0]

    def _inputs(self, view: View, rows: Transitions) -> Tensor:
        scaling, weights = view
        if not self._sees_actions:
            seen = self._actor.encoder.prepare(scaling, rows.seen)
            return self._actor.encoder.features(weights, scaling, seen)
        rows = self._actor.prepare(scaling, rows)
        x = self._actor.encoder.features(weights, scaling, rows.seen)
        return tf.concat([x, self._actor.action_features(rows.samples)], axis=1)

    def _train_graph(
        self, network: Tensors, view: View, sides: list[Transitions], mix: Tensor, rate: Tensor
    ) -> tuple[Tensors, Metrics]:
        experts, agents = (tf.reshape(self._inputs(view, x), [*mix.shape[:2], -1]) for x in sides)
        both = tf.concat([experts, agents], axis=1)
        between = agents + mix * (experts - agents)

        def step(network: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                judge = partial(mlp, weights, activation=tf.tanh)
                value, metrics = losses.classification_loss(*tf.split(judge(tf.gather(both, i)), 2))
                penalty = losses.gradient_penalty(judge, tf.gather(between, i))
                metrics["gradient_penalty"] = penalty
                return value + self._config.gradient_penalty * penalty, metrics

            return self._adam.step(network, loss, rate)

        return repeat(step, network, self._config.disc_steps)


def _view(policy: PolicyData) -> View:
    return policy.scaling, {k: w for k, w in policy.weights.items() if k.startswith("encoder/")}
