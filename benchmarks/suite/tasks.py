"""The suite's tasks, read from the data folder."""

import dataclasses
import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.common import WORK, remembered

FIRST_SEED = 1_000_000
"""Of the scored episodes. No run trains on it, or chooses by it."""
SEEDS = (41, 42, 43)
"""The published training seeds: all for the games, and the first for the rest. Tune on others."""
EPISODES = 50
ATARI_EPISODES = 10
FEW = {"PushT": 50, "Motion2D": 20, "Door": 3}
"""These are also learned from only their first episodes."""
FAMILIES = ("games", "people", "few episodes", "scarce", "pixels")
"""Those that make the suite's figure. Other tasks run only when they are named."""
QUICK = ("platformer", "dodger", "CartPole", "MountainCar", "Acrobot-v1", "HalfCheetah-v5")
WORKING = ("games", "CartPole", "MountainCar", "Door", "PushT-50", "LunarLander-v3")
WORKING += ("HalfCheetah-v5", "Hopper-v5", "AimPixels")
"""The working set, on which ideas are tried."""


@dataclass(frozen=True)
class Task:
    family: str
    env: str
    pack: Path | None
    expert: float
    random: float
    steps: int | None = None
    """A budget for experiments. The suite lets each run stop by itself."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    measure: str = "return"
    demo_episodes: int | None = None
    subsample: int = 1
    imports: Path | None = None
    """The folder from which its env is imported."""

    @property
    def episodes(self) -> int:
        return ATARI_EPISODES if "Ram-" in self.env else EPISODES

    def score(self, measured: Any) -> Any:
        return (measured - self.random) / (self.expert - self.random)

    def flags(self) -> list[str]:
        """Return what `gail train` needs to find the env and the thinned demonstrations."""
        flags = ["--env", self.env]
        if self.pack:
            flags += ["--demos", str(self.pack)]
        if self.env_kwargs:
            flags += ["--env-kwargs", json.dumps(self.env_kwargs)]
        if self.demo_episodes:
            flags += ["--demo-episodes", str(self.demo_episodes)]
        if self.subsample > 1:
            flags += ["--subsample", str(self.subsample)]
        return flags


def load_tasks(data: Path) -> dict[str, Task]:
    """Return every task that has a pack in the data folder."""
    data = data.resolve()
    tasks = _read(data / "games", "games") | _read(data / "people", "people")
    for name, episodes in FEW.items():
        few = dataclasses.replace(tasks[name], family="few episodes", demo_episodes=episodes)
        tasks[f"{name}-{episodes}"] = few
    tasks |= _read(data / "experts", "scarce") | _read(data / "hard", "scarce")
    tasks["Humanoid-v5"] = dataclasses.replace(tasks["Humanoid-v5"], family="beside")
    return tasks | _read(data / "misreads" / "training", "units", data / "misreads")


def suite_tasks(data: Path) -> dict[str, Task]:
    """Return those, and the one whose demonstrations a script of ours records."""
    return load_tasks(data) | {"AimPixels": scripted_task("GAIL/AimPixels-v0", "pixels", 10)}


def scripted_task(env: str, family: str, episodes: int, subsample: int = 1) -> Task:
    from GAIL import record

    folder = WORK / "demos" / f"{env.replace('/', '-')}-{episodes}"

    def measure() -> list[float]:
        shutil.rmtree(folder, ignore_errors=True)
        record(env, episodes=episodes, out=folder)
        # From the scored seeds, as some starts are much harder than others.
        players = ("scripted", "random")
        played = (record(env, who, episodes=EPISODES, seed=FIRST_SEED) for who in players)
        return [float(memory.episode_returns().mean()) for memory in played]

    expert, random = remembered(folder.with_name(f"{folder.name}.json"), measure)
    return Task(family, env, folder, expert, random, subsample=subsample)


def _read(folder: Path, family: str, imports: Path | None = None) -> dict[str, Task]:
    if not (folder / "tasks.json").is_file():
        raise SystemExit(f"{folder} has no tasks.json. Give the folder of the benchmarks' data.")
    known = {entry.name for entry in dataclasses.fields(Task)} - {"pack"}
    return {
        name: Task(
            family=family,
            pack=folder / entry["pack"],
            imports=imports or folder,
            **{key: entry[key] for key in known & entry.keys()},
        )
        for name, entry in json.loads((folder / "tasks.json").read_text()).items()
    }
