from pathlib import Path

import pytest

from GAIL import GailError, load_demos, record, replay
from tests.conftest import ROOT


@pytest.mark.parametrize(
    ("env", "least"),
    [
        ("CartPole-v1", 500),
        ("MountainCar-v0", -120),
        ("Acrobot-v1", -100),
        ("Pendulum-v1", -250),
        ("LunarLander-v3", 200),
        ("LunarLanderContinuous-v3", 200),
        ("GAIL/Aim-v0", 40),
        ("GAIL/AimPixels-v0", 40),
    ],
)
def test_scripted_experts_play_well_and_replay_exactly(env, least):
    assert record(env, episodes=5, out="demos").episode_returns().mean() >= least
    assert len(replay("demos", verify=True)) == 5


def test_an_env_that_needs_a_new_object_replays_too():
    record("BipedalWalker-v3", "random", episodes=3, max_steps=60, out="demos")
    assert len(replay("demos", verify=True)) == 3


def test_recording_again_adds_fresh_seeds_but_not_another_env():
    for _ in range(2):
        record("CartPole-v1", "tests.toys:always_left", episodes=2, out="demos")
    memory = load_demos("demos")
    assert memory.endings()["seeds"].tolist() == [0, 1, 2, 3]
    assert (memory.actions.max(), memory.actorProbs.min()) == (0, 1)
    with pytest.raises(GailError, match="already holds episodes of CartPole-v1"):
        record("Acrobot-v1", out="demos")


def test_an_env_and_an_expert_from_a_file(gail):
    Path("mine.py").write_text(
        "import gymnasium\n"
        "def make(n): return gymnasium.make('CartPole-v1', max_episode_steps=n)\n"
        "def play(observation): return 1\n"
    )
    flags = ["--env", "mine.py:make", "--env-kwargs", '{"n": 3}', "--expert", "mine.py:play"]
    assert gail("record", *flags, "--episodes", 2, "--out", "demos")[0] == 0
    assert load_demos("demos").actions.tolist() == [[1]] * 6
    assert "means running that code" in gail("replay", "demos", "--verify")[2]
    assert gail("replay", "demos", "--verify", "--env", "mine.py:make")[0] == 0


def test_the_shipped_packs_load_and_name_their_envs():
    folders = [folder for folder in (ROOT / "expert_data").iterdir() if folder.is_dir()]
    assert len(folders) >= 6
    for folder in folders:
        assert load_demos(folder).record.env.endswith(folder.name)
