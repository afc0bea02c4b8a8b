"""A project's folder can be moved, or given to someone else."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from GAIL import load_demos
from GAIL.config.paths import found_paths, stored_paths

GAME = "import gymnasium\ndef make():\n    return gymnasium.make('CartPole-v1')\n"
RECORD = (
    "record",
    "--env",
    "game.py:make",
    "--expert",
    "random",
    "--episodes",
    1,
    "--out",
    "demos",
)


def test_a_copy_takes_new_recordings_and_runs_only_code_that_the_user_names(gail, monkeypatch):
    Path("first").mkdir()
    Path("first/game.py").write_text(GAME)
    monkeypatch.chdir("first")
    assert gail(*RECORD)[0] == 0
    flags = ["--env", "game.py:make", "--algo", "bc", "--steps", 64, "--eval-every", 0]
    assert gail("train", "--demos", "demos", "--out", "runs/a", *flags)[0] == 0
    records = [str(np.load(pack)["record"]) for pack in Path().rglob("pack-*.npz")]
    texts = [Path("runs/a", name).read_text() for name in ("config.toml", "summary.json")]
    assert not any(str(Path.cwd()) in text for text in records + texts)

    monkeypatch.chdir(shutil.copytree(".", "../second"))
    assert gail(*RECORD)[0] == 0
    demos = load_demos("demos")
    assert (len(demos.episode_lengths()), demos.record.env) == (2, f"{Path.cwd()}/game.py:make")
    assert "second/game.py:make, which means running that code" in gail("evaluate", "runs/a")[2]
    assert gail("train", "--out", "runs/a", "--resume", "--demos", "demos", *flags)[0] == 0
    shutil.move("runs/a", "runs/old/2026/a")
    assert gail("evaluate", "runs/old/2026/a", "--episodes", 1)[0] == 0


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("{}/game.py:make", "../game.py:make"),
        ("{}/a=b/wrap.py:Skip(path='/x.py:y')", "../a=b/wrap.py:Skip(path='/x.py:y')"),
        ("unity:{}/out/Build.x86_64", "unity:./Build.x86_64"),
        ("player_*={}/runs/a", "player_*=../runs/a"),
        *((x, x) for x in ("unity:editor", "ALE/Pong-v5", "ale_py:ALE/Pong-v5", "a=random")),
    ],
)
def test_only_paths_are_stored_differently(name, stored):
    settings = {"env": name.format(Path.cwd()), "adapters": {"others": [name.format(Path.cwd())]}}
    written = stored_paths(settings, Path("out"))
    assert written == {"env": stored, "adapters": {"others": [stored]}}
    assert found_paths(written, Path("out")) == settings


def test_the_runs_that_play_unitys_other_behaviors_move_too(tmp_path):
    def settings(home):
        others = {"Goalie": str(tmp_path / home / "runs/goalie")}
        return {"env": "unity:editor", "env_kwargs": {"others": others, "name": "/left alone"}}

    stored = stored_paths(settings("first"), tmp_path / "first/runs/striker")
    assert found_paths(stored, tmp_path / "second/runs/striker") == settings("second")
