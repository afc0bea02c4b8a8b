"""Tiny envs whose answers are known, and small helpers."""

import ctypes
import os
import signal
import time
from collections import OrderedDict
from contextlib import closing
from glob import glob

import gymnasium
import numpy as np
from gymnasium import spaces

from GAIL import Config, GAILMem, load_policy
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes
from GAIL.data.fitting import fit
from GAIL.data.record import End, Record, unknown_endings
from GAIL.envs.finding import find_env
from GAIL.rollouts.handles import InProcess, WorkerProcess
from GAIL.rollouts.pool import WorkerPool
from GAIL.rollouts.worker import Assignment
from GAIL.spaces.agents import Share


class Counter(gymnasium.Env):
    """Observes (seed, step) in one reused array. Even seeds terminate, odd ones time out."""

    observation_space = spaces.Box(0, np.inf, (2,))
    action_space = spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.array = getattr(self, "array", np.zeros(2, np.float32))
        self.array[:] = seed % 1000, 0
        return self.array, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.array[1] += 1
        seed, step = self.array
        over = step == counter_length(seed)
        return self.array, float(step), over and seed % 2 == 0, over and seed % 2 == 1, {}


def counter_length(seed):
    return 1 + int(seed) * 3 % 7


def _pair(a, b, dtype=np.float32):
    return np.array([a, b], dtype)


def _picture(cue):
    image = np.zeros((4, 4, 3), np.uint8)
    image[:, 2 * cue : 2 * cue + 2] = 255
    return image


# Each space, with the value that goes with a cue of 0 or 1.
OBSERVATIONS = {
    "box": (spaces.Box(-9, 9, (2, 2), np.float64), lambda c: np.array([[5.0, c], [0, -3 * c]])),
    "discrete": (spaces.Discrete(4, start=-2), lambda c: (-2, 1)[c]),
    "multidiscrete": (
        spaces.MultiDiscrete([3, 2], start=[1, 0]),
        lambda c: _pair(1 + 2 * c, 1, int),
    ),
    "multibinary": (spaces.MultiBinary((2, 2)), lambda c: np.array([[c, 1], [0, 0]], np.int8)),
    "image": (spaces.Box(0, 255, (4, 4, 3), np.uint8), _picture),
    "nested": (
        spaces.Dict(
            OrderedDict(
                z=spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (2,))]),
                camera=spaces.Box(0, 255, (4, 4, 3), np.uint8),
                a=spaces.Box(-1, 1, ()),
            )
        ),
        lambda c: {"z": (c, _pair(0.5, -1)), "camera": _picture(0), "a": np.array(0.25, "f4")},
    ),
}
CAMERA = {
    "camera": (
        spaces.Box(0, 255, (16, 16, 3), np.uint8),
        lambda c: _picture(c).repeat(4, axis=0).repeat(4, axis=1),
    )
}
ACTIONS = {
    "box": (spaces.Box(_pair(0, -30), _pair(1, 10)), lambda c: _pair(0.2 + 0.6 * c, 10 - 30 * c)),
    "unbounded": (spaces.Box(-np.inf, np.inf, (1, 2)), lambda c: _pair(40 * c, 100 - 50 * c)[None]),
    "discrete": (spaces.Discrete(3, start=5), lambda c: 7 - c),
    "multidiscrete": (spaces.MultiDiscrete([3, 2], start=[-1, 0]), lambda c: _pair(c, 1 - c, int)),
    "multibinary": (spaces.MultiBinary((1, 2)), lambda c: _pair(c, 1 - c, np.int8)[None]),
    "hybrid": (
        spaces.Dict(aim=spaces.Box(-1, 1, (2,)), fire=spaces.Discrete(2), move=spaces.Discrete(3)),
        lambda c: {"aim": _pair(c - 0.5, 0.5 - c), "fire": c, "move": 2 - c},
    ),
}
PAIRINGS = list(zip(OBSERVATIONS, ACTIONS, strict=True))


class Cue(gymnasium.Env):
    """Shows a cue of 0 or 1, whose right action is in ACTIONS. It pays 1 for exactly that."""

    def __init__(self, sees="box", does="discrete", length=8, scale=1.0):
        self.observation_space, self.observation = (OBSERVATIONS | CAMERA)[sees]
        self.action_space, self.answer = ACTIONS[does]
        self.length, self.scale = length, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = self.scale * (self.error(action, self.cue) < 0.1)
        self.steps += 1
        return self._next(), float(reward), False, self.steps == self.length, {}

    def expert(self, observation):
        seen, one = (
            spaces.flatten(self.observation_space, o) for o in (observation, self.observation(1))
        )
        return self.answer(int(np.array_equal(seen, one)))

    def error(self, action, cue):
        """The distance from the right action, as a share of that between the two answers."""
        flat = [
            spaces.flatten(self.action_space, a)
            for a in (action, *map(self.answer, (cue, 1 - cue)))
        ]
        given, right, wrong = np.array(flat, float)
        return np.linalg.norm(given - right) / np.linalg.norm(wrong - right)

    def _next(self):
        self.cue = int(self.np_random.integers(2))
        return self.observation(self.cue)


