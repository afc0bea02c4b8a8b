"""An episode, cut down to what the measures need, so that a worker can send it."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, take
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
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
    last: Columns
    """The last row's observation, as a batch of one."""
    overruled: bool = False
    """An action mask changed one of the policy's choices."""


def summarised(
    episodes: Episodes, spaces: Spaces, rows: int = ROWS, kept: Array | None = None
) -> list[EpisodeSummary]:
    """Keep up to `rows` rows of each episode, from among those `kept`."""
    observations = episodes.observations()
    overruled = episodes.columns().get("overruled", np.zeros(len(episodes), bool))
    played = []
    for at, end in zip(episodes.episode_slices(), episodes.endings()["ends"], strict=True):
        own = np.arange(at.start, at.stop)
        if kept is not None:
            own = kept[slice(*kept.searchsorted([at.start, at.stop]))]
        count = min(rows, len(own))
        # Even steps would keep in phase with a gait. The golden ratio keeps in phase with nothing.
        places = (np.arange(count) + np.arange(1, count + 1) * 0.618034 % 1) * len(own) / count
        chosen = take(observations, np.append(own[places.astype(int)], at.stop - 1))
        last = take(chosen, np.array([-1]))
        rewards = episodes.rewards[at].copy()
        values = feature_values(chosen, spaces)
        masked = bool(overruled[at].any())
        ended = end == End.TERMINATED
        played.append(EpisodeSummary(len(rewards), ended, rewards, values, last, masked))
    return played


def feature_values(observations: Columns, spaces: Spaces) -> Array:
    """Return the numbers, then the categories as one-hots, and then the images' pixels."""
    numeric, columns, categories = spaces.observation.feature_plan()
    parts = []
    if spaces.observation.size:
        states = observations["states"]
        parts += [states[:, numeric], states[:, columns] == categories]
    for name, layout in Encoding(image_size=SIDE).images(spaces).items():
        parts.append(layout.shrink(observations[name]).reshape(len(observations[name]), -1))
    return np.hstack(parts, dtype=np.float32)
