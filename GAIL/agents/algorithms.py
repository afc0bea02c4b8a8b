"""The algorithms, each composed of a store and a learner."""

from GAIL.agents.backend import Compiler, compiler_for
from GAIL.agents.bc import Cloning, CloningTerm
from GAIL.agents.gail import Gail
from GAIL.agents.ppo import PPO
from GAIL.agents.rewards import make_reward
from GAIL.agents.sac import SAC
from GAIL.agents.setup import Setup
from GAIL.agents.stores import LatestRound, Replay


def ppo(setup: Setup) -> Gail:
    """With only the env's reward, and no demonstrations, this is plain PPO."""
    config, start, actor, experts, *_ = setup
    reward = make_reward(setup)
    cloning = CloningTerm(config, actor, experts)
    store = LatestRound(config, actor.encoder, start.timing.period)
    learner = PPO(config, actor, cloning, reward.streams, store.capacity, _compiler(setup))
    return Gail(setup, store, reward, learner)


def dac(setup: Setup) -> Gail:
    config, _, actor, experts, *_ = setup
    learner = SAC(config, actor, CloningTerm(config, actor, experts), _compiler(setup))
    return Gail(setup, Replay(config, actor.encoder), make_reward(setup), learner)


def bc(setup: Setup) -> Cloning:
    assert setup.experts
    return Cloning(setup.config, setup.start, setup.actor, setup.experts, _compiler(setup))


def _compiler(setup: Setup) -> Compiler:
    config = setup.config
    minibatches = config.epochs / config.tuned.batch_size
    per_step = config.updates_per_step if config.needs.replay else minibatches
    return compiler_for(config.tuned.steps * per_step, setup.actor.encoder.convolves)
