"""`train`: an Agent, with a run folder and progress around it."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal, overload

from GAIL.config import Config
from GAIL.data.record import describe_reading
from GAIL.envs.finding import EnvLike, short_name
from GAIL.errors import GailError, InputError, Interrupted, RunError
from GAIL.files import unused_name
from GAIL.formats.unity_demo import describe_pairing
from GAIL.formatting import counted
from GAIL.runs.folder import RunFolder
from GAIL.runs.results import Run, Runs, seed_folders
from GAIL.terminal import logger, quoted, say
from GAIL.training.agent import Agent
from GAIL.training.preparation import Job
from GAIL.training.request import Demos, Request
from GAIL.training.run_monitor import OnRound, RunMonitor
from GAIL.training.seeds import train_seeds

log = logger(__name__)


@overload
def train(config: Config | None = None, *, seeds: Sequence[int], **arguments: Any) -> Runs: ...
@overload
def train(
    config: Config | None = None,
    *,
    seeds: None = None,
    resume: Literal[False] = False,
    **arguments: Any,
) -> Run: ...
@overload
def train(config: Config | None = None, **arguments: Any) -> Run | Runs: ...
def train(
    config: Config | None = None,
    *,
    env: EnvLike | None = None,
    demos: Demos | None = None,
    seeds: Sequence[int] | None = None,
    resume: bool = False,
    quiet: bool = False,
    on_round: OnRound | None = None,
    conclude: bool = True,
    **settings: Any,
) -> Run | Runs:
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
    request = Request.of(config, env, demos, settings)
    result: Run | Runs
    if seeds is not None or (resume and seed_folders(request.config.out)):
        result = train_seeds(partial(_train, on_round=on_round), request, seeds, resume, quiet)
    else:
        result = _train(request, resume, quiet, on_round)
    if conclude and not quiet:
        say(result.conclusion, sys.stderr)
    return result


def _train(request: Request, resume: bool, quiet: bool, on_round: OnRound | None) -> Run:
    began = time.monotonic()
    with ExitStack() as exits:
        agent, run = _resumed(request, exits) if resume else _new(request, exits)
        first = agent.history.steps
        try:
            monitor = RunMonitor(agent, run, quiet, on_round, exits)
            monitor.say(_introduction(run, agent.job, first))
            agent.learn_until(agent.config.steps, monitor, began)
        except Interrupted:
            raise Interrupted(_after_interrupt(run, agent.history.steps > first)) from None
        except GailError as error:
            if run.policy.exists() and isinstance(error, RunError):
                raise RunError(
                    f"{error}\nThe last good checkpoint is kept in {run.path}."
                ) from error
            if not (resume or run.policy.exists()):
                exits.close()
                run.clear()
            raise
    return Run(run.path, run.read_summary())


def _new(request: Request, exits: ExitStack) -> tuple[Agent, RunFolder]:
    out = request.config.out
    if out:
        RunFolder(Path(out)).check_unused()  # Before any time is spent.
    agent = exits.enter_context(Agent.new(request))
    run = RunFolder(Path(out) if out else _unused_folder(agent.job))
    exits.enter_context(run.locked())
    agent.claim(run)
    return agent, run


def _resumed(request: Request, exits: ExitStack) -> tuple[Agent, RunFolder]:
    if not request.config.out:
        raise InputError("--resume needs the run's folder. Give it with --out.")
    run = RunFolder(Path(request.config.out))
    run.read_config()  # Locking would make a folder that is not there.
    exits.enter_context(run.locked())
    agent = exits.enter_context(Agent.resumed(request, run))
    config, source, steps = agent.config, agent.job.source, agent.history.steps
    if steps > (config.steps or steps):
        raise InputError(f"{run.path} is at step {steps:,}. Give a larger --steps.")
    if steps and config.needs.env and source and not source.in_step:
        log.warning("This kind of env cannot be put back where it was, so new episodes start.")
    agent.claim(run)
    return agent, run


def _after_interrupt(run: RunFolder, has_trained: bool) -> str:
    if run.read_summary().get("finished") and has_trained:
        return f"Stopped, but training was over. The run is in {run.path}"
    stopped = "Stopped and saved." if run.policy.exists() else "Stopped before the first round."
    return f"{stopped} Go on with: gail train --out {quoted(run.path)} --resume"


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
