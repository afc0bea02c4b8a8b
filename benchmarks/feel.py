"""The feel, styles and skills, on the suite's games: python -m benchmarks.feel DATA."""

import dataclasses
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import tyro

from benchmarks.common import publish, remembered, table
from benchmarks.suite.__main__ import chosen
from benchmarks.suite.runs import Result, Variant, copy_code, run_all
from benchmarks.suite.tasks import FIRST_SEED, SEEDS, Task, suite_tasks
from benchmarks.telling_apart import auc
from GAIL import GAILMem, evaluate, export, load_demos, load_policy
from GAIL.envs.finding import find_env

HUMANLIKE = ("dodger", "racer", "perch", "heist-hunter", "heist-thief")
STYLES = ("heist-hunter", "heist-thief")
SKILLS = (0.25, 0.5, 0.75)
FIGURES = ("median hold, ms", "reversals a second", "reaction time, ms")
ONE_STEP = "holds of one step, %"
EPISODES = 50


@dataclass(frozen=True)
class Flags:
    """Train with the defaults, --humanlike and --styles, and write the tables into the docs."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    seeds: tuple[int, ...] = SEEDS[:2]
    code: str | None = None
    """A git revision to run, instead of the working tree."""


def main(flags: Flags) -> None:
    games = chosen(suite_tasks(flags.data), ("games",))
    sys.path.append(str(games["dodger"].imports))
    default = Variant(copy_code(flags.code))
    humanlike = Variant(default.code, ("--humanlike",))
    plain = run_all(default, games, flags.seeds)
    rows = [[name, *_both(plain[name], ONE_STEP)] for name in games]
    publish("taps", table(["holds of one step, %", "the player", "the policy"], rows))

    some = {name: games[name] for name in HUMANLIKE}
    alike = run_all(humanlike, some, flags.seeds)
    rows, skills = [], []
    for name, task in some.items():
        row = [name, *(_mean(x["score"] for x in own[name].values()) for own in (plain, alike))]
        row += [" / ".join(_both(alike[name], figure)[::-1]) for figure in FIGURES]
        folders = [[x.folder(name, seed) for seed in flags.seeds] for x in (default, humanlike)]
        rows.append([*row, *(_mean(told_apart(x, task) for x in own) for own in folders)])
        shares = np.array([skill_shares(folder, task) for folder in folders[1]])
        skills.append([name, *(", ".join(f"{x:.2f}" for x in own) for own in shares.T)])
    header = ["task", "default's score", "score", *FIGURES, "default's AUC", "AUC"]
    publish("humanlike", table(header, rows))
    publish("skills", table(["task", *(f"skill {x}" for x in SKILLS)], skills))
    publish("styles", styles(default.code, games, flags.seeds))


def told_apart(folder: Path, task: Task) -> float:
    def measure() -> float:
        played: list[GAILMem] = []
        evaluate(folder / "run", episodes=24, seed=FIRST_SEED, on_play=played.append)
        fps = find_env(task.env).make().metadata["render_fps"]
        return auc(load_demos(task.pack), GAILMem.join(played), round(2 * fps))

    return remembered(folder / "auc.json", measure)


def skill_shares(folder: Path, task: Task) -> list[float]:
    """Return the score at each skill, as a share of that at 1."""

    def measure() -> list[float]:
        options = {"episodes": 2 * EPISODES, "seed": FIRST_SEED}
        returns = [evaluate(folder / "run", skill=x, **options).mean_return for x in (*SKILLS, 1)]
        return (task.score(np.array(returns[:-1])) / task.score(returns[-1])).tolist()

    return remembered(folder / "skills.json", measure)


def styles(code: Path, games: dict[str, Task], seeds: tuple[int, ...]) -> str:
    """Play one policy in each style, and switch its export from one to the other at half time."""
    hunter, thief = (games[name] for name in STYLES)
    paths = [str(task.pack.parent) for task in (hunter, thief)]
    variant = Variant(code, ("--styles", "--demos", *paths))
    run_all(variant, {"heist": dataclasses.replace(hunter, pack=None)}, seeds)
    rows = []
    for seed in seeds:
        run = variant.folder("heist", seed) / "run"
        for name in STYLES:
            returns, kills = _rounds(hunter.env, _Styled(run, name))
            score = games[name].score(returns.mean())
            rows.append([seed, name, f"**{score:.2f}**", *(f"{x:.1f}" for x in kills.mean(axis=0))])
        kills = _rounds(hunter.env, _Switching(run))[1].mean(axis=0)
        rows.append([seed, "hunter, then thief, in ONNX Runtime", "", *(f"{x:.1f}" for x in kills)])
    return table(["seed", "style", "score", "kills in the first half", "in the second"], rows)


class _Styled:
    def __init__(self, run: Path, style: str) -> None:
        self._policy = load_policy(run, style=style)
        self.reset = self._policy.reset

    def act(self, observation: Any, half: int) -> Any:
        return self._policy.act(observation)


class _Switching:
    def __init__(self, run: Path) -> None:
        self._decode = load_policy(run).spaces.action.decode
        self._session = onnxruntime.InferenceSession(export(run, run.parent / "styles.onnx"))
        self._inputs = {x.name: x.shape[1] for x in self._session.get_inputs()}

    def reset(self) -> None:
        self._feed = {name: np.zeros((1, width), "f4") for name, width in self._inputs.items()}

    def act(self, observation: Any, half: int) -> Any:
        self._feed |= {"states": observation[None], "style": np.float32([[half]])}
        actions, *memory = self._session.run(None, self._feed)
        self._feed |= dict(zip(["memory_in"], memory, strict=False))
        return self._decode(actions)[0]


def _rounds(name: str, player: _Styled | _Switching) -> tuple[np.ndarray, np.ndarray]:
    """Return each round's return, and its kills in each half."""
    env = find_env(name).make()
    game = env.unwrapped
    returns, kills = np.zeros(EPISODES), np.zeros((EPISODES, 2))
    for i in range(EPISODES):
        observation, _ = env.reset(seed=FIRST_SEED + i)
        player.reset()
        for step in range(game.max_steps):
            half = 2 * step // game.max_steps
            observation, reward, *_ = env.step(player.act(observation, half))
            returns[i] += reward
            kills[i, half] = game.counts["kills"] - half * kills[i, 0]
    return returns, kills


def _both(runs: dict[int, Result], figure: str) -> list[str]:
    """Return the player's figure and the policy's, from the runs' own verdicts."""
    rows = [x for run in runs.values() for x in run["summary"]["feel"] if x["control"] == "all"]
    sides = ([x[side] for x in rows if x["name"] == figure] for side in ("player", "policy"))
    return [f"{np.mean(x):.3g}" if x and None not in x else "none" for x in sides]


def _mean(values: Any) -> str:
    return f"{np.mean(list(values)):.2f}"


if __name__ == "__main__":
    main(tyro.cli(Flags))
