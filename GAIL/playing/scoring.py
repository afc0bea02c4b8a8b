"""Scores a policy."""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from GAIL.config.adapters import Names
from GAIL.data.episodes import Episodes, in_style
from GAIL.data.fitting import with_names
from GAIL.data.memory import GAILMem
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.envs.interface import Env
from GAIL.envs.players import PlayerLike, names_code
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.evaluation import significance
from GAIL.evaluation.feel import plays_of, side_by_side
from GAIL.evaluation.reference import reference_of
from GAIL.evaluation.summaries import EpisodeSummary, summarised
from GAIL.formats.loading import Demos, load_demos
from GAIL.formatting import as_html
from GAIL.playing.experts import find_expert
from GAIL.playing.run_env import env_of_run, folder_of, in_order_of_run
from GAIL.policy.acting import Policy, load_player
from GAIL.policy.foreign import is_onnx
from GAIL.rollouts.collector import Collector, check_episodes
from GAIL.rollouts.evaluating import judge_in
from GAIL.spaces.fitting import check_policy_fits

DEFAULT_SEED = 1_000_000
"""Far from the seeds that recording and training use."""
_ENVS = 10


@dataclass(frozen=True)
class Evaluation:
    """Each episode's figures, in the order of their seeds."""

    returns: list[float]
    lengths: list[int]
    capped: int
    """How many episodes were cut short at `max_steps`."""
    expert_return: float | None = None
    seeds: list[int | None] = field(default_factory=list)
    """None where the env takes no seed for each episode."""
    successes: list[bool] | None = None
    likeness: float | None = None
    outcomes: list[dict[str, Any]] = field(default_factory=list)
    """What the player plays for: each `name`, with the `player`'s, `policy`'s and `random` mean."""
    feel: list[dict[str, Any]] = field(default_factory=list)
    """How the controls move: each `control`'s figures by `name`, for `player` and `policy`."""

    @classmethod
    def pooled(cls, parts: list["Evaluation"]) -> "Evaluation":
        """Return several policies' episodes as one policy's."""

        def joined(name: str) -> Any:
            lists = [getattr(part, name) for part in parts]
            return None if None in lists else [x for values in lists for x in values]

        likenesses: list[Any] = [part.likeness for part in parts]
        return cls(
            joined("returns"),
            joined("lengths"),
            sum(part.capped for part in parts),
            parts[0].expert_return,
            joined("seeds"),
            joined("successes"),
            None if None in likenesses else float(np.mean(likenesses)),
        )

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std_return(self) -> float:
        return float(np.std(self.returns))

    @property
    def interval(self) -> tuple[float, float] | None:
        """Where the mean over all episodes lies, with 95% confidence."""
        return significance.interval(list(self.by_game().values()))

    @property
    def success_rate(self) -> float | None:
        return None if self.successes is None else float(np.mean(self.successes))

    def by_game(self) -> dict[object, float]:
        """Return the mean for each seed. The agents of one game share theirs, and their luck."""
        games: dict[object, list[float]] = defaultdict(list)
        for i, (value, seed) in enumerate(zip_longest(self.returns, self.seeds)):
            games[f"episode {i}" if seed is None else seed].append(value)
        return {game: float(np.mean(values)) for game, values in games.items()}

    def _repr_html_(self) -> str:
        names = [
            "episodes",
            "mean_return",
            "std_return",
            "expert_return",
            "success_rate",
            "likeness",
        ]
        return as_html([names, list(map(self.to_json().get, names))])

    def to_json(self) -> dict[str, Any]:
        return {
            "episodes": len(self.returns),
            "mean_return": self.mean_return,
            "std_return": self.std_return,
            "interval": self.interval,
            "success_rate": self.success_rate,
            "mean_length": float(np.mean(self.lengths)),
            **vars(self),
        }


