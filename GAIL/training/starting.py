"""Gets a run's algorithm ready: restored, or started from a clone or from another run."""

import math
import pkgutil
from contextlib import suppress
from pathlib import Path

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.learning.algorithms import Algorithm
from GAIL.learning.learners.cloning import Cloning
from GAIL.learning.schedule import Clock
from GAIL.learning.setup import Setup, set_up
from GAIL.policy.file import PolicyData
from GAIL.runs.checkpoints import Checkpoint, read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.training.choosing import cloning_config
from GAIL.training.interrupts import Interrupts
from GAIL.training.loop import LAGGING, check_finite
from GAIL.training.preparation import Job
from GAIL.training.progress import ProgressDisplay

CLONING_SHARE = 0.75
"""Of a time budget. Where time is short, the clone makes the better use of it."""
LOSS_OF_RAREST = 0.05
"""Cloning is done if the rarest choice's rows would have this loss, were all of it theirs."""


def started(
    run: RunFolder,
    job: Job,
    checkpoint: Checkpoint,
    display: ProgressDisplay,
    interrupts: Interrupts,
    clock: Clock,
) -> tuple[Setup, Algorithm]:
    config = job.config
    start = job.start
    if config.needs.env and config.clone_steps and not checkpoint.state:
        start = _clone(job, config.clone_steps, display, interrupts, clock)
    setup = set_up(config, job.spaces, job.demos, start, clock)
    algorithm: Algorithm = pkgutil.resolve_name(config.needs.maker)(setup)
    setup.parts.keep_growing(LAGGING)
    if checkpoint.state:
        setup.parts.restore(checkpoint, run.path)
        if run.read_summary().get("stopped_by") in ("learned", "limit"):
            setup.schedule.go_on(checkpoint.steps)
    elif config.init_from:
        with suppress(InputError):  # Its policy is all that is needed.
            other = read_latest_checkpoint(RunFolder(Path(config.init_from)).checkpoints)
            if taken := other and setup.parts.borrow(other):
                names = sorted(name if name == "discriminator" else "critic" for name in taken)
                display.say(f"Also took over its {' and its '.join(names)}.")
    return setup, algorithm


def _clone(
    job: Job, total: int, display: ProgressDisplay, interrupts: Interrupts, clock: Clock
) -> PolicyData:
    config = cloning_config(job.config, total)
    allowed = clock._replace(seconds=CLONING_SHARE * clock.seconds)
    setup = set_up(config, job.spaces, job.demos, job.start, allowed)
    cloning = Cloning(setup, fits_spread=False)
    enough = _low_enough_loss(job)
    steps = range(0)
    while steps := setup.schedule.round_at(steps.stop):
        setup.schedule.keep_time(steps)
        with interrupts.allowed():
            metrics = cloning.update(GAILMem(), steps)
        check_finite(metrics, setup.parts.state(), range(0))
        display.show_stage(
            f"cloning first: {steps.stop / total:.0%}  loss {metrics['bc_loss']:.2f}"
        )
        if metrics["bc_loss"] < enough:
            break
    return cloning.policy()


def _low_enough_loss(job: Job) -> float:
    """Return the loss at which even the rarest choice must be cloned well. Values have none."""
    if job.start or job.spaces.action.continuous or not job.demos:
        return -math.inf  # An earlier policy may be right in all but a few corrections.
    _, counts = np.unique(job.demos.column("actions"), axis=0, return_counts=True)
    return float(LOSS_OF_RAREST * counts.min() / counts.sum())
