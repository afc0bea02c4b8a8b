"""Corrections against as many rows of fresh episodes: python -m benchmarks.corrections."""

import tempfile
from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.common import WORK, publish, remembered, table
from GAIL import Collector, GAILMem, evaluate, load_policy, record, train
from GAIL.data.record import End
from GAIL.envs import aim_game
from GAIL.playing.experts import lunar_lander
from GAIL.spaces import Spaces

EPISODES = 100
CLONED = 100_000
AGREED = 2
"""The corrector hands back once the policy would have done as it did for this many steps."""
APART = 0.3
"""Continuous actions that differ by more are a disagreement."""


@dataclass(frozen=True)
class Flags:
    """Clone a few episodes, add more rows in two ways, and clone on. A second call goes on."""

    seeds: int = 3
    work: Path = WORK / "corrections"
    """Where results are kept. Delete it to measure anew."""


def door_key() -> Any:
    from minigrid.wrappers import ImgObsWrapper

    return ImgObsWrapper(gymnasium.make("MiniGrid-DoorKey-6x6-v0", max_steps=100))


def key_planner(observation: Any, env: Any) -> int:
    """Face the key, the door or the goal by the shortest way, and use it."""
    game = env.unwrapped
    cells = {(x, y): game.grid.get(x, y) for x in range(game.width) for y in range(game.height)}
    shut = any(cell and cell.type == "door" and not cell.is_open for cell in cells.values())
    locked = any(cell and cell.type == "door" and cell.is_locked for cell in cells.values())
    wanted, use = (
        ("key", 3) if locked and not game.carrying else ("door", 5) if shut else ("goal", 2)
    )
    start = (*map(int, game.agent_pos), int(game.agent_dir))
    queue, seen = deque([(start, None)]), {start}
    while queue:
        (x, y, way), first = queue.popleft()
        ahead = x + (1, 0, -1, 0)[way], y + (0, 1, 0, -1)[way]
        if cells[ahead] and cells[ahead].type == wanted:
            return use if first is None else first
        moves = {0: (x, y, (way - 1) % 4), 1: (x, y, (way + 1) % 4)}
        if not cells[ahead] or cells[ahead].can_overlap():
            moves = {2: (*ahead, way)} | moves
        for action, state in moves.items():
            if state not in seen:
                seen.add(state)
                queue.append((state, action if first is None else first))
    return 3


TASKS = {
    "DoorKey": (door_key, key_planner, 10),
    "LunarLander-v3": (lambda: gymnasium.make("LunarLander-v3"), lambda x, env: lunar_lander(x), 1),
    "GAIL/Aim-v0": (lambda: gymnasium.make("GAIL/Aim-v0"), lambda x, env: aim_game.expert(x), 1),
}
"""The env, its scripted expert, and the episodes to begin with."""


def corrections(make: Any, expert: Any, run: Any, rows: int, seed: int) -> GAILMem:
    """Watch as a person would: take over where the policy goes wrong, and soon hand back."""
    env, policy, kept = make(), load_policy(run), GAILMem()
    spaces = Spaces.of(env.observation_space, env.action_space)
    while len(kept) < rows:
        observation, over, left = env.reset(seed=(seed := seed + 1))[0], False, 0
        policy.reset()
        while not over and len(kept) < rows:
            action = policy.act(observation)
            advice = spaces.action.encode(expert(observation, env))
            wrong = np.abs(spaces.action.encode(action) - advice).max() > APART
            in_control = wrong or left > 0
            left = AGREED if wrong else left - 1
            state = spaces.observation.encode(observation)["states"][0]
            action = spaces.action.decode(advice[None])[0] if in_control else action
            observation, reward, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
            if in_control:
                kept.saveMems(
                    state, None, advice, reward, over or not left or len(kept) == rows - 1
                )
    pack = kept
    pack.endings()["ends"][:] = End.CUT
    pack = pack.with_rows({"corrections": np.ones((rows, 1), bool)})
    return GAILMem.of(pack)


def fresh(make: Any, expert: Any, rows: int, seed: int) -> GAILMem:
    with Collector(make, expert, seed=seed) as collector:
        return collector.collect(steps=rows)


def measure(name: str, seed: int) -> dict[str, float]:
    make, expert, episodes = TASKS[name]
    best, worst = (evaluate(who, make, episodes=EPISODES).mean_return for who in (expert, "random"))
    demos = record(make, expert, episodes=episodes, seed=1000 * seed)
    options = {"env": make, "algo": "bc", "steps": CLONED, "seed": seed, "quiet": True}
    with tempfile.TemporaryDirectory() as folder:
        runs = {"before": train(demos=demos, out=Path(folder, "before"), **options)}
        more = {
            "fresh": fresh(make, expert, len(demos), 1000 * seed + 100),
            "corrections": corrections(make, expert, runs["before"], len(demos), 1000 * seed + 100),
        }
        for way, rows in more.items():
            both = GAILMem.join([demos, rows])
            runs[way] = train(
                demos=both, init_from=runs["before"], out=Path(folder, way), **options
            )
        returns = {k: evaluate(run, make, episodes=EPISODES).mean_return for k, run in runs.items()}
    result = {way: (value - worst) / (best - worst) for way, value in returns.items()}
    print(name, seed, result, flush=True)
    return result | {"rows": len(demos)}


def main(flags: Flags) -> None:
    rows = []
    for name in TASKS:
        results = [
            remembered(flags.work / f"{Path(name).name}-{seed}.json", partial(measure, name, seed))
            for seed in range(flags.seeds)
        ]
        row: list[object] = [name, round(np.mean([result["rows"] for result in results]))]
        for way in ("before", "fresh", "corrections"):
            scores = [result[way] for result in results]
            row.append(f"**{np.mean(scores):.2f}** ({', '.join(f'{x:.2f}' for x in scores)})")
        rows.append(row)
    publish("corrections", table(["task", "rows", "before", "fresh episodes", "corrections"], rows))


if __name__ == "__main__":
    main(tyro.cli(Flags))
