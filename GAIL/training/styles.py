"""Several paths of demonstrations, as styles or as one player's."""

import itertools
from collections.abc import Sequence
from os.path import abspath
from pathlib import Path

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.episodes import Episodes, corrected_rows, styles_of
from GAIL.errors import InputError
from GAIL.evaluation.significance import Estimate, welch_test
from GAIL.policy.file import PolicyData

MOST_STYLES = 16
_APART = 2.5
"""In standard deviations among one path's episodes."""
_MOST_COLUMNS = 64


def style_names(
    config: Config, episodes: Episodes | None, start: PolicyData | None
) -> tuple[str, ...]:
    """Each path is named after its folder or file."""
    names = tuple(x.name if x.is_dir() else x.stem for x in map(Path, map(abspath, config.demos)))
    count = len(np.unique(styles_of(episodes))) if episodes else 0
    played_whole = np.unique(styles_of(episodes)[~corrected_rows(episodes)]) if episodes else ()
    if 0 < len(played_whole) < count:
        raise InputError(
            "One of --demos has only corrections, which make no style. Put their packs into the "
            "folder of the style that they correct."
        )
    if start:
        theirs = start.encoding.styles
        if (config.styles or theirs) and (count != len(theirs) or (names[1:] and names != theirs)):
            has = f"the styles {', '.join(theirs)}" if theirs else "no styles"
            raise InputError(
                f"{config.init_from} has {has}, and a run that starts from it keeps that. Give "
                "--demos to match, in that order, or leave --init-from out."
            )
        return theirs
    if config.styles and not (2 <= count == len(set(names)) == len(names) <= MOST_STYLES):
        raise InputError(
            f"--styles learns each path in --demos as a style. Give 2 to {MOST_STYLES} folders or "
            "files, with different names and episodes, as in --demos thief hunter."
        )
    return names if config.styles else ()


def as_one_style(episodes: Episodes, paths: Sequence[str]) -> tuple[Episodes, list[str]]:
    """Drop the column `style`, and warn if two paths were plainly played in different ways."""
    rows, endings, record = episodes.parts()
    if rows.pop("style", None) is None:
        return episodes, []
    own = ~corrected_rows(episodes)[episodes.dones]
    styles = styles_of(episodes)[episodes.dones]
    parts = (rows[name].reshape(len(episodes), -1) for name in ("actions", "states"))
    values = np.hstack([part[:, :_MOST_COLUMNS] for part in parts], dtype=float)
    sizes = np.abs(values - values.mean(axis=0))
    figures = np.array(
        [[*values[at].mean(0), *sizes[at].mean(0)] for at in episodes.episode_slices()]
    )
    groups = {path: figures[own & (styles == i)] for i, path in enumerate(paths[:MOST_STYLES])}
    warnings = (
        f"{a} and {b} were played in different ways, and a blend may be like neither. To learn "
        "each as a style, add --styles."
        for a, b in itertools.combinations(groups, 2)
        if _differ(groups[a], groups[b])
    )
    return Episodes(rows, endings, record), list(itertools.islice(warnings, 1))


def _differ(ours: Array, theirs: Array) -> bool:
    if min(len(ours), len(theirs)) < 3:
        return False
    spread = np.sqrt((ours.var(axis=0, ddof=1) + theirs.var(axis=0, ddof=1)) / 2)
    apart = np.flatnonzero(np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) > _APART * spread + 1e-6)
    chances = (welch_test(Estimate.of(ours[:, i]), Estimate.of(theirs[:, i])) for i in apart)
    return any(chance * ours.shape[1] < 0.01 for chance in chances)
