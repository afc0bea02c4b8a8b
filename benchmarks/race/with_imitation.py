"""The imitation library's GAIL."""

import gymnasium
import numpy as np
import torch
from imitation.algorithms.adversarial.gail import GAIL
from imitation.data.types import Transitions
from imitation.policies.base import NormalizeFeaturesExtractor
from imitation.rewards.reward_nets import BasicRewardNet
from imitation.util import logger
from imitation.util.networks import RunningNorm
from imitation.util.util import make_vec_env
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stopwatch import Stopwatch

ROUND = 2048
BATCH = 256


def main(watch):
    terms = watch.terms
    torch.set_num_threads(terms["cores"])
    env_id = terms["env"].replace("-v5", "-v4")  # Its Gymnasium is older. The spaces are the same.
    envs = make_vec_env(env_id, rng=np.random.default_rng(terms["seed"]), n_envs=32)
    pairs = np.load(terms["pairs"])
    repeats = -(-BATCH // len(pairs["states"]))  # It needs a whole batch.
    states, actions = (np.repeat(pairs[name], repeats, axis=0) for name in ("states", "actions"))
    nothing = np.zeros(len(states), bool)
    ppo = PPO(
        "MlpPolicy",
        envs,
        n_steps=ROUND // 32,
        batch_size=BATCH,
        n_epochs=5,
        learning_rate=1e-3,
        seed=terms["seed"],
        policy_kwargs={"log_std_init": -1, "features_extractor_class": NormalizeFeaturesExtractor},
    )
    spaces = envs.observation_space, envs.action_space
    trainer = GAIL(
        demonstrations=Transitions(states, actions, np.array([{}] * len(states)), states, nothing),
        demo_batch_size=BATCH,
        n_disc_updates_per_round=16,
        venv=envs,
        gen_algo=ppo,
        reward_net=BasicRewardNet(*spaces, hid_sizes=(64, 64), normalize_input_layer=RunningNorm),
        allow_variable_horizon=True,
        custom_logger=logger.configure(format_strs=[]),
    )

    def mean_return():
        env = Monitor(gymnasium.make(env_id))
        env.reset(seed=terms["first_seed"])
        return evaluate_policy(ppo, env, terms["episodes"])[0]

    for _ in range(terms["steps"] // ROUND):
        trainer.train(ROUND)
        watch.check(mean_return)
    watch.finish(reached=False)


if __name__ == "__main__":
    main(Stopwatch())
