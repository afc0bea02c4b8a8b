"""Trains and scores one task with a fixed copy of the code, on one core."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common import ROOT, WORK, remembered
from benchmarks.suite.tasks import FIRST_SEED, Task
from GAIL.training.seeds import on_cores

LAST_RELEASE = "4b552fc"
"""The commit of version 0.3."""

Result = dict[str, Any]
Results = dict[str, dict[int, Result]]
"""By task, and then by seed."""


@dataclass(frozen=True)
class Variant:
    """A version of the code, and the flags that it is given."""

    code: Path
    flags: tuple[str, ...] = ()
    steps: dict[tuple[str, int], int] = field(default_factory=dict)
    """A fixed budget, for some tasks and seeds."""

    def flags_for(self, task: str, seed: int) -> tuple[str, ...]:
        steps = self.steps.get((task, seed))
        return (*self.flags, "--steps", str(steps)) if steps else self.flags

    def folder(self, task: str, seed: int) -> Path:
        flags = " ".join(self.flags_for(task, seed))
        suffix = f"-{_digest([flags.encode()])}" if flags else ""
        return WORK / "suite" / f"{self.code.name}{suffix}" / f"{task}-{seed}"


def copy_code(revision: str | None = None, recipe: str = "") -> Path:
    """Copy the package from a git revision or the working tree, with a line added to its recipe.

    The copy is named by its contents, so results outlast any change that leaves it the same.
    """
    if revision is None:
        paths = (ROOT / "GAIL").rglob("*.py")
        files = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in paths}
    else:
        git = subprocess.run(["git", "archive", revision, "GAIL"], cwd=ROOT, capture_output=True)
        if git.returncode:
            raise SystemExit(f"git has no revision {revision!r}. Give a commit, a tag or a branch.")
        with tarfile.open(fileobj=io.BytesIO(git.stdout)) as tar:
            files = {m.name: tar.extractfile(m).read() for m in tar if m.name.endswith(".py")}
    if recipe:
        files["GAIL/recipe.py"] += recipe.encode()
    copy = WORK / "code" / _digest(name.encode() + files[name] for name in sorted(files))
    if not copy.exists():
        partial = copy.with_suffix(".partial")
        for name, content in files.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_bytes(content)
        partial.rename(copy)
    return copy


def run_all(
    variant: Variant, tasks: dict[str, Task], seeds: Iterable[int], jobs: int | None = None
) -> Results:
    """Return every result. Those that an earlier call finished are read back."""

    def run(job: tuple[str, int], core: int) -> Result:
        name, seed = job
        folder = variant.folder(name, seed)

        def measure() -> Result:
            result = train_and_score(variant, name, tasks[name], seed, core)
            print(f"{name}, seed {seed}: {result['score']:.2f}", file=sys.stderr, flush=True)
            return result

        try:
            return remembered(folder / "result.json", measure)
        except subprocess.CalledProcessError:
            print(f"{name}, seed {seed} failed: see {folder / 'log.txt'}", file=sys.stderr)
            return {"score": 0.0, "failed": True}  # Not stored, so the next call tries again.

    wanted = [(name, seed) for seed in seeds for name in tasks]
    results: Results = {name: {} for name in tasks}
    for (name, seed), result in zip(wanted, on_cores(run, wanted, jobs), strict=True):
        results[name][seed] = result
    return results


def train_and_score(variant: Variant, name: str, task: Task, seed: int, core: int) -> Result:
    folder = variant.folder(name, seed)
    shutil.rmtree(folder, ignore_errors=True)  # An interrupted run could not be timed.
    folder.mkdir(parents=True)
    run = folder / "run"
    path = os.pathsep.join(str(entry) for entry in (variant.code, task.imports) if entry)
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": ""}
    python = ["taskset", "--cpu-list", str(core), sys.executable]
    train = [*python, "-m", "GAIL", "train", *task.flags(), *variant.flags_for(name, seed)]
    train += ["--seed", str(seed), "--out", str(run), "--quiet"]
    seeds = list(range(FIRST_SEED, FIRST_SEED + task.episodes))
    request = {"run": str(run), "env": task.env, "env_kwargs": task.env_kwargs, "seeds": seeds}
    with (folder / "log.txt").open("w") as log:
        process = subprocess.Popen(train, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, train)
        summary = json.loads((run / "summary.json").read_text())
        request["horizon"] = summary.get("horizon")
        play = [*python, str(Path(__file__).with_name("play.py")), json.dumps(request)]
        printed = subprocess.check_output(play, cwd=folder, env=environment, stderr=log)
    returns, best_rewards, to_horizon = np.array(json.loads(printed.splitlines()[-1])).T
    measured = best_rewards if task.measure == "best_reward" else returns
    return {
        "score": float(task.score(measured.mean())),
        "returns": returns.tolist(),
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "returns_to_horizon": to_horizon.tolist(),
        "summary": summary,
    }


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:10]
