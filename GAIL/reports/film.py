"""Finds the best honest pictures of a dataset's episodes, or of a policy's play."""

from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.data.memory import GAILMem
from GAIL.envs.players import PlayerLike
from GAIL.envs.source import EnvSource
from GAIL.errors import GailError
from GAIL.playing.action_replay import ActionReplay
from GAIL.playing.experts import find_expert
from GAIL.policy.acting import Policy
from GAIL.rollouts.collector import Collector
from GAIL.spaces.agents import Decisions
from GAIL.spaces.observations import channels_first, is_image
from GAIL.terminal import logger

log = logger(__name__)


class Clip(NamedTuple):
    frames: Iterator[Array]
    fps: float
    origin: str
    """Where the pictures come from."""


class Film:
    """Shows a re-run only where it matches the recording, and else stored images, or plots."""

    def __init__(self, memory: GAILMem, rerun: ActionReplay | None) -> None:
        self.memory = memory
        self._rerun = rerun
        self.slices = memory.episode_slices()

    def clip(self, episode: int) -> Clip:
        rows = self.slices[episode]
        fps = self._rerun.fps if self._rerun else 30
        if frames := self._rerun_frames(episode):
            return Clip(frames, fps, "verified re-run")
        observations = self.memory.observations()
        if observed_picture(observations, rows.start) is not None:
            pictures = (observed_picture(observations, row) for row in range(rows.start, rows.stop))
            return Clip((p for p in pictures if p is not None), fps, "stored images")
        from GAIL.reports.plots import plotted_frames

        return Clip(
            plotted_frames(self.memory.states[rows], self.memory.actions[rows]), fps, "plots"
        )

    def _rerun_frames(self, episode: int) -> Iterator[Array] | None:
        seeds = self.memory.endings()["seeds"]
        if not self._rerun or episode >= len(seeds) or seeds[episode] < 0:
            return None
        try:
            if difference := self._rerun.first_difference(episode):
                log.warning(
                    "The re-run differs at %s. Showing the stored data instead.", difference
                )
                return None
            frames = self._rerun.frames(episode)
            return _led_by(next(frames), frames)
        except GailError as error:
            log.warning("%s Showing the stored data instead.", error)
            return None


def _led_by(first: Array, rest: Iterator[Array]) -> Iterator[Array]:
    yield first
    yield from rest


def policy_clip(player: PlayerLike, source: EnvSource, seeds: range, max_steps: int) -> Clip:
    """Film the policy as it plays one episode for each seed."""
    company = Policy(player.data) if isinstance(player, Policy) else None
    game = source.open(seed=seeds.start, max_steps=max_steps, watched=True, company=company)
    policy = find_expert(player, source, game, seeds.start)[0]
    taken: list[Array | None] = []

    class Filming:
        reset = policy.reset

        def decide(self, decisions: Decisions) -> Columns:
            frame = game.render()
            taken.append(observed_picture(decisions.observations, 0) if frame is None else frame)
            return policy.decide(decisions)

    def frames() -> Iterator[Array]:
        with closing(game):
            collector = Collector(game, Filming(), seed=seeds.start)
            ended = 0
            unseen = []
            while ended < len(seeds):
                row = collector.collect(steps=1)
                if (frame := taken.pop(0)) is None:
                    unseen.append(row)
                else:
                    yield frame
                ended += len(collector.episodes)
                if collector.episodes and unseen:  # The env has no picture, so plot the episode.
                    from GAIL.reports.plots import plotted_frames

                    played = GAILMem.join(unseen)
                    unseen = []
                    yield from plotted_frames(played.states, played.actions)

    return Clip(frames(), game.fps, "the policy")


def observed_picture(observations: Columns, row: int) -> Array | None:
    """Return a row's images side by side, in colour and enlarged, or None if it has none."""
    images = [_rgb(c[row]) for c in observations.values() if is_image(c.shape[1:], c.dtype)]
    if not images:
        return None
    height = max(len(image) for image in images)
    picture = np.hstack([np.pad(i, ((0, height - len(i)), (0, 0), (0, 0))) for i in images])
    zoom = max(1, 384 // max(picture.shape))
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)


def _rgb(image: Array) -> Array:
    image = image[..., None] if image.ndim == 2 else image
    if channels_first(image.shape):
        image = image.transpose(1, 2, 0)
    # In a stack of frames, the last is the newest.
    return image[..., -3:] if image.shape[2] % 3 == 0 else image[..., -1:].repeat(3, axis=2)
