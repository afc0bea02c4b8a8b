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
from GAIL.training import user_functions
from GAIL.training.resuming import allowed_changes

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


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
    seeds: Sequence[int] | None, given: dict[str, Any], resume: bool, quiet: bool
) -> Runs:
    """`given` are the arguments of `train`, which each seed gets."""
    out = Path(given.get("out") or unused_name(Path("runs", "seeds")))
    if "seed" in given or (seeds is not None and not 0 < len(seeds) == len(set(seeds))):
        raise InputError("Give --seeds some different numbers, as in --seeds 0 1 2, and no --seed.")
    for seed in seeds or ():
        Config(seed=seed)  # It checks the value.
    if not resume:
        _begin(out, given)
    elif not (out / SEEDS_FILE).is_file():
        raise InputError(f"{out} was not started with --seeds. Leave that out, or --resume.")
    else:
        _change(out, given)
    for seed in seeds or ():  # A seed that has yet to start is known by its folder.
        (out / f"seed-{seed}").mkdir(exist_ok=True)
    folders = seed_folders(out)
    shares_cores = len(folders) > 1 and not given.keys() & {"workers", "ray_address"}
    children: list[subprocess.Popen[bytes]] = []
    length = {name: _settings(out).chosen().get(name) for name in ("steps", "minutes")}
    # Seeds that are behind catch up first. Only then does a plain --resume prolong them all.
    behind = [folder for folder in folders if not _is_done(RunFolder(folder), length)]

    def train_one(folder: Path, core: int) -> Run:
        run = RunFolder(folder)
        if folder in behind or not behind:
            own = given if run.is_run() or not resume else _stored(out, given) | given
            own = own | {name: x for name, x in length.items() if x or name in given}
            own |= {} if run.is_run() else {"seed": int(folder.name.removeprefix("seed-"))}
            own |= {"out": folder, "resume": run.is_run(), "quiet": True}
            _in_a_process(own | ({"workers": 0} if shares_cores else {}), children)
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
    if not run.read_summary().get("finished"):
        return False
    config = run.read_config()
    steps = config.chosen().get("steps") if config.needs.env or length["steps"] else None
    return bool(steps == length["steps"]) and config.minutes == length["minutes"]


def _settings(out: Path) -> Config:
    return Config.of(found_paths(read_settings(out / SEEDS_FILE), out))


def _change(out: Path, given: dict[str, Any]) -> None:
    """Refuse what a single run would, and store the rest for every seed, started or not."""
    settings = user_functions.split_off(given)[0]
    settings = {k: x for k, x in settings.items() if k in Config().settings() and k != "out"}
    settings = {k: x for k, x in settings.items() if k != "env" or isinstance(x, str)}
    if isinstance(settings.get("demos"), GAILMem):
        del settings["demos"]
    stored = _settings(out)
    started = next((x for x in map(RunFolder, seed_folders(out)) if x.is_run()), None)
    wanted = Config.of(settings | {"out": out})
    changes = allowed_changes(started.read_config() if started else stored, wanted, settings)
    changed = stored.replace(**changes)
    replace_file(out / SEEDS_FILE, changed.replace(**stored_paths(changed.chosen(), out)).to_toml())


def _begin(out: Path, given: dict[str, Any]) -> None:
    """Store the settings as they were given, for the seeds that a resumed run has yet to start."""
    if (out / SEEDS_FILE).exists():
        raise InputError(f"{out} already holds runs. Add --resume, or choose another --out.")
    RunFolder(out).check_unused()
    settings = user_functions.split_off(given)[0] | {"out": None}
    memory = settings.pop("demos") if isinstance(given.get("demos"), GAILMem) else None
    settings.pop("on_round", None)
    if "env" in settings:
        env = settings["env"]
        settings["env"] = absolute(env) if isinstance(env, str) else user_functions.FROM_PYTHON
    config = Config.of(settings)
    config = config.replace(
        demos=[Path(x).resolve() for x in ([out / "demos"] if memory else config.demos)],
        init_from=config.init_from and Path(config.init_from).resolve(),
        **absolute_adapters(config.adapters()).adapters(),
    )
    if memory:
        memory.saveMemtoFile(out / "demos")
    stored = config.replace(**stored_paths(config.chosen(), out))
    replace_file(out / SEEDS_FILE, stored.to_toml())


def _stored(out: Path, given: dict[str, Any]) -> dict[str, Any]:
    """Return the stored settings, once any code that they name has passed the gate."""
    file = out / SEEDS_FILE
    config = _settings(out)
    settings = {key: value for key, value in config.chosen().items() if key not in given}
    for key in ("env", *user_functions.SETTINGS):
        if settings.get(key) == user_functions.FROM_PYTHON:
            raise InputError(f"{out} got its {key} from Python. Pass it again, as {key}=.")
        if key != "env" and settings.get(key):
            trust.check_code(file, key, settings[key])
    if env := settings.get("env"):
        trust.env_named_by(file, env, config.env_kwargs)
    trust.check_adapters(file, adapters_of({k: settings.get(k, ()) for k in config.adapters()}))
    trust.check_cluster(file, settings.get("ray_address"))
    return settings


def _in_a_process(arguments: dict[str, Any], children: list[subprocess.Popen[bytes]]) -> None:
    env = arguments.get("env")
    spec = gymnasium.registry.get(env) if isinstance(env, str) else None
    request = cloudpickle.dumps((spec, arguments))
    with start_python(f"{__name__}:serve", {}) as child:
        assert child.stdin
        assert child.stdout
        children.append(child)
        child.stdin.write(request)
        child.stdin.flush()
        failure = child.stdout.read().decode()
    if failure or child.returncode:
        raise RunError(f"{arguments['out']}: {failure or 'Its process ended. Try --resume.'}")


def _release(children: list[subprocess.Popen[bytes]]) -> None:
    for child in children:
        with suppress(OSError):
            if child.stdin:
                child.stdin.close()


def serve(requests: IO[bytes]) -> None:
    """Train as the input says. When that closes, as when the parent dies, save and stop."""
    from GAIL.training.run import train

    spec, arguments = pickle.load(requests)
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
            train(**arguments)
        except (GailError, KeyboardInterrupt) as error:
            with suppress(OSError):
                os.write(answer.fileno(), (str(error) or "It was stopped.").encode())
        finally:  # The parent closes the input as soon as it has the answer.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
