"""GAIL, with its defaults."""

from stopwatch import Stopwatch

from GAIL import evaluate, train
from GAIL.policy.acting import Policy
from GAIL.policy.file import PolicyData

watch = Stopwatch()
terms = watch.terms


def check(metrics: dict[str, float], policy: PolicyData) -> None:
    options = {"episodes": terms["episodes"], "seed": terms["first_seed"]}
    watch.check(lambda: evaluate(Policy(policy), terms["env"], **options).mean_return)


settings = {key: terms[key] for key in ("env", "demo_episodes", "subsample", "seed")}
train(demos=terms["pack"], on_round=check, quiet=True, **settings)
watch.finish(reached=False)
