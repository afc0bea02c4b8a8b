"""`train`: starts or resumes a run."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from GAIL.config import Config
from GAIL.config.adapters import adapters_of
from GAIL.data.memory import GAILMem
from GAIL.data.record import describe_reading
from GAIL.envs import trust
from GAIL.envs.finding import EnvLike, short_name
from GAIL.errors import GailError, InputError, Interrupted, RunError
from GAIL.files import PathLike, unused_name
from GAIL.formats.unity_demo import describe_pairing
from GAIL.formatting import counted
from GAIL.learning.schedule import Clock, Schedule
from GAIL.measures.episodes import EpisodeSummary
from GAIL.runs.checkpoints import Checkpoint, read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.results import Run, seed_folders
from GAIL.terminal import logger, quoted, say
from GAIL.training import user_functions
from GAIL.training.interrupts import Interrupts
from GAIL.training.loop import Loop
from GAIL.training.placement import start_workers
from GAIL.training.preparation import Job, prepare
from GAIL.training.resuming import resumed_config
from GAIL.training.run_logger import OnRound, RunLogger
from GAIL.training.seeds import train_seeds
from GAIL.workers.pool import WorkerPool
from GAIL.workers.worker import EvaluationRequest

log = logger(__name__)

TRAINING_SHARE = 0.85
EVALUATION_SHARE = 0.025
"""Of a time budget: for training, and for each evaluation's episodes. The verdict gets the rest."""


def train(
    config: Config | None = None,
    *,
    env: EnvLike | None = None,
    demos: GAILMem | PathLike | Sequence[PathLike] | None = None,
    seeds: Sequence[int] | None = None,
    resume: bool = False,
    quiet: bool = False,
    on_round: OnRound | None = None,
    conclude: bool = True,
    **settings: Any,
) -> Run:
    """Train a policy, and return its run.

    Args:
        config: the settings. Any of them can also be given as a keyword, which then wins.
        env: a Gymnasium id, a function that makes an env, or an env.
        demos: a GAILMem, or the paths of demonstrations.
        seeds: train a run for each, side by side, and return them all as `Runs`.
        resume: go on with the run in `out`, with its own settings.
        quiet: show no progress.
        on_round: called after each round, with its metrics and the policy's data.
        conclude: end the progress with the run's conclusion.
    """
    if not isinstance(config, Config | None):
        raise InputError(f"train() takes a Config first, not {config!r:.60}. Write train(env=...).")
    began = time.monotonic()
    given = (config.chosen() if config else {}) | settings
    memory = demos if isinstance(demos, GAILMem) else None
    if demos is not None and memory is None:
        given["demos"] = demos
    if isinstance(env, str):
        given["env"] = env
    if seeds is not None or (resume and seed_folders(given.get("out"))):
        objects = {"env": env, "demos": memory, "on_round": on_round}
        given |= {name: x for name, x in objects.items() if x is not None}
        runs = train_seeds(seeds, given, resume, quiet)
        if conclude and not quiet:
            say(runs.conclusion, sys.stderr)
        return runs  # type: ignore[return-value]
    given, functions = user_functions.split_off(given)
    config = Config.of(given)
    # From here on, config.env may be a file's word and not the user's.
    env = config.env if env is None else env

    with ExitStack() as stack:
        if resume:
            config = resumed_config(config, given)
            run = RunFolder(Path(str(config.out)))
            stack.enter_context(run.locked())
            start = read_latest_checkpoint(run.checkpoints)
            if any(run.demos.glob("*.npz")):
                memory = GAILMem()
                memory.loadMemFile(run.demos)
            if start and start.steps > config.steps and not config.open_ended:
                raise InputError(f"{run.path} is at step {start.steps:,}. Give a larger --steps.")
            if env is None and (config.needs.env or (config.env and not start)):
                if config.env is None:
                    raise InputError(f"{run.path} got its env from Python. Pass it again, as env=.")
                env = trust.env_named_by(run.path, config.env, config.env_kwargs)
            elif env is None and config.env:
                with suppress(InputError):  # Cloning can go on with no verdict.
                    env = trust.env_named_by(run.path, config.env, config.env_kwargs)
            stored = {key: names for key, names in config.adapters().items() if key not in given}
            if env is not None or not start:
                trust.check_adapters(run.path, adapters_of(stored))
            functions = user_functions.loaded(config, functions, given, start is not None)
            job = prepare(config, env, memory, start is not None, stack, functions)
        else:
            if config.out:
                RunFolder(Path(config.out)).check_unused()
            start = None
            functions = user_functions.loaded(config, functions, given, False)
            job = prepare(config, env, memory, False, stack, functions)
            run = RunFolder(Path(config.out) if config.out else _unused_folder(job))
            stack.enter_context(run.locked())
            run.check_unused()
        if job.source:
            trust.remember(
                job.config.env, job.config.env_kwargs, job.config, job.config.ray_address
            )
        run.write_config(job.config.replace(out=None))
        if job.episodes and not any(run.demos.glob("*.npz")):
            job.episodes.saveMemtoFile(run.demos)
        clock = Clock.start(config.minutes)._replace(began=began)
        try:
            _train(run, job, start or Checkpoint(0, 0.0, {}, {}, {}), clock, quiet, on_round)
        except GailError:
            if not (resume or run.policy.exists()):
                run.clear()
            raise
    finished = Run(run.path, run.read_summary())
    if conclude and not quiet:
        say(finished.conclusion, sys.stderr)
    return finished


