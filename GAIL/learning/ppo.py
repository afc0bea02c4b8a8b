"""PPO on mixed minibatches: agent rows carry the clipped objective, expert rows a cloning loss."""

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.learning import actor, losses, returns
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.batches import minibatch_order, network_inputs, padded
from GAIL.learning.distributions import ActionDistribution
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.networks import initial_layers, mlp
from GAIL.learning.optimizer import Adam, step_together
from GAIL.learning.rewards import Rewards
from GAIL.runs.policy_file import PolicyData, Scaling

CRITIC_RATE = 2.0
"""The critic's learning rate, as a multiple of the actor's."""
UNITS_RATE = 0.05
"""How far the critic's units move towards each round's returns."""
ADVANTAGE_LIMIT = 3.0
"""In standard deviations. Without it, one fall drowns out the rest of its round."""
LOG_STD_CEILING = (-0.8, -2.5)
"""At the start and the end of a run that imitates."""
METRICS = ("policy_loss", "value_loss", "bc_loss", "entropy", "kl", "clip_fraction")

Networks = list[Tensors]


class PPO:
    """An actor and a separate critic. The critic predicts returns in units that follow them."""

    def __init__(
        self, start: PolicyData, encoder: Encoder, experts: Experts | None, config: Config
    ) -> None:
        self._spaces, self._encoder, self._experts, self._config = (
            start.spaces,
            encoder,
            experts,
            config,
        )
        sizes = [encoder.size, *config.hidden, 1]
        critic = initial_layers(sizes, 0.1, np.random.default_rng([config.seed, 3]))
        self._actor = Adam(start.weights, actor.MAX_GRADIENT_NORM)
        self._critic = Adam(critic, actor.MAX_GRADIENT_NORM)
        self.state: Columns = {
            **with_prefix("actor/", self._actor.initial),
            **with_prefix("critic/", self._critic.initial),
            "value_units": np.array([0, 1], np.float32),
        }
        self._update = compiled(self._update_graph, encoder.xla)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(
        self,
        rollout: GAILMem,
        transitions: tuple[Columns, Columns],
        rewards: Rewards,
        scaling: Scaling,
        rng: np.random.Generator,
        steps: range,
    ) -> dict[str, float]:
        """Learn from the round that covers these steps of the run."""
        config, progress = self._config, steps.start / self._config.steps
        order, count = minibatch_order(config, len(rollout), rng)
        expert = actor.expert_rows(self._experts, config, len(order), rng)
        numbers = {
            "rate": config.learning_rate * (1 - progress),
            "bc_weight": actor.cloning_weight(self._experts, config, steps.start),
            "absorbing_reward": rewards.absorbing,
            "units_rate": max(UNITS_RATE, len(steps) / steps.stop),
        }
        scalars = {name: np.array(value, np.float32) for name, value in numbers.items()}
        rows = self._rows(rollout, transitions[0], rewards)
        following = padded(transitions[1], config.round_steps)
        self.state, metrics = to_numpy(
            self._update(self.state, scaling, rows, following, expert, order, count, scalars)
        )
        if self._experts:
            log_std = self.weights()["log_std"]  # A view into the state.
            np.minimum(
                log_std, np.float32(np.interp(progress, (0, 1), LOG_STD_CEILING)), out=log_std
            )
        return {name: float(value) for name, value in metrics.items()}

    def _rows(self, rollout: GAILMem, columns: Columns, rewards: Rewards) -> Columns:
        terminated = np.zeros(len(rollout), bool)
        terminated[rollout.dones] = rollout.endings()["ends"] == End.TERMINATED
        rows = network_inputs(self._spaces, columns) | {
            "samples": columns["samples"],
            "log_probs": columns["log_probs"].sum(axis=1),
            "rewards": rewards.rows.astype(np.float32),
            "ends": rollout.dones.astype(np.float32),
            "terminated": terminated,
            "real": np.ones(len(rollout), np.float32),
        }
        if self._config.memory:
            rows["follows"] = ~np.roll(rollout.dones, 1)
        return padded(rows, self._config.round_steps)

    def _update_graph(
        self,
        state: Tensors,
        scaling: Scaling,
        rows: Tensors,
        following: Tensors,
        expert: Tensors | None,
        order: Tensor,
        count: Tensor,
        scalars: Tensors,
    ) -> tuple[Tensors, Metrics]:
        config, spec, encoder = self._config, self._spaces.action, self._encoder
        agent, units, explained = self._with_targets(state, scaling, rows, following, scalars)
        experts = actor.prepared(encoder, scaling, expert) if expert else None
        rates = [scalars["rate"], CRITIC_RATE * scalars["rate"]]

        def step(networks: Networks, i: Tensor) -> tuple[Networks, Metrics]:
            batch = gather(agent, tf.gather(order, i))

            def loss(weights: Tensors, critic: Tensors) -> tuple[Tensor, Metrics]:
                x = encoder.features(weights, scaling, batch)
                policy = ActionDistribution(spec, weights, x, batch["action_masks"])
                log_ratios = policy.log_prob(batch["samples"]) - batch["log_probs"]
                total, metrics = losses.clipped_objective(
                    log_ratios, batch["advantages"], config.clip
                )
                cloning = actor.cloning_loss(encoder, weights, scaling, experts, i)
                entropy = policy.entropy()
                total += scalars["bc_weight"] * cloning - config.entropy_weight * entropy
                error = tf.reduce_mean(tf.square(mlp(critic, x)[:, 0] - batch["targets"]))
                metrics |= {"bc_loss": cloning, "entropy": entropy, "value_loss": error}
                return total + error, metrics

            return step_together([self._actor, self._critic], networks, loss, rates)

        networks = [under_prefix("actor/", state), under_prefix("critic/", state)]
        networks, metrics = repeat(step, networks, count, METRICS)
        state = with_prefix("actor/", networks[0]) | with_prefix("critic/", networks[1])
        return state | {"value_units": units}, metrics | {"explained_variance": explained}

    def _with_targets(
        self, state: Tensors, scaling: Scaling, rows: Tensors, following: Tensors, scalars: Tensors
    ) -> tuple[Tensors, Tensor, Tensor]:
        """Return the rows with advantages and targets, the critic's new units, and its R²."""
        config, units = self._config, state["value_units"]
        weights = self._actor.weights(state["actor/weights"])
        now, then = (self._encoder.prepare(scaling, r) for r in (rows, following))
        x, x_next = (self._encoder.features(weights, scaling, batch) for batch in (now, then))
        predicted = mlp(self._critic.weights(state["critic/weights"]), tf.concat([x, x_next], 0))
        values, next_values = tf.split(units[0] + units[1] * predicted[:, 0], 2)
        absorbed = returns.absorbing_value(scalars["absorbing_reward"], config.gamma)
        next_values = tf.where(rows["terminated"], absorbed, next_values)
        advantages = returns.advantages(
            rows["rewards"], values, next_values, rows["ends"], config.gamma, config.gae_lambda
        )
        targets = advantages + values
        ours, theirs = _moments(advantages, rows["real"]), _moments(targets, rows["real"])
        units = _blend(units, theirs, scalars["units_rate"])
        standard = (advantages - ours[0]) / (ours[1] + 1e-8)
        agent = {name: rows[name] for name in ("action_masks", "samples", "log_probs")} | {
            **now,
            "advantages": tf.clip_by_value(standard, -ADVANTAGE_LIMIT, ADVANTAGE_LIMIT),
            "targets": (targets - units[0]) / units[1],
        }
        return agent, units, 1 - ours[1] ** 2 / (theirs[1] ** 2 + 1e-8)


def _moments(x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, leaving padding out."""
    weights = real / tf.reduce_sum(real)
    mean = tf.reduce_sum(weights * x)
    return mean, tf.sqrt(tf.reduce_sum(weights * tf.square(x - mean)))


def _blend(old: Tensor, new: Tensor, share: Tensor) -> Tensor:
    """Return the mean and standard deviation of a mixture of two distributions."""
    gap = new[0] - old[0]
    variance = (1 - share) * (old[1] ** 2 + share * gap**2) + share * new[1] ** 2
    return tf.stack([old[0] + share * gap, tf.sqrt(variance) + 1e-6])
