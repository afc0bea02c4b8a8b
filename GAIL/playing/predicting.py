"""Scores a policy with no env, on recordings that it has not seen."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from GAIL.arrays import Array, take
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes
from GAIL.data.fitting import fit
from GAIL.errors import InputError
from GAIL.evaluation.prediction import Fit, baselines, fit_of
from GAIL.files import PathLike
from GAIL.formats.loading import Demos, load_demos, load_with_formats
from GAIL.playing.run_env import folder_of, in_order_of_run
from GAIL.policy.acting import Policy, load_player
from GAIL.policy.timing import Timing
from GAIL.spaces.agents import Decisions


@dataclass(frozen=True)
class Prediction:
    """Each fit has the share of `choices` that are right, and of `values`' variance explained."""

    rows: int
    policy: Fit
    usual_action: Fit
    last_action: Fit
    """Repeating it. That is hard to beat where keys are held, and yet it could not play."""
    seen_episodes: int
    """How many were left out, as the run learned from them."""

    def to_json(self) -> dict[str, Any]:
        return {k: x._asdict() if isinstance(x, Fit) else x for k, x in vars(self).items()}


def evaluate_offline(run: PathLike, demos: Demos, style: str | None = None) -> Prediction:
    """Say how well a run's policy predicts the actions in recordings that it did not learn from."""
    data = load_player(run, style=style).data
    shown = in_order_of_run(load_with_formats(demos)[0], run)
    shown = fit(shown, data.spaces, None, "The recording", f"the policy in {run}")
    if not shown.actions.size:
        raise InputError("These recordings have no actions to predict. Give some that have.")
    folder = folder_of(run)
    known = _marks(load_demos(folder.demos)) if folder and folder.demos.is_dir() else []
    learned = set(known)
    marks = _marks(shown)
    if not (unseen := [i for i, mark in enumerate(marks) if mark not in learned]):
        raise InputError(f"{run} learned from all of these episodes. Give some that it did not.")
    hands = data.timing.hands
    held_out = Demonstrations.of(shown.select_episodes(unseen), pauses="drop")
    held_out = held_out.anticipating(hands.delay if hands else 0)
    policy = Policy(dataclasses.replace(data, timing=Timing()), deterministic=True)
    policy.style = style
    spec, scaling = data.spaces.action, data.scaling
    origin = np.append(spec.starts, scaling.action_centre)
    unit = np.append(np.ones(len(spec.starts)), scaling.action_scale)
    meant, actual = (
        (x - origin) / unit for x in (_meant(policy, held_out.episodes), held_out.episodes.actions)
    )
    others = baselines(held_out, actual, held_out.kept, len(spec.branches))
    ours = fit_of(meant, actual, len(spec.branches))
    return Prediction(len(actual), ours, others[0], others[1], len(marks) - len(unseen))


def _marks(episodes: Episodes) -> list[int]:
    columns = (episodes.states, episodes.actions)
    return [
        hash(b"".join(np.sort(x[at], axis=None).astype(np.float32).tobytes() for x in columns))
        for at in episodes.episode_slices()
    ]


def _meant(policy: Policy, episodes: Episodes) -> Array:
    """Go through all episodes side by side, so that a memory sees each in order."""
    lengths = episodes.episode_lengths()
    firsts = np.cumsum(lengths) - lengths
    observations, masks = episodes.observations(), episodes.columns().get("action_masks")
    meant = np.zeros_like(episodes.actions)
    for step in range(lengths.max()):
        going = np.flatnonzero(lengths > step)
        rows = firsts[going] + step
        allowed = None if masks is None else masks[rows]
        decisions = Decisions(going.tolist(), take(observations, rows), [], allowed)
        meant[rows] = policy.decide(decisions)["actions"]
    return meant
