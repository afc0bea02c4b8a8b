"""GAIL, with its defaults."""

from pathlib import Path

from stopwatch import Stopwatch

from GAIL import evaluate, train
from GAIL.policy.acting import Policy
from GAIL.policy.file import PolicyData
from GAIL.training import agent

watch = Stopwatch()
terms = watch.terms
write_policy = agent.write_policy


def check(policy: PolicyData) -> None:
    options = {"episodes": terms["episodes"], "seed": terms["first_seed"]}
    ways = (Policy(policy, deterministic) for deterministic in (True, False))
    watch.check(lambda: max(evaluate(way, terms["env"], **options).mean_return for way in ways))


def write_and_check(path: Path, policy: PolicyData) -> None:
    """The clone is handed over before the first round."""
    write_policy(path, policy)
    check(policy)


agent.write_policy = write_and_check
settings = {key: terms[key] for key in ("env", "demo_episodes", "subsample", "seed")}
train(demos=terms["pack"], on_round=lambda _, policy: check(policy), quiet=True, **settings)
watch.finish(reached=False)
