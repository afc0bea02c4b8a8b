"""Gets a run's algorithm ready: restored, or started from a clone or from another run."""

import dataclasses
import pkgutil
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.config import Config
from GAIL.errors import InputError
from GAIL.learning.algorithms import Algorithm
from GAIL.learning.scaling import with_constants
from GAIL.learning.schedule import Clock
from GAIL.learning.selection import Evaluated, Evaluator, Selection
from GAIL.learning.setup import new_policy, set_up
from GAIL.policy.file import PolicyData, parts_of, read_policy
from GAIL.runs.checkpoints import Checkpoint, Parts, read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.migration import migrated_checkpoint, old_architecture
from GAIL.training.cloning import ShowStage, cloned, continued, initial_policies
from GAIL.training.loop import LAGGING
from GAIL.training.preparation import Job
from GAIL.training.run_logger import RunLogger

CLONING_SHARE = 0.7
"""Of a time budget. Where time is short, the clone makes the better use of it."""


class Started(NamedTuple):
    config: Config
    algorithm: Algorithm
    parts: Parts
    selection: Selection


def begin(
    job: Job, evaluator: Evaluator, run_logger: RunLogger, clock: Clock, show: ShowStage
) -> Started:
    """Start from the clone that plays best. Where play cannot rank them, the last is the surest."""
    config = job.config
    options, findings = initial_policies(job, show)
    run_logger.add_findings(findings)
    judged: Evaluated | None = None
    if not config.needs.env:
        policy, steps = options[-1]
        config = config.replace(steps=steps)
    else:
        options = options if evaluator.can_rank else options[-1:]
        clocks = [clock.until(CLONING_SHARE * (i + 1) / len(options)) for i in range(len(options))]
        clones = [cloned(x, job, until, show) for x, until in zip(options, clocks, strict=True)]
        if job.start or options[0].steps:
            show("playing the clone")
            first = (evaluator.play(evaluator.first_way(x), 0) for x in clones)
            played = [evaluator.better_way(x, 0) for x in first if x]
            judged = max(played, key=partial(_promise, evaluator), default=None)
        policy = judged.policy if judged else clones[-1]
        if job.demos and (config.env_share or config.extra_reward):
            policy = with_constants(policy, evaluator.random)
        exploring = np.full_like(policy.weights["log_std"], recipe.LOG_STD[0])
        policy = dataclasses.replace(policy, weights=policy.weights | {"log_std": exploring})
    config = config.replace(head=policy.head.name, chunk=policy.head.steps_ahead)
    started = _composed(config, policy, job, evaluator)
    if judged:
        started.selection.note(judged, 0)
    if config.init_from:
        with suppress(InputError):  # Its policy is all that is needed.
            other = read_latest_checkpoint(RunFolder(Path(config.init_from)).checkpoints)
            if taken := other and started.parts.borrow(other):
                names = sorted(name if name == "discriminator" else "critic" for name in taken)
                run_logger.display.say(f"Also took over its {' and its '.join(names)}.")
    return started


def _promise(evaluator: Evaluator, clone: Evaluated) -> float:
    """A flow that may have learned is kept. Otherwise it must lead, as rewards teach it less."""
    merit = clone.merit
    if not clone.policy.head.steps_ahead:
        return merit.mean
    # By return, `enough` is 0 where the demonstrations have no rewards.
    if merit.mean + min(merit.error, abs(merit.mean)) >= evaluator.enough > 0:
        return np.inf
    return merit.mean - 2 * evaluator.least_gain(merit.mean)


def resume(job: Job, evaluator: Evaluator, run: RunFolder, checkpoint: Checkpoint) -> Started:
    config = job.config
    architecture = checkpoint.architecture or old_architecture(config, run.policy)
    blank = new_policy(config, job.spaces, job.demos, *parts_of(architecture))
    blank = dataclasses.replace(blank, sampled=architecture.get("sampled", False))
    started = _composed(config, blank, job, evaluator)
    if checkpoint.architecture:
        started.parts.restore(checkpoint, run.path)
    else:
        fresh = started.parts.state()
        started.parts.restore(migrated_checkpoint(checkpoint, fresh, blank.weights), run.path)
        with suppress(InputError):  # What it had handed over may be better than its latest policy.
            started.selection.evaluate(continued(read_policy(run.policy), job), checkpoint.steps)
    if run.read_summary().get("finished") and config.open_ended:
        started.selection.go_on(checkpoint.steps)
    return started


def _composed(config: Config, policy: PolicyData, job: Job, evaluator: Evaluator) -> Started:
    setup = set_up(config, policy, job.demos, evaluator.random)
    setup = setup._replace(extra_reward=job.extra_reward)
    algorithm: Algorithm = pkgutil.resolve_name(config.needs.maker)(setup)
    setup.parts.keep_growing(LAGGING)
    selection = Selection(config, evaluator, setup.parts.keep_growing("selection"))
    return Started(config, algorithm, setup.parts, selection)
