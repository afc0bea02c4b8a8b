"""The run folder. docs/training.md lists what it holds."""

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from GAIL.config import FORMAT_VERSION, Config, read_settings, read_toml
from GAIL.config.paths import found_paths, stored_paths
from GAIL.errors import InputError, describe
from GAIL.evaluation.judge import Judge, Judges
from GAIL.files import as_path, check_writable, replace_file, which_run
from GAIL.runs.migration import migrated_settings, old_defaults

_LOCK = ".lock"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __post_init__(self) -> None:
        as_path(self.path)

    @property
    def policy(self) -> Path:
        return self.path / "policy.npz"

    @property
    def demos(self) -> Path:
        return self.path / "demos"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def rollouts(self) -> Path:
        return self.path / "rollouts"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.csv"

    @property
    def tensorboard(self) -> Path:
        return self.path / "tensorboard"

    def is_run(self) -> bool:
        return (self.path / "config.toml").is_file()

    def holds_config(self, file: str) -> bool:
        """Tell a run's own settings, whose paths are relative to it, from a user's TOML file."""
        return Path(file).name == "config.toml" and self.is_run() and self.checkpoints.is_dir()

    def check_unused(self) -> None:
        """Refuse a folder that holds anything."""
        if self.is_run():
            raise InputError(
                f"{self.path} already holds a run, which will not be overwritten. "
                "Add --resume to go on with it (resume=True in Python), or choose another --out."
            )
        if self.path.is_file() or any(self.path.glob("[!.]*")):
            raise InputError(f"{self.path} is not an empty folder. Choose another --out.")

    def clear(self) -> None:
        """Empty a folder that was unused, after a start that failed, so that it is free again."""
        for entry in self.path.glob("[!.]*"):
            with suppress(OSError):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this process. The lock goes with the process, however it ends."""
        check_writable(self.path)
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another process is training in {self.path}. Stop it, or choose another --out."
            ) from None
        try:
            for leftover in self.path.rglob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def write_config(self, config: Config) -> None:
        movable = config.replace(**stored_paths(config.settings(), self.path))
        replace_file(self.path / "config.toml", movable.to_toml())

    def read_config(self) -> Config:
        if not self.is_run():
            raise InputError(f"{self.path} holds no run. {which_run(self.path)}")
        self.read_summary()  # Checks the format version.
        settings = read_settings(self.path / "config.toml", migrated_settings)
        return Config(**found_paths(settings, self.path)).replace(out=self.path)

    def config_to_train(self, kept: Collection[str] = ()) -> Config:
        """Return the settings with today's defaults for an earlier recipe's, unless `kept`."""
        stored = self.read_config().settings()
        dropped = {*old_defaults(read_toml(self.path / "config.toml"))} - {*kept}
        return Config.of({name: value for name, value in stored.items() if name not in dropped})

    def write_judges(self, judges: Judges) -> None:
        replace_file(self.path / "judge.json", json.dumps([x.to_json() for x in judges]) + "\n")

    def read_judges(self) -> Judges | None:
        """Return None for a run that has none, as one with no env, or from before format 4."""
        path = self.path / "judge.json"
        try:
            return (
                Judges(map(Judge.from_json, json.loads(path.read_bytes())))
                if path.exists()
                else None
            )
        except (OSError, ValueError, TypeError, LookupError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged ({describe(error)}). Delete it: resuming writes it again."
            ) from error

    def write_summary(self, summary: dict[str, Any]) -> None:
        text = json.dumps(
            {"format_version": FORMAT_VERSION, **stored_paths(summary, self.path)}, indent=2
        )
        replace_file(self.path / "summary.json", text + "\n")

    def read_summary(self) -> dict[str, Any]:
        path = self.path / "summary.json"
        try:
            summary = dict(json.loads(path.read_bytes())) if path.exists() else {}
            newer = summary.get("format_version", FORMAT_VERSION) > FORMAT_VERSION
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path} is damaged ({describe(error)}). Delete it: resuming writes it again."
            ) from error
        if newer:
            raise InputError(f"{self.path} was written by a newer GAIL. Upgrade GAIL.")
        if summary.get("stopped_by") == "learned" and summary.get("format_version", 1) < 3:
            summary["stopped_by"] = "plateau"  # It then meant only that likeness had settled.
        return found_paths(summary, self.path)