def _train(
    run: RunFolder, job: Job, start: Checkpoint, clock: Clock, quiet: bool, on_round: OnRound | None
) -> None:
    config = job.config
    workers = None
    if start.steps and config.needs.env and job.source and not job.source.in_step:
        log.warning("This kind of env cannot be put back where it was, so new episodes start.")
    advice = f"Go on with: gail train --out {quoted(run.path)} --resume"
    try:
        with ExitStack() as stack:
            interrupts = stack.enter_context(Interrupts())
            # NumPy's products are small here, and its idle threads spin on the workers' cores.
            stack.enter_context(threadpool_limits(1, "blas"))
            run_logger = stack.enter_context(RunLogger(run, job, start, quiet, on_round))
            run_logger.display.say(_introduction(run, job, start.steps))
            if job.source and job.placement:
                saved = run_logger.env_states.by_agent
                with interrupts.allowed():  # Playing episodes again may take a while.
                    pool = start_workers(config, job.source, job.placement, start.steps, saved)
                workers = stack.enter_context(pool)
            # While TensorFlow loads, the workers make their envs.
            from GAIL.learning.device import on_device

            where = on_device(config.device, job.encoding.convolves(job.spaces))
            run_logger.display.say(stack.enter_context(where))
            _learn(run, job, start, clock, workers, run_logger, interrupts)
    except Interrupted:
        if run.read_summary().get("finished") and run_logger.steps > start.steps:
            raise Interrupted(f"Stopped, but training was over. The run is in {run.path}") from None
        stopped = "Stopped and saved." if run.policy.exists() else "Stopped before the first round."
        raise Interrupted(f"{stopped} {advice}") from None
    except RunError as error:
        if not run.policy.exists():
            raise
        raise RunError(f"{error}\nThe last good checkpoint is kept in {run.path}.") from error


def _learn(
    run: RunFolder,
    job: Job,
    checkpoint: Checkpoint,
    clock: Clock,
    workers: WorkerPool | None,
    run_logger: RunLogger,
    interrupts: Interrupts,
) -> None:
    """Start or resume, train, choose the policy, and judge it."""
    from GAIL.learning.selection import Evaluator
    from GAIL.training.initialisation import begin, resume

    def play(requests: list[EvaluationRequest]) -> list[list[EpisodeSummary]]:
        assert workers
        over = clock.until(TRAINING_SHARE).left <= 0
        seconds = EVALUATION_SHARE * clock.seconds
        if over or requests[0].policy is None:  # Random play is the zero of every later measure.
            seconds = max(seconds, clock.left / 8)
        with interrupts.allowed():
            return workers.evaluate([request._replace(seconds=seconds) for request in requests])

    def show(stage: str) -> None:
        with interrupts.allowed():
            run_logger.display.show_stage(stage)

    player = play if workers else None
    evaluator = Evaluator(job.config, job.spaces, job.demos, player, job.expert_return)
    if checkpoint.state:
        started = resume(job, evaluator, run, checkpoint)
    else:
        started = begin(job, evaluator, run_logger, clock, show)
        run.write_config(started.config.replace(out=None))
    run_logger.follow(started)
    schedule = Schedule(started.config, clock.until(TRAINING_SHARE))
    stopped_by = Loop(started, schedule, workers, run_logger, interrupts).run()
    latest = started.algorithm.average()
    with run_logger.saving_on_failure():
        started.selection.finish(latest, run_logger.steps)
        verdict = evaluator.verdict(started.selection.result(latest), run_logger.steps, job.player)
    run_logger.save({"stopped_by": stopped_by} | verdict)


def _introduction(run: RunFolder, job: Job, steps: int) -> str:
    config = job.config
    verb = f"Resuming at step {steps:,}:" if steps else "Training"
    data = "on the env's own reward"
    if job.demos and job.episodes:
        whole = job.demos.whole
        episodes = counted(len(whole.episodes.episode_slices()), "episode")
        data = f"from {len(whole.kept):,} rows of {episodes}"
        if corrected := len(job.demos.kept) - len(whole.kept):
            data += f" and {corrected:,} rows of corrections"
    text = f"{verb} {config.env or 'a policy'} with {config.algo} {data}, into {run.path}"
    offset = job.episodes.record.action_offset if job.episodes else None
    pairing = [] if offset is None else [f"In the .demo files, {describe_pairing(offset)}"]
    read = describe_reading(job.episodes.record.read_as) if job.episodes else []
    return "\n".join(
        [
            text,
            *(f"Read as {line}" for line in read),
            *pairing,
        ]
    )


def _unused_folder(job: Job) -> Path:
    name = short_name(job.config.env or "run")
    return unused_name(Path("runs", name), keep_suffix=False)