class Recall(gymnasium.Env):
    """Shows a cue at the start only, and pays 1 for naming it on the last step."""

    observation_space = spaces.Box(-1, 1, (3,))
    action_space = spaces.Discrete(3)

    def __init__(self, length=10):
        self.length = length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return self._observe(2 * self.cue - 1), {}

    def step(self, action):
        self.steps += 1
        over = self.steps == self.length
        return self._observe(0), float(over and action == 1 + self.cue), over, False, {}

    def _observe(self, cue):
        return np.array([cue, self.steps == self.length - 1, self.np_random.uniform(-1, 1)], "f4")


class RecallExpert:
    def __call__(self, observation):
        self.cue = observation[0] or self.cue
        return int(observation[1]) * (2 if self.cue > 0 else 1)


class Static(gymnasium.Env):
    """Random pictures of any shape, perhaps beside a vector. Episodes differ in length."""

    action_space = spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, shape, vector=False):
        image = spaces.Box(0, 255, shape, np.uint8)
        parts = [spaces.Box(-1, 1, (2,)), image, spaces.Discrete(3)]
        self.observation_space = spaces.Tuple(parts) if vector else image

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.left = 2 + seed * 5 % 13
        return self.observation_space.sample(), {}

    def step(self, action):
        self.left -= 1
        return self.observation_space.sample(), 0.0, not self.left, False, {}


class Masked(gymnasium.Env):
    """Forbids one of three actions at random, and does not show which."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self._next()

    def step(self, action):
        assert self.mask[action], "a forbidden action was taken"
        self.steps += 1
        observation, info = self._next()
        return observation, float(action == 2), False, self.steps == 10, info

    def _next(self):
        self.mask = (np.arange(3) != self.np_random.integers(3)).astype(np.int8)
        return np.zeros(1, np.float32), {"action_mask": self.mask}


class Faulty(gymnasium.Wrapper):
    """CartPole, until something goes wrong at a step of this copy."""

    def __init__(self, fault, at=100):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.fault, self.left = fault, at

    def step(self, action):
        observation, *rest = super().step(action)
        self.left -= 1
        if self.left == 0:
            if self.fault == "raise":
                raise KeyError("no such door")
            if self.fault == "hang" or (self.fault == "hang once" and not glob("hanging-*")):
                open(f"hanging-{os.getpid()}", "w").close()
                time.sleep(600)
            if self.fault == "freeze":  # As compiled code does that holds the interpreter's lock.
                signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
                ctypes.PyDLL(None).sleep(600)
            if self.fault == "die" or (self.fault == "die once" and not os.path.exists("died")):
                open("died", "w").close()
                os._exit(9)
            if self.fault == "nan":
                observation = observation * np.nan
        return observation, *rest


def noisy_cartpole():
    print("a line from the env")
    os.write(1, b"and one from its C library\n")
    return gymnasium.make("CartPole-v1")


def always_left(observation):
    return 0


def pool_of(env, envs, workers, start=WorkerProcess, patient=True, **options):
    whole = Assignment(find_env(env), Share(0, envs, envs), (1,), **options)
    return closing(WorkerPool(whole, max(workers, 1), start if workers else InProcess, patient))


def same_weights(a, b):
    ours, theirs = (load_policy(run).data.weights for run in (a, b))
    return all(np.array_equal(ours[name], theirs[name]) for name in ours)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


def setup_of(start, demos=None, **settings):
    """What learners and stores are made from. It loads TensorFlow."""
    from GAIL.agents.setup import set_up

    encoding = {k: x for k, x in start.encoding._asdict().items() if hasattr(Config, k)}
    encoding |= {"head": start.head.name, "styles": bool(start.encoding.styles)}
    config = Config(**encoding | settings)
    fitted = demos and Demonstrations.of(fit(demos, start.spaces, None, "", ""))
    return set_up(config, start, fitted)


def learner_of(setup):
    from GAIL.agents.backend import compiled
    from GAIL.agents.bc import CloningTerm
    from GAIL.agents.ppo import PPO
    from GAIL.agents.sac import SAC

    config, _, actor, experts, *_ = setup
    cloning = CloningTerm(config, actor, experts)
    if config.needs.replay:
        return SAC(config, actor, cloning, compiled)
    return PPO(config, actor, cloning, 1, config.round_steps, compiled)


def store_of(setup):
    from GAIL.agents.stores import LatestRound, Replay

    kind = Replay if setup.config.needs.replay else LatestRound
    return kind(setup.config, setup.actor.encoder)


def batch_of(store, rollout):
    store.add(rollout)
    return store.draw(None)


class Obstacle(gymnasium.Env):
    """Walk up to the goal, past a disc that lies straight ahead. Touching it ends the episode."""

    observation_space = spaces.Box(-3, 3, (2,))
    action_space = spaces.Box(-1, 1, (2,))

    def __init__(self, jitter=0.02):
        self.jitter = jitter

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = _pair(self.np_random.normal() * self.jitter, -1), 0
        return self.place, {}

    def step(self, action):
        self.place, self.steps = self.place + np.float32(0.08) * action, self.steps + 1
        hit, home = np.linalg.norm(self.place) < 0.3, np.linalg.norm(self.place - [0, 1]) < 0.15
        return self.place, float(home), bool(hit or home), self.steps == 80, {}


class EitherSide:
    """Passes the Obstacle on the left and on the right, in turns."""

    side = 1

    def __call__(self, place):
        self.side *= -1 if place[1] == -1 else 1
        way = ([0.6 * self.side, 0.15] if place[1] < 0 else [0, 1]) - place
        return way / np.linalg.norm(way)


class Crossing(gymnasium.Env):
    """A corridor of eight cells. Stepping out of the fourth on a red light ends it, unpaid."""

    observation_space = spaces.MultiDiscrete([9, 2])
    action_space = spaces.Discrete(3)
    WAIT, ON, BACK = range(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps, self.red = 0, 0, int(self.np_random.integers(3, 12))
        return self._observe(), {}

    def step(self, action):
        crashed = bool(self._observe()[1] and action == self.ON)
        self.red -= self.cell == 3
        self.cell, self.steps = max(self.cell + (0, 1, -1)[action], 0), self.steps + 1
        home = self.cell == 8
        return self._observe(), float(home), home or crashed, self.steps == 150, {}

    def _observe(self):
        return np.array([self.cell, self.cell == 3 and self.red > 0])


def dawdler(seed=0, pausing=0.7):
    """Waits at the Crossing's light, and elsewhere pauses more often than it moves."""
    rng = np.random.default_rng(seed)
    return lambda seen: Crossing.WAIT if seen[1] or rng.random() < pausing else Crossing.ON


