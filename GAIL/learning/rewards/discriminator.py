"""The discriminator, whose opinion of a row is the agent's reward."""

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Transitions
from GAIL.learning.augmentation import shifted
from GAIL.learning.backend import Tensor, Tensors, compiled, padded, tf
from GAIL.learning.rewards.classifier import Classifier
from GAIL.learning.rewards.endings import Endings
from GAIL.learning.rewards.source import RewardSource, Term
from GAIL.learning.setup import Setup
from GAIL.learning.stores import Store
from GAIL.learning.updates import Batch, Rewards, Stream, Update
from GAIL.policy.file import PolicyData, Scaling

_AT_ONCE = 2048


def imitation_rewards(logits: Array, margins: Array, form: str) -> Rewards:
    """Return centred rewards, so that only an ending's margin decides between ending and going on.

    Their `form` is log D - log(1-D), or only its positive or its negative term.
    """
    if form == "positive":
        logits = np.logaddexp(0, logits)
    elif form == "negative":
        logits = -np.logaddexp(0, -logits)
    return Rewards(logits - logits.mean(), margins * logits.std())


def penalty_weight(rows: int) -> float:
    """Return the weight of the gradient penalty that this many expert rows need."""
    return float(min((recipe.FEW_ROWS / rows) ** 0.75, recipe.MOST_PENALTY))


def discriminator_term(setup: Setup) -> Term | None:
    config = setup.config
    if not (setup.experts and (config.gail_weight or config.needs.replay)):
        return None
    return Term(config.gail_weight, Discriminator(setup), imitates=True)


class Discriminator(RewardSource):
    """It sees rows through the policy's encoder, which it does not train.

    Free to, it would learn the few expert frames by heart.
    """

    def __init__(self, setup: Setup) -> None:
        config, _, actor, experts, random_play, parts, *_ = setup
        assert experts
        self._config = config
        self._actor = actor
        self._sees_actions = experts.demos.has_actions and not config.states_only
        self._experts = experts
        size = actor.encoder.size + self._sees_actions * (
            actor.spec.choices + actor.spec.continuous
        )
        rng = Stream.DISCRIMINATOR.of(config.seed)
        sizes = [size, *config.disc_hidden]
        penalty = config.gradient_penalty * penalty_weight(len(experts.demos.kept))
        self._classifier = Classifier(sizes, penalty, rng)
        initial = with_prefix("network/", self._classifier.initial)
        self._state = parts.keep("discriminator", initial, lends=("network/",))
        self._endings = Endings(config, actor.encoder, experts.demos, random_play, parts)
        self._metrics: dict[str, float] = {}
        self._inputs = compiled(self._inputs_graph)

    def watch(self, rollout: GAILMem, policy: PolicyData, steps: range) -> Columns:
        self._endings.learn(rollout, policy, steps)
        return {}

    def learn(self, agent: Store, update: Update) -> None:
        config = self._config
        rng = update.reward_rng
        ours = agent.sample(config.disc_steps * config.batch_size, update)
        ours = ours._replace(
            seen=shifted(self._actor.encoder.images, ours.seen, config.image_shift, rng)
        )
        theirs = self._experts.sample(len(ours.actions), rng)
        shape = (config.disc_steps, config.batch_size, -1)
        expert, other = (self._features(update.policy, rows) for rows in (theirs, ours))
        # The states of a correction are the policy's. On both sides, only its action counts.
        states = theirs.corrected, slice(self._actor.encoder.size)
        other[states] = expert[states]
        expert, other = expert.reshape(shape), other.reshape(shape)
        network = under_prefix("network/", self._state)
        rate = config.disc_learning_rate * (1 - 0.7 * update.progress)
        network, metrics = self._classifier.train(network, expert, other, rng, rate)
        self._state |= with_prefix("network/", network)
        self._metrics = metrics

    def label(self, batch: Batch, update: Update) -> Rewards:
        outcomes = batch.rows.outcomes
        assert outcomes
        x = self._features(update.policy, batch.steps)
        logits = self._classifier.logits(under_prefix("network/", self._state), x)[batch.picks]
        terminated = outcomes.discounts == 0
        lasts = batch.picks[np.cumsum((outcomes.valid > 0).sum(axis=1)) - 1]
        margins = np.zeros(len(terminated), np.float32)
        margins[terminated] = self._endings.margins(x[lasts[terminated]])
        rewards = imitation_rewards(logits, margins, self._config.reward)
        self._metrics["gail_reward"] = float(logits.mean())
        if terminated.any():
            self._metrics["absorbing_reward"] = float(margins[terminated].mean() * logits.std())
        return rewards

    def metrics(self) -> dict[str, float]:
        return self._metrics

    def _features(self, policy: PolicyData, rows: Transitions) -> Array:
        weights = {k: w for k, w in policy.weights.items() if k.startswith("encoder/")}
        rows = Transitions(rows.seen._replace(plans=None), rows.actions)
        count = len(rows.actions)
        size = _AT_ONCE if self._config.needs.replay else min(_AT_ONCE, self._config.round_steps)
        chunks = (padded(rows, size, first) for first in range(0, count, size))
        return np.concatenate([self._inputs(weights, policy.scaling, x) for x in chunks])[:count]

    def _inputs_graph(self, weights: Tensors, scaling: Scaling, rows: Transitions) -> Tensor:
        actor = self._actor
        x = actor.encoder.of(weights, scaling, actor.encoder.prepare(scaling, rows.seen))
        if not self._sees_actions:
            return x
        return tf.concat([x, actor.action_features(actor.samples(scaling, rows.actions))], axis=1)
