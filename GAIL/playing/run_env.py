"""Finds the env that goes with a run."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from GAIL.data.episodes import Episodes
from GAIL.data.joining import named_like
from GAIL.data.pack import read_origin
from GAIL.data.record import Record
from GAIL.envs.finding import EnvLike, named_env
from GAIL.envs.players import names_code
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError, MissingFileError
from GAIL.files import runs_in, which_run
from GAIL.runs.folder import RunFolder
from GAIL.terminal import listed


def env_of_run(
    run: object,
    env: EnvLike | None,
    kwargs: dict[str, Any] | None = None,
    adapters: Mapping[str, Any] | None = None,
) -> EnvSource:
    """Return the env that was given, or else the one that the run was trained in."""
    about = Record()
    if folder := folder_of(run):
        config = folder.read_config()
        about = Record(config.env, config.env_kwargs, adapters=config.adapters())
    if source := named_env(env, kwargs, about, adapters, run):
        return source
    if (
        not isinstance(run, str | os.PathLike)
        or run in ("random", "scripted")
        or names_code(str(run))
    ):
        raise InputError("No env was named. Give it with --env, or env= in Python.")
    if not os.path.exists(run):
        raise MissingFileError(f"{run} does not exist. {which_run(Path(run))}")
    if runs_in(Path(run)):
        raise MissingFileError(f"{run} holds no policy. {which_run(Path(run))}")
    raise InputError(f"{run} does not name its env. Give it with --env, or env= in Python.")


def folder_of(run: object) -> RunFolder | None:
    folder = RunFolder(Path(run)) if isinstance(run, str | os.PathLike) else None
    return folder if folder and folder.is_run() else None


def in_order_of_run(memory: Episodes, run: object) -> Episodes:
    """Return a table's columns in the order of the table that a run learned from."""
    folder = folder_of(run)
    if not (folder and (stored := next(folder.demos.glob("*.npz"), None))):
        return memory
    record = read_origin(stored)[0]
    pack = named_like(memory, record)
    for role in ("state", "action"):
        ours, theirs = (getattr(x, f"{role}_names") for x in (pack.record, record))
        if ours and theirs and ours != theirs:
            raise InputError(
                f"{run} learned from the {role} columns {listed(theirs, 20)}, and these are "
                f"{listed(ours, 20)}. Give them the same names."
            )
    return pack
