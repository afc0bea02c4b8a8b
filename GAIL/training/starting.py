"""Gets a run's algorithm ready: restored, or started from a clone or from another run."""

import pkgutil
from contextlib import suppress
from pathlib import Path

from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.learning.algorithms import Algorithm
from GAIL.learning.learners.cloning import Cloning
from GAIL.learning.setup import set_up
from GAIL.policy.file import PolicyData
from GAIL.runs.checkpoints import Checkpoint, Parts, read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.training.choosing import cloning_config
from GAIL.training.interrupts import Interrupts
from GAIL.training.loop import check_finite
from GAIL.training.preparation import Job
from GAIL.training.progress import ProgressDisplay


def started(
    run: RunFolder,
    job: Job,
    checkpoint: Checkpoint,
    display: ProgressDisplay,
    interrupts: Interrupts,
) -> tuple[Algorithm, Parts]:
    config = job.config
    start = job.start
    if config.needs.env and config.clone_steps and not checkpoint.state:
        start = _clone(job, config.clone_steps, display, interrupts)
    setup = set_up(config, job.spaces, job.demos, start)
    algorithm: Algorithm = pkgutil.resolve_name(config.needs.maker)(setup)
    if checkpoint.state:
        setup.parts.restore(checkpoint, run.path)
    elif config.init_from:
        with suppress(InputError):  # Its policy is all that is needed.
            other = read_latest_checkpoint(RunFolder(Path(config.init_from)).checkpoints)
            if taken := other and setup.parts.borrow(other):
                names = sorted(name if name == "discriminator" else "critic" for name in taken)
                display.say(f"Also took over its {' and its '.join(names)}.")
    return algorithm, setup.parts


def _clone(job: Job, total: int, display: ProgressDisplay, interrupts: Interrupts) -> PolicyData:
    config = cloning_config(job.config, total)
    setup = set_up(config, job.spaces, job.demos, job.start)
    cloning = Cloning(setup, fits_spread=False)
    for start in range(0, total, config.round_steps):
        steps = range(start, min(start + config.round_steps, total))
        with interrupts.allowed():
            metrics = cloning.update(GAILMem(), steps)
        check_finite(metrics, setup.parts.state(), range(0))
        display.show_stage(
            f"cloning first: {steps.stop / total:.0%}  loss {metrics['bc_loss']:.2f}"
        )
    return cloning.policy()
