"""Keeps an evaluation's worst episodes, and films them."""

from pathlib import Path

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED
from GAIL.envs.source import EnvSource
from GAIL.files import unused_name
from GAIL.playing.action_replay import ActionReplay
from GAIL.reports.film import Film
from GAIL.reports.video import write_video


class Worst:
    """The stored actions are run again, so a clip shows the very episode that was scored."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._episodes = GAILMem()

    def add(self, played: GAILMem) -> None:
        both = GAILMem.join([self._episodes, played])
        order = np.argsort(both.episode_returns(), kind="stable")
        self._episodes = both.select_episodes(order[: self._count])

    def film(self, source: EnvSource, folder: Path) -> list[tuple[Path, float]]:
        """Write a clip of each, the worst first. Return them with their returns."""
        seeds = self._episodes.endings()["seeds"]
        rerun = (
            ActionReplay(self._episodes, source, "The play") if (seeds != NO_SEED).any() else None
        )
        film = Film(self._episodes, rerun)
        written = []
        for i, (seed, total) in enumerate(
            zip(seeds, self._episodes.episode_returns(), strict=True)
        ):
            name = f"worst-{i + 1}" + ("" if seed == NO_SEED else f"-seed-{seed}")
            path = unused_name(folder / f"{name}.mp4")
            clip = film.clip(i)
            write_video(path, clip.frames, clip.fps)
            written.append((path, float(total)))
        return written
