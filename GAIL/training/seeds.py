"""Trains one run for each of several seeds, side by side, each in a process of its own."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

import cloudpickle
import gymnasium

from GAIL.config import Config, read_settings
from GAIL.config.adapters import adapters_of
from GAIL.config.paths import found_paths, stored_paths
from GAIL.data.memory import GAILMem
from GAIL.envs import trust
from GAIL.envs.finding import absolute, absolute_adapters
from GAIL.errors import GailError, InputError, Interrupted, RunError
from GAIL.files import replace_file, unused_name
from GAIL.processes import start_python, usable_cores
from GAIL.runs.folder import RunFolder
from GAIL.runs.results import SEEDS_FILE, Run, Runs, check_alike, seed_folders
from GAIL.terminal import quoted, say
from GAIL.training.request import FROM_PYTHON, Request
from GAIL.training.resuming import allowed_changes

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Train = Callable[[Request, bool, bool], Run]
"""Takes one seed's request, whether it resumes, and whether it is quiet."""


def on_cores(
    work: Callable[[_Item, int], _Result],
    items: Iterable[_Item],
    jobs: int | None = None,
    stop: Callable[[], object] = dict,
) -> list[_Result]:
    """Call `work(item, core)` with a core that is free. After a failure, `stop` ends the rest."""
    cores = usable_cores()
    free: queue.Queue[int] = queue.Queue()
    for job in range(jobs or len(cores)):
        free.put(cores[job % len(cores)])

    def on_a_core(item: _Item) -> _Result:
        core = free.get()
        try:
            return work(item, core)
        finally:
            free.put(core)

    with ThreadPoolExecutor(free.qsize()) as pool:
        try:
            return list(pool.map(on_a_core, items))
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            stop()
            raise


def train_seeds(
    train: Train, request: Request, seeds: Sequence[int] | None, resume: bool, quiet: bool
) -> Runs:
    out = Path(request.config.out or unused_name(Path("runs", "seeds")))
    if "seed" in request.given or (seeds is not None and not 0 < len(seeds) == len(set(seeds))):
        raise InputError("Give --seeds some different numbers, as in --seeds 0 1 2, and no --seed.")
    for seed in seeds or ():
        Config(seed=seed)  # It checks the value.
    stored = _change(out, request) if resume else _begin(out, request)
    for seed in seeds or ():  # A seed that has yet to start is known by its folder.
        (out / f"seed-{seed}").mkdir(exist_ok=True)
    folders = seed_folders(out)
    own: dict[str, Any] = {"minutes": stored.minutes}
    if stored.steps or stored.needs.env:  # Otherwise each clone finds its own.
        own["steps"] = stored.steps
    # Seeds that are behind catch up first. Only then does a plain --resume prolong them all.
    behind = [folder for folder in folders if not _is_done(RunFolder(folder), own)]
    if folders[1:] and stored.workers is None and not stored.ray_address:
        own["workers"] = 0
    children: list[subprocess.Popen[bytes]] = []

    def train_one(folder: Path, core: int) -> Run:
        run = RunFolder(folder)
        if folder in behind or not behind:
            wanted = _as_stored(out, stored, request) if resume and not run.is_run() else request
            seed = int(folder.name.removeprefix("seed-"))
            config = wanted.config.replace(out=folder, seed=seed, **own)
            wanted = wanted._replace(config=config, given={*wanted.given, *own})
            _in_a_process(partial(train, wanted, run.is_run(), True), wanted, children)
        if not quiet:
            say(f"{folder} is done.", sys.stderr)
        return Run(folder, run.read_summary())

    if not quiet:
        say(f"Training {len(folders)} seeds into {out}", sys.stderr)
    try:
        runs = on_cores(train_one, folders, stop=partial(_release, children))
    except KeyboardInterrupt:
        advice = f"Go on with: gail train --out {quoted(out)} --resume"
        raise Interrupted(f"Stopped and saved. {advice}") from None
    except GailError:
        if not (resume or any(RunFolder(folder).is_run() for folder in folders)):
            RunFolder(out).clear()
        raise
    check_alike(folders)
    return Runs.of(out, runs)


