"""An episode, cut down to what the measures need, so that a worker can send it."""

import math
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix
from GAIL.data.episodes import Episodes, styles_of
from GAIL.data.record import End
from GAIL.evaluation.events import Jumps
from GAIL.evaluation.feel import Play, plays_of
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

ROWS = 32
SIDE = 12
"""Images are averaged down to about this many pixels a side."""


class EpisodeSummary(NamedTuple):
    length: int
    terminated: bool
    rewards: Array
    values: Array
    """[row, value]: some evenly spaced observations, and then the last."""
    jumps: Jumps | None = None
    overruled: bool = False
    """An action mask changed one of the policy's choices."""
    style: int = 0
    play: Play | None = None


def summarised(
    episodes: Episodes,
    spaces: Spaces,
    rows: int = ROWS,
    kept: Array | None = None,
    thresholds: Array | None = None,
    with_play: bool = False,
) -> list[EpisodeSummary]:
    """Keep up to `rows` rows of each episode, from among those `kept`, and any jumps."""
    observations = episodes.observations()
    overruled = episodes.columns().get("overruled", np.zeros(len(episodes), bool))
    slices = episodes.episode_slices()
    jumps = [None] * len(slices) if thresholds is None else jumps_in(episodes, spaces, thresholds)
    plays = plays_of(episodes) if with_play else [None] * len(slices)
    styles = styles_of(episodes).tolist()
    played = []
    for at, end, jumped, play in zip(slices, episodes.endings()["ends"], jumps, plays, strict=True):
        own = np.arange(at.start, at.stop)
        if kept is not None:
            own = kept[slice(*kept.searchsorted([at.start, at.stop]))]
        count = min(rows, len(own))
        # Even steps would keep in phase with a gait. The golden ratio keeps in phase with nothing.
        places = (np.arange(count) + np.arange(1, count + 1) * 0.618034 % 1) * len(own) / count
        chosen = take(observations, np.append(own[places.astype(int)], at.stop - 1))
        rewards = episodes.rewards[at].copy()
        values = feature_values(chosen, spaces)
        masked = bool(overruled[at].any())
        ended = end == End.TERMINATED
        played.append(
            EpisodeSummary(
                len(rewards), ended, rewards, values, jumped, masked, styles[at.start], play
            )
        )
    return played


def jumps_in(episodes: Episodes, spaces: Spaces, thresholds: Array) -> list[Jumps]:
    before, after = steps_of(episodes, spaces)
    return [Jumps.of(before[at], after[at], thresholds) for at in episodes.episode_slices()]


def steps_of(episodes: Episodes, spaces: Spaces) -> tuple[Array, Array]:
    """Return the `watched_values` before each step, and after it where that is known."""
    before = watched_values(episodes.observations(), spaces)
    after = np.roll(before, -1, axis=0)
    endings = episodes.endings()
    finals = watched_values(under_prefix("final_", endings), spaces)
    after[episodes.dones] = np.where(
        endings["final_known"][:, None], finals, before[episodes.dones]
    )
    return before, after


def watched_values(observations: Columns, spaces: Spaces) -> Array:
    """Return the columns of `states`, and then the images' pixels."""
    vectors = [observations["states"]] if spaces.observation.size else []
    return np.hstack([*vectors, *_pixels(observations, spaces)], dtype=np.float32)


def feature_values(observations: Columns, spaces: Spaces) -> Array:
    """Return the numbers, then the categories as one-hots, and then the images' pixels."""
    numeric, columns, categories = spaces.observation.feature_plan()
    parts = []
    if spaces.observation.size:
        states = observations["states"]
        parts += [states[:, numeric], states[:, columns] == categories]
    return np.hstack([*parts, *_pixels(observations, spaces)], dtype=np.float32)


def _pixels(observations: Columns, spaces: Spaces) -> list[Array]:
    layouts = Encoding(image_size=SIDE).images(spaces).items()
    return [x.shrink(observations[name]).reshape(-1, math.prod(x.shape)) for name, x in layouts]
