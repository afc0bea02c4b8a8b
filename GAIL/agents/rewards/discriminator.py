"""The discriminator, whose opinion of a row is the agent's reward."""

import numpy as np

from GAIL import recipe
from GAIL.agents.augmentation import shifted
from GAIL.agents.backend import Tensor, Tensors, compiled, padded, tf
from GAIL.agents.expert_rows import ExpertRows
from GAIL.agents.networks.actor import ActorNetwork
from GAIL.agents.rewards.classifier import Classifier
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.setup import Setup
from GAIL.agents.stores import Store
from GAIL.agents.updates import Batch, Rewards, Update
from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.transitions import Transitions
from GAIL.policy.file import PolicyData, Scaling
from GAIL.seeding import Stream

_AT_ONCE = 2048


def imitation_rewards(logits: Array, form: str) -> Array:
    """Return centred rewards, so that staying alive earns nothing in itself.

    Their `form` is log D - log(1-D), or only its positive or its negative term.
    """
    if form == "positive":
        logits = np.logaddexp(0, logits)
    elif form == "negative":
        logits = -np.logaddexp(0, -logits)
    return np.asarray(logits - logits.mean())


def penalty_weight(rows: int) -> float:
    """Return the weight of the gradient penalty that this many expert rows need."""
    return float(min((recipe.FEW_ROWS / rows) ** 0.75, recipe.MOST_PENALTY))


def discriminator_term(setup: Setup) -> Term | None:
    config = setup.config
    if not (setup.experts and (config.gail_weight or config.needs.replay)):
        return None
    if setup.start.timing.hands and setup.start.timing.hands.delay:
        config = config.replace(states_only=True)  # The expert's rows hold later actions.
    source = Discriminator(config, setup.actor, setup.experts)
    return Term(config.gail_weight, source, imitates=True)


class Discriminator(RewardSource):
    """It sees rows through the policy's encoder, which it does not train.

    Free to, it would learn the few expert frames by heart.
    """

    def __init__(self, config: Config, actor: ActorNetwork, experts: ExpertRows) -> None:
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
        self.parts = {"discriminator": self._classifier}
        self._metrics: dict[str, float] = {}
        self._inputs = compiled(self._inputs_graph, actor.encoder.convolves)

    def learn(self, agent: Store, update: Update) -> None:
        config = self._config
        rng = update.reward_rng
        ours = agent.sample(config.disc_steps * config.tuned.batch_size, update)
        ours = ours._replace(
            seen=shifted(self._actor.encoder.images, ours.seen, config.image_shift, rng)
        )
        theirs = self._experts.sample(len(ours.actions), rng)
        shape = (config.disc_steps, config.tuned.batch_size, -1)
        expert, other = (self._features(update.policy, rows) for rows in (theirs, ours))
        # The states of a correction are the policy's. On both sides, only its action counts.
        states = theirs.corrected, slice(self._actor.encoder.size)
        other[states] = expert[states]
        expert, other = expert.reshape(shape), other.reshape(shape)
        rate = config.disc_learning_rate * (1 - 0.7 * update.progress)
        self._metrics = self._classifier.train(expert, other, rng, rate)

    def label(self, batch: Batch, update: Update) -> list[Rewards]:
        logits = self._classifier.logits(self._features(update.policy, batch.steps))[batch.picks]
        self._metrics["gail_reward"] = float(logits.mean())
        rewards = imitation_rewards(logits, self._config.reward)
        return [Rewards(rewards, weight=recipe.DISCRIMINATOR_WEIGHT)]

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
