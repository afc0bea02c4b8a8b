"""PPO on mixed minibatches: agent rows carry the clipped objective, expert rows a cloning loss."""

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.knobs import X
from GAIL.learning import losses, returns
from GAIL.learning.actor import MAX_GRADIENT_NORM, cloning_loss, expert_batch
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.batches import minibatch_order, network_inputs, padded
from GAIL.learning.discriminator import Rewards
from GAIL.learning.distributions import ActionDistribution
from GAIL.learning.networks import feature_size, features, initial_layers, mlp
from GAIL.learning.optimizer import Adam
from GAIL.runs.policy_file import PolicyData, Scaling

EXPERT_ROWS = 64
"""Expert rows in each minibatch."""
METRICS = ("policy_loss", "value_loss", "bc_loss", "entropy", "kl", "clip_fraction")


class PPO:
    """An actor and a separate critic. The critic predicts returns in units that follow them."""

    def __init__(self, start: PolicyData, demos: Demonstrations | None, config: Config) -> None:
        self._spaces, self._config = start.spaces, config
        self._demos = demos if demos and demos.has_actions and config.bc_weight else None
        sizes = [feature_size(start.spaces.observation), *X("chidden", config.hidden), 1]
        critic = initial_layers(sizes, X("cgain", 0.1), np.random.default_rng([config.seed, 3]))
        self._actor = Adam(start.weights, MAX_GRADIENT_NORM)
        self._critic = Adam(critic, MAX_GRADIENT_NORM)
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
        steps: int,
    ) -> dict[str, float]:
        """Learn from a round. `steps` is how many came before it."""
        config = self._config
        order, count = minibatch_order(config, len(rollout), rng)
        expert = None
        if self._demos:
            expert = network_inputs(
                self._spaces, self._demos.rows.sample(len(order) * EXPERT_ROWS, rng)
            )
        numbers = {
            "rate": config.learning_rate * (1 - steps / config.steps),
            "bc_weight": config.bc_weight
            * max(X("bcfloor", 0), 0.5 ** (steps / config.bc_half_life)),
            "absorbing_reward": rewards.absorbing,
            "units_rate": max(X("urate", 0.05), len(rollout) / (steps + len(rollout))),
            "max_log_std": X("logstd", -1.0)
            + X("stdcap0", 10)
            + X("stdfall", 0.0) * steps / config.steps,
        }
        scalars = {name: np.array(value, np.float32) for name, value in numbers.items()}
        rows, following = self._rows(rollout, rewards)
        self.state, metrics = to_numpy(
            self._update(self.state, scaling, rows, following, expert, order, count, scalars)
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
        config, spaces = self._config, self._spaces
        actor, critic = under_prefix("actor/", state), under_prefix("critic/", state)
        x, x_next = (features(spaces.observation, scaling, r) for r in (rows, following))

        mean, spread = tf.unstack(state["value_units"])
        both = mean + spread * mlp(
            self._critic.weights(critic["weights"]), tf.concat([x, x_next], 0)
        )
        values, next_values = tf.split(both[:, 0], 2)
        absorbed = returns.absorbing_value(scalars["absorbing_reward"], config.gamma)
        next_values = tf.where(rows["terminated"], absorbed, next_values)
        advantages = returns.advantages(
            rows["rewards"], values, next_values, rows["ends"], config.gamma, config.gae_lambda
        )
        targets = advantages + values
        target_mean, target_spread = _moments(targets, rows["real"])
        rate = scalars["units_rate"]
        new_mean = mean + rate * (target_mean - mean)
        variance = (1 - rate) * (
            spread**2 + rate * (target_mean - mean) ** 2
        ) + rate * target_spread**2
        new_spread = tf.sqrt(variance) + 1e-6
        advantage_mean, advantage_spread = _moments(advantages, rows["real"])
        agent = {
            "features": x,
            "action_masks": rows["action_masks"],
            "samples": rows["samples"],
            "log_probs": rows["log_probs"],
            "advantages": (advantages - advantage_mean) / (advantage_spread + 1e-8),
            "targets": (targets - new_mean) / new_spread,
        }
        if X("advclip"):
            agent["advantages"] = tf.clip_by_value(agent["advantages"], -X("advclip"), X("advclip"))
        experts = expert and expert_batch(spaces, scaling, expert)

        def step(
            networks: tuple[Tensors, Tensors], i: Tensor
        ) -> tuple[tuple[Tensors, Tensors], Metrics]:
            batch = gather(agent, tf.gather(order, i))
            shown = experts and gather(experts, i * EXPERT_ROWS + tf.range(EXPERT_ROWS))
            actor, metrics = self._actor.step(
                networks[0],
                lambda w: self._actor_loss(w, batch, shown, scalars),
                scalars["rate"],
                X("awd", 0.0),
            )
            critic, more = self._critic.step(
                networks[1], lambda w: _value_loss(w, batch), scalars["rate"] * X("clr", 1.0)
            )
            return (actor, critic), metrics | more

        (actor, critic), metrics = repeat(step, (actor, critic), count, METRICS)
        if spaces.action.continuous and X("stdfall"):
            n = spaces.action.continuous
            actor["weights"] = tf.concat(
                [actor["weights"][:-n], tf.minimum(actor["weights"][-n:], scalars["max_log_std"])],
                0,
            )
        metrics["explained_variance"] = 1 - advantage_spread**2 / (target_spread**2 + 1e-8)
        state = with_prefix("actor/", actor) | with_prefix("critic/", critic)
        return state | {"value_units": tf.stack([new_mean, new_spread])}, metrics

    def _actor_loss(
        self, weights: Tensors, agent: Tensors, expert: Tensors | None, scalars: Tensors
    ) -> tuple[Tensor, Metrics]:
        def policy(batch: Tensors) -> ActionDistribution:
            return ActionDistribution(
                self._spaces.action, weights, batch["features"], batch["action_masks"]
            )

        current = policy(agent)
        log_ratios = current.log_prob(agent["samples"]) - agent["log_probs"]
        loss, metrics = losses.clipped_objective(log_ratios, agent["advantages"], self._config.clip)
        cloning = (
            tf.reduce_mean(cloning_loss(policy(expert), expert["samples"]))
            if expert
            else tf.zeros(())
        )
        entropy = current.entropy()
        loss += scalars["bc_weight"] * cloning - self._config.entropy_weight * entropy
        return loss, metrics | {"bc_loss": cloning, "entropy": entropy}


def _value_loss(weights: Tensors, batch: Tensors) -> tuple[Tensor, Metrics]:
    loss = tf.reduce_mean(tf.square(mlp(weights, batch["features"])[:, 0] - batch["targets"]))
    return loss, {"value_loss": loss}


def _moments(x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, leaving padding out."""
    weights = real / tf.reduce_sum(real)
    mean = tf.reduce_sum(weights * x)
    return mean, tf.sqrt(tf.reduce_sum(weights * tf.square(x - mean)))
