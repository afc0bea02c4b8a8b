"""docs/architecture.md says that each of these takes one new file, and one line that lists it."""

import shutil
import subprocess
import sys
from pathlib import Path

from GAIL.runs.metrics import read_metrics
from tests.conftest import ROOT

FORMAT = """
import numpy as np
from GAIL.formats.fields import of_arrays
from GAIL.formats.interface import Found
from GAIL.formats.named_arrays import read_fields

def find(file):
    def read():
        rows = np.frombuffer(file.content()[4:], "f4").reshape(-1, 6)
        arrays = {"states": rows[:, :4], "actions": rows[:, 4], "dones": rows[:, 5]}
        return "toy", read_fields(of_arrays(file.path, arrays), file.choice)

    return Found(file.path, read) if file.head.startswith(b"TOY!") else None
"""
ENV = """
import gymnasium
from GAIL.envs.gym.group import GymGroup
from GAIL.envs.source import EnvSource

class Toy(EnvSource):
    @classmethod
    def find(cls, env, kwargs):
        return cls(env, kwargs, in_step=True) if env == "toy" else None

    def open_as(self, count, how):
        return GymGroup(lambda: gymnasium.make("CartPole-v1"), count, how.share)
"""
REWARD = """
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.updates import Rewards

class Rightwards(RewardSource):
    def label(self, batch, update):
        return [Rewards(batch.steps.actions[batch.picks, 0])]

def term(setup):
    return Term(9.0, Rightwards())
"""
HEAD = """
from GAIL.policy.heads.gaussian import GaussianHead

class Bounded(GaussianHead):
    name = "bounded"

    def network(self, ops, weights, x):
        return ops.tanh(super().network(ops, weights, x))
"""
LEARNER = """
import numpy as np
from GAIL.agents.gail import Gail
from GAIL.agents.rewards import make_reward
from GAIL.agents.stores import LatestRound
from GAIL.state import State

class Counting:
    def __init__(self, setup):
        self.state = State(setup.start.weights)
        self.parts = {"counting": self.state}

    def update(self, batch, labels, update):
        mixed = sum(x.weight * x.rows for x in labels.streams)
        return {"agreement": np.corrcoef(mixed, batch.rows.actions[:, 0])[0, 1]}

    def weights(self):
        return self.state

def make(setup):
    store = LatestRound(setup.config, setup.actor.encoder)
    return Gail(setup, store, make_reward(setup), Counting(setup))
"""
ADDITIONS = [
    ("formats", FORMAT, "formats/__init__", "FORMATS.insert(0, toy.find)"),
    ("envs", ENV, "envs/finding", "KINDS.insert(0, toy.Toy)"),
    ("agents/rewards", REWARD, "agents/rewards/__init__", "TERMS.append(toy.term)"),
    ("policy/heads", HEAD, "policy/heads/__init__", "HEADS['bounded'] = toy.Bounded"),
    (
        "agents",
        LEARNER,
        "config/algorithms",
        "ALGORITHMS['toy'] = Needs('GAIL.agents.toy:make')",
    ),
]
PROGRAM = """
import numpy as np, GAIL
played = GAIL.record("CartPole-v1", episodes=1)
rows = np.column_stack([played.states, played.actions, played.dones]).astype("f4")
open("play.toy", "wb").write(b"TOY!" + rows.tobytes())
options = {"algo": "toy", "head": "bounded", "steps": 2048, "clone_steps": 256, "eval_every": 0}
run = GAIL.train(env="toy", demos="play.toy", out="run", quiet=True, **options)
print(run.policy.data.head.name, run.policy.probabilities([0, 0, 9, 9]).max() < 0.89)
"""


def test_a_format_an_env_a_reward_a_head_and_a_learner_work_together():
    shutil.copytree(ROOT / "GAIL", "GAIL")
    for folder, code, registry, line in ADDITIONS:
        Path("GAIL", folder, "toy.py").write_text(code)
        imported = f"from GAIL.{folder.replace('/', '.')} import toy; " * (code != LEARNER)
        with Path("GAIL", f"{registry}.py").open("a") as file:
            file.write(f"{imported}{line}\n")
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert printed.split() == ["bounded", "True"]
    assert read_metrics(Path("run/metrics.csv"))[0]["agreement"] > 0.9