def _is_done(run: RunFolder, length: dict[str, Any]) -> bool:
    finished = run.read_summary().get("finished")
    return bool(finished) and length.items() <= run.read_config().settings().items()


def _begin(out: Path, request: Request) -> Config:
    """Store the settings as they were given, for the seeds that a resumed run has yet to start."""
    if (out / SEEDS_FILE).exists():
        raise InputError(f"{out} already holds runs. Add --resume, or choose another --out.")
    RunFolder(out).check_unused()
    config, _, env, episodes, _ = request
    if episodes:
        GAILMem.of(episodes).saveMemtoFile(out / "demos")
    config = config.replace(
        out=None,
        env=absolute(env) if isinstance(env, str) else None if env is None else FROM_PYTHON,
        demos=[Path(x).resolve() for x in ([out / "demos"] if episodes else config.demos)],
        init_from=config.init_from and Path(config.init_from).resolve(),
        **absolute_adapters(config.adapters()).adapters(),
    )
    return _stored(out, config)


def _change(out: Path, request: Request) -> Config:
    """Refuse what a single run would, and store the rest for every seed, started or not."""
    if not (out / SEEDS_FILE).is_file():
        raise InputError(f"{out} was not started with --seeds. Leave that out, or --resume.")
    config = Config.of(found_paths(read_settings(out / SEEDS_FILE), out))
    started = next((x for x in map(RunFolder, seed_folders(out)) if x.is_run()), None)
    settled = started.read_config() if started else config
    return _stored(out, config.replace(**allowed_changes(settled, request.config, request.given)))


def _stored(out: Path, config: Config) -> Config:
    replace_file(out / SEEDS_FILE, config.replace(**stored_paths(config.settings(), out)).to_toml())
    return config


def _as_stored(out: Path, stored: Config, request: Request) -> Request:
    """Return the request that began the seeds, once any code that it names has passed the gate."""
    file = out / SEEDS_FILE
    env = request.env
    if env is None and stored.env == FROM_PYTHON:
        raise InputError(f"{out} got its env from Python. Pass it again, as env=.")
    if env is None and stored.env:
        env = trust.env_named_by(file, stored.env, stored.env_kwargs)
    unnamed = {key: x for key, x in stored.adapters().items() if key not in request.given}
    trust.check_adapters(file, adapters_of(unnamed))
    trust.check_cluster(file, None if "ray_address" in request.given else stored.ray_address)
    return request._replace(config=stored, env=env)


def _in_a_process(
    work: Callable[[], object], request: Request, children: list[subprocess.Popen[bytes]]
) -> None:
    spec = gymnasium.registry.get(request.env) if isinstance(request.env, str) else None
    with start_python(f"{__name__}:serve", {}) as child:
        assert child.stdin
        assert child.stdout
        children.append(child)
        child.stdin.write(cloudpickle.dumps((spec, work)))
        child.stdin.flush()
        failure = child.stdout.read().decode()
    if failure or child.returncode:
        raise RunError(f"{request.config.out}: {failure or 'Its process ended. Try --resume.'}")


def _release(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        with suppress(OSError):
            if child.stdin:
                child.stdin.close()


def serve(requests: IO[bytes]) -> None:
    """Train as the input says. When that closes, as when the parent dies, save and stop."""
    spec, work = pickle.load(requests)
    if spec:  # The user's script may have registered it.
        gymnasium.registry[spec.id] = spec

    def watch() -> None:
        os.read(requests.fileno(), 1)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=watch, daemon=True).start()
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as answer:
        os.dup2(2, 1)  # An env may print.
        try:
            work()
        except (GailError, KeyboardInterrupt) as error:
            with suppress(OSError):
                os.write(answer.fileno(), (str(error) or "It was stopped.").encode())
        finally:  # The parent closes the input as soon as it has the answer.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