def evaluate(
    run: PlayerLike,
    env: EnvLike | None = None,
    *,
    episodes: int = 20,
    seed: int = DEFAULT_SEED,
    deterministic: bool | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    env_kwargs: dict[str, Any] | None = None,
    success_above: float | None = None,
    demos: Demos | None = None,
    on_play: Callable[[GAILMem], object] | None = None,
    style: str | None = None,
    skill: float = 1.0,
    **adapters: Names,
) -> Evaluation:
    """Play from `seed`, `seed + 1` and so on, by default in the run's own env.

    Args:
        run: a run folder, an .onnx file, a policy, or a function from an observation to an action.
        deterministic: True for greedy play, or False for sampled. By default, as the run chose.
        success_above: count an episode with a greater return as a success, whatever the env says.
        demos: what to measure likeness to. By default, the run's own.
        on_play: called with each few episodes' rows.
        style, skill: as in `load_policy`.
    """
    check_episodes(episodes, seed, max_steps)
    player = player_of(run, deterministic, seed, style, skill)
    source = env_of_run(run, env, env_kwargs, adapters)
    # A function may remember things, and would mix up the copies.
    copies = min(episodes, _ENVS) if isinstance(player, Policy) or is_onnx(player) else 1
    opened = source.open(copies, seed=seed, max_steps=max_steps, repeatable=True)
    opened_limit = opened.step_limit
    folder = folder_of(run)
    summaries: list[EpisodeSummary] = []
    with Collector(opened, seed=seed) as collector:
        if isinstance(player, Policy):
            check_policy_fits(player.spaces, opened.spaces, run, source)
        collector.actor = find_expert(player, source, opened, seed)[0]
        collector.record = source.record(opened.spaces, "policy")
        own = folder and demos is None and any(folder.demos.glob("*.npz"))
        shown = _fitted(folder.demos if folder and own else demos, run, opened, source)
        # The run's own judge holds for its own demonstrations and env.
        as_trained = own and env is None and not env_kwargs and not any(adapters.values())
        judges = folder.read_judges() if folder and as_trained else None
        number = (
            player.data.style_number(player.style)
            if isinstance(player, Policy) and player.style
            else 0
        )
        shown = in_style(shown, number) if shown and own else shown
        judge = judges[number] if judges else None
        if shown and not judge:
            judge = judge_in(opened, shown, seed)
        for rows in collector.batches(episodes=episodes, size=_ENVS):
            if judge:
                thresholds = judge.outcomes.thresholds
                summaries += summarised(rows, opened.spaces, thresholds=thresholds, with_play=True)
            if on_play:
                on_play(rows)
    judge = judge if judge and judge.is_defined else None
    named = with_names(opened.spaces, shown.record) if shown else opened.spaces
    feel = []
    if shown and shown.actions.size:
        plays = [episode.play for episode in summaries if episode.play]
        feel = side_by_side(plays_of(shown), plays, named, opened.fps)
    played = collector.episodes
    returns = [episode.total_reward for episode in played]
    stated = folder.read_summary().get("expert_return") if folder else None
    successes = None
    if success_above is not None:
        successes = [value > success_above for value in returns]
    elif any(flag is not None for flag in collector.successes):
        successes = list(map(bool, collector.successes))
    return Evaluation(
        returns,
        [episode.length for episode in played],
        sum(episode.timed_out and episode.length == max_steps for episode in played),
        reference_of(shown, opened_limit).mean_return if shown else stated,
        [episode.seed for episode in played],
        successes,
        float(np.clip(judge.of(summaries).mean, 0, 1)) if judge else None,
        judge.table(named, summaries) if judge else [],
        feel,
    )


def player_of(
    run: PlayerLike,
    deterministic: bool | None,
    seed: int,
    style: str | None = None,
    skill: float = 1.0,
) -> PlayerLike:
    """Give a policy of ours a fresh memory, and the seed for its noise."""
    if isinstance(run, Policy):
        policy = Policy(
            run.data, run.deterministic if deterministic is None else deterministic, seed
        )
        policy.style, policy.skill = style or run.style, run.skill if skill == 1 else skill
        return policy
    if isinstance(run, str | os.PathLike):
        other = run in ("random", "scripted") or is_onnx(run) or names_code(str(run))
        if os.path.isdir(run) or not other:
            return load_player(run, deterministic, seed, style=style, skill=skill)
    if style or skill != 1:
        raise InputError("Only a run's policy has styles and skills. Give the run's folder.")
    return run


def _fitted(demos: Demos | None, run: object, env: Env, source: EnvSource) -> Episodes | None:
    if demos is None:
        return None
    memory = demos if isinstance(demos, GAILMem) else load_demos(demos)
    return source.fitted(in_order_of_run(memory, run), env, "The demonstrations")
