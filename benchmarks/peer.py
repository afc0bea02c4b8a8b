"""imitation's GAIL at matched work. `benchmarks.speed` runs this in an environment of its own.

Arguments: env, pairs.npz, steps, the return to reach (or nan), and the time.time() of the launch.
"""

import json
import math
import sys
import time

import gymnasium
import numpy as np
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

ROUND = 2048
BATCH = 256
CHECK_EVERY = 5


def main(env_id, pairs_file, steps, goal, launched):
    envs = make_vec_env(env_id, rng=np.random.default_rng(0), n_envs=32)
    pairs = np.load(pairs_file)
    repeats = -(-BATCH // len(pairs["states"]))  # It needs a whole batch.
    states, actions = (np.repeat(pairs[name], repeats, axis=0) for name in ("states", "actions"))
    if isinstance(envs.action_space, gymnasium.spaces.Discrete):
        actions = actions[:, 0].astype(np.int64)
    nothing = np.zeros(len(states), bool)
    ppo = PPO(
        "MlpPolicy",
        envs,
        n_steps=ROUND // 32,
        batch_size=BATCH,
        n_epochs=5,
        learning_rate=1e-3,
        seed=0,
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
    rounds = []
    reached = None
    paused = 0.0
    done = 0
    searching = not math.isnan(goal)
    while done < steps or (searching and done < 2 * steps):
        trainer.train(ROUND)
        done += ROUND
        now = time.time()
        if done < steps + ROUND:
            rounds.append([done, now - launched - paused])
        if searching and done % (CHECK_EVERY * ROUND) == 0:  # Off the clock.
            env = Monitor(gymnasium.make(env_id))
            env.reset(seed=1_000_000)
            if evaluate_policy(ppo, env, 5)[0] >= goal:
                reached = now - launched - paused
                searching = False
            paused += time.time() - now
    seconds = rounds[-1][1]
    print(
        json.dumps(
            {
                "rounds": rounds,
                "seconds": seconds,
                "reached": reached,
                "gave_up": time.time() - launched - paused,
            }
        )
    )


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]), float(sys.argv[5]))