def stored(episodes, ends=None, spaces=None):
    """Make a store of (states, actions) pairs, in which the states have one row more."""
    rows = {"states": np.concatenate([np.float32(states)[:-1] for states, _ in episodes])}
    rows["actions"] = np.concatenate([np.float32(actions) for _, actions in episodes])
    rows["dones"] = np.concatenate([np.arange(len(a), 0, -1) == 1 for _, a in episodes])
    rows |= {"actorProbs": np.ones_like(rows["actions"]), "rewards": np.zeros(len(rows["dones"]))}
    rows["agents"] = np.repeat(range(len(episodes)), [len(actions) for _, actions in episodes])
    endings = unknown_endings(rows, len(episodes))
    endings["final_states"] = np.float32([states[-1] for states, _ in episodes])
    endings["final_known"][:], endings["ends"][:] = True, ends or End.TERMINATED
    return GAILMem.of(Episodes(rows, endings, Record(spaces=spaces)))


class Gems(gymnasium.Env):
    """Two gems on a line. Each one that is reached pays 1, and turns up somewhere else."""

    observation_space = spaces.Dict(blue=spaces.Box(-2, 2, (1,)), red=spaces.Box(-2, 2, (1,)))
    action_space = spaces.Discrete(3)
    metadata = {"render_fps": 10}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps, self.gems = 0, {"blue": self.far(), "red": self.far()}
        return self.seen(), {}

    def step(self, action):
        self.steps += 1
        self.gems = {name: x - 0.06 * (0, 1, -1)[action] for name, x in self.gems.items()}
        taken = [name for name, x in self.gems.items() if abs(x) < 0.05]
        self.gems |= {name: self.far() for name in taken}
        return self.seen(), float(len(taken)), False, self.steps == 120, {"taken": taken}

    def far(self):
        return self.np_random.choice([-1, 1]) * self.np_random.uniform(0.6, 1)

    def seen(self):
        return {name: np.float32([np.clip(x, -2, 2)]) for name, x in self.gems.items()}


def collector_of(colour, delay=0):
    """A player who heads for one of the gems, as they saw it so many steps before."""
    seen = []

    def play(observation):
        seen.append(observation[colour][0])
        return 1 if seen[max(len(seen) - 1 - delay, 0)] > 0 else 2

    return play
