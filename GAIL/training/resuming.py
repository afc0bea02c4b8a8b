"""Works out what a resumed run goes on with."""

from collections.abc import Collection
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from GAIL.config import Config
from GAIL.config.adapters import adapters_of
from GAIL.config.algorithms import Tuned
from GAIL.data.memory import GAILMem
from GAIL.envs import trust
from GAIL.envs.finding import absolute, absolute_adapters
from GAIL.errors import InputError
from GAIL.runs.folder import RunFolder
from GAIL.terminal import flag_of, logger, quoted
from GAIL.training.request import Request

log = logger(__name__)

MAY_CHANGE = (
    "steps",
    "minutes",
    "take_turns",
    "device",
    "workers",
    "ray_address",
    "asynchronous",
    "env_timeout",
    "save_rollouts",
    "eval_every",
    "eval_episodes",
    "eval_max_steps",
    "checkpoint_seconds",
)


def resumed_request(wanted: Request, run: RunFolder, has_learned: bool) -> Request:
    """Return the run's own settings, demonstrations and env, with the changes that are allowed."""
    config = _resumed_config(wanted.config, wanted.given, run)
    episodes = wanted.episodes
    if any(run.demos.glob("*.npz")):
        episodes = GAILMem()
        episodes.loadMemFile(run.demos)
    env = wanted.env
    if env is None and config.needs.env and config.env is None:
        raise InputError(f"{run.path} got its env from Python. Pass it again, as env=.")
    if env is None and config.env:
        can_do_without = has_learned and not config.needs.env  # A clone only gets no verdict.
        with suppress(InputError) if can_do_without else nullcontext():
            env = trust.env_named_by(run.path, config.env, config.env_kwargs)
    if env is not None or not has_learned:
        stored = {k: names for k, names in config.adapters().items() if k not in wanted.given}
        trust.check_adapters(run.path, adapters_of(stored))
    return wanted._replace(config=config, env=env, episodes=episodes)


def _resumed_config(wanted: Config, given: Collection[str], run: RunFolder) -> Config:
    stored = run.read_config()
    changes = allowed_changes(stored, wanted, given)
    if "ray_address" not in given:
        trust.check_cluster(wanted.out, stored.ray_address)
    config = run.config_to_train(kept=[x for x in given if not wanted.leaves_open(x)])
    replaced = [
        f"{flag_of(name)} {value}"
        for name, value in stored.settings().items()
        if value != getattr(config, name) and name not in changes
    ]
    if replaced:
        log.warning(
            "An earlier GAIL trained %s. It goes on with today's defaults in place of %s.",
            wanted.out,
            ", ".join(replaced),
        )
    return config.replace(**changes)


def allowed_changes(stored: Config, wanted: Config, given: Collection[str]) -> dict[str, Any]:
    """Return the `given` settings that may change, and refuse a change to any other."""
    changes: dict[str, Any] = {}
    for name in set(given) - {"out"}:
        old = getattr(stored.tuned if name in Tuned._fields else stored, name)
        new = getattr(wanted, name)
        if name == "steps" and new is None and not stored.needs.env:
            continue
        if name in MAY_CHANGE or (name == "env" and old is None):
            changes[name] = new
        elif _as_stored(name, new, old) != old and not wanted.leaves_open(name):
            flag = flag_of(name)
            raise InputError(
                f"{wanted.out} was started with {flag} {old}, which cannot change to {new}. Leave "
                f"{flag} out, or start a new run from its policy with --init-from "
                f"{quoted(wanted.out)}."
            )
    return changes


def _as_stored(name: str, value: Any, old: Any) -> Any:
    if name == "demos":
        return tuple(str(Path(path).resolve()) for path in value)
    if name == "init_from" and value:
        return str(Path(value).resolve())
    if name in ("wrapper", "others"):
        return getattr(absolute_adapters({name: value}), name)
    if name == "env_kwargs":
        return old | value
    return absolute(value) if name == "env" and value else value
