"""PPO on mixed minibatches: agent rows carry the clipped objective, expert rows a cloning loss."""

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.learning import actor, losses, returns
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.batches import minibatch_order, network_inputs, padded
from GAIL.learning.networks import feature_size, features, initial_layers, mlp
from GAIL.learning.optimizer import Adam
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

Networks = tuple[Tensors, Tensors]


class PPO:
    """An actor and a separate critic. The critic predicts returns in units that follow them."""

    def __init__(self, start: PolicyData, demos: Demonstrations | None, config: Config) -> None:
        self._spaces, self._demos, self._config = start.spaces, demos, config
        sizes = [feature_size(start.spaces.observation), *config.hidden, 1]
        critic = initial_layers(sizes, 0.1, np.random.default_rng([config.seed, 3]))
        self._actor = Adam(start.weights, actor.MAX_GRADIENT_NORM)
        self._critic = Adam(critic, actor.MAX_GRADIENT_NORM)
        self.state: Columns = {
            **with_prefix("actor/", self._actor.initial),
            **with_prefix("critic/", self._critic.initial),
            "value_units": np.array([0, 1], np.float32),
        }
        self._update = compiled(self._update_graph)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(
        self,
        rollout: GAILMem,
        rewards: Rewards,
        scaling: Scaling,
        rng: np.random.Generator,
        steps: range,
    ) -> dict[str, float]:
        """Learn from the round that covers these steps of the run."""
        config, progress = self._config, steps.start / self._config.steps
        order, count = minibatch_order(config, len(rollout), rng)
        expert = actor.expert_rows(self._spaces, self._demos, config, len(order), rng)
        numbers = {
            "rate": config.learning_rate * (1 - progress),
            "bc_weight": actor.cloning_weight(config, steps.start),
            "absorbing_reward": rewards.absorbing,
            "units_rate": max(UNITS_RATE, len(steps) / steps.stop),
        }
        scalars = {name: np.array(value, np.float32) for name, value in numbers.items()}
        rows, following = self._rows(rollout, rewards)
        self.state, metrics = to_numpy(
            self._update(self.state, scaling, rows, following, expert, order, count, scalars)
        )
        if self._demos:
            log_std = self.weights()["log_std"]  # A view into the state.
            np.minimum(
                log_std, np.float32(np.interp(progress, (0, 1), LOG_STD_CEILING)), out=log_std
            )
        return {name: float(value) for name, value in metrics.items()}

    def _rows(self, rollout: GAILMem, rewards: Rewards) -> tuple[Columns, Columns]:
        """Return the rollout's rows, and the observation that followed each."""
        columns, endings = rollout.columns(), rollout.endings()
        terminated = np.zeros(len(rollout), bool)
        terminated[rollout.dones] = endings["ends"] == End.TERMINATED
        rows = network_inputs(self._spaces, columns) | {
            "samples": columns["samples"],
            "log_probs": columns["log_probs"].sum(axis=1),
            "rewards": rewards.rows.astype(np.float32),
            "ends": rollout.dones.astype(np.float32),
            "terminated": terminated,
            "real": np.ones(len(rollout), np.float32),
        }
        following = {}
        for name, column in rollout.observations().items():
            following[name] = np.roll(column, -1, axis=0)
            following[name][rollout.dones] = endings[f"final_{name}"]
        return padded(rows, self._config.round_steps), padded(following, self._config.round_steps)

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
        config, spec = self._config, self._spaces.action
        agent, units, explained = self._with_targets(state, scaling, rows, following, scalars)
        experts = actor.expert_batch(self._spaces, scaling, expert) if expert else None

        def step(networks: Networks, i: Tensor) -> tuple[Networks, Metrics]:
            batch = gather(agent, tf.gather(order, i))

            def actor_loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                policy = actor.policy_for(spec, weights, batch)
                log_ratios = policy.log_prob(batch["samples"]) - batch["log_probs"]
                loss, metrics = losses.clipped_objective(
                    log_ratios, batch["advantages"], config.clip
                )
                cloning, entropy = actor.cloning_loss(spec, weights, experts, i), policy.entropy()
                loss += scalars["bc_weight"] * cloning - config.entropy_weight * entropy
                return loss, metrics | {"bc_loss": cloning, "entropy": entropy}

            def critic_loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                loss = tf.reduce_mean(
                    tf.square(mlp(weights, batch["features"])[:, 0] - batch["targets"])
                )
                return loss, {"value_loss": loss}

            new_actor, metrics = self._actor.step(networks[0], actor_loss, scalars["rate"])
            new_critic, more = self._critic.step(
                networks[1], critic_loss, CRITIC_RATE * scalars["rate"]
            )
            return (new_actor, new_critic), metrics | more

        networks = under_prefix("actor/", state), under_prefix("critic/", state)
        networks, metrics = repeat(step, networks, count, METRICS)
        state = with_prefix("actor/", networks[0]) | with_prefix("critic/", networks[1])
        return state | {"value_units": units}, metrics | {"explained_variance": explained}

    def _with_targets(
        self, state: Tensors, scaling: Scaling, rows: Tensors, following: Tensors, scalars: Tensors
    ) -> tuple[Tensors, Tensor, Tensor]:
        """Return the rows with advantages and targets, the critic's new units, and its R²."""
        config, units = self._config, state["value_units"]
        x, x_next = (features(self._spaces.observation, scaling, r) for r in (rows, following))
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
            "features": x,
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
