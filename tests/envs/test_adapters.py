"""`--wrapper`, `--ignore`, text in observations, and `module:Id`."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import GailError, evaluate, load_demos, load_policy, record, replay, train
from GAIL.envs.finding import find_env
from tests.envs.games import Secretive, told

GAMES = "tests.envs.games"
QUICK = {"algo": "bc", "steps": 8_000, "quiet": True}


def test_minigrid_with_its_mission_goes_from_record_to_evaluate(gail, caplog):
    env = ["--env", "minigrid:MiniGrid-Empty-6x6-v0"]
    expert = ["--expert", f"{GAMES}:to_the_corner", "--episodes", 2, "--out", "demos"]
    assert gail("record", *env, *expert)[0] == 0
    assert "'mission' is text, and is left out" in caplog.text
    assert gail("train", *env, "--demos", "demos", "--steps", 4096, "--out", "run")[0] == 0
    assert evaluate("run", episodes=2).mean_return > 0.9
    assert gail("replay", "demos", *env, "--verify")[0] == 0


@pytest.mark.parametrize("when", ["recording", "training"])
def test_an_ignored_key_reaches_the_expert_and_not_the_policy(when):
    ignore = {"ignore": "answer"}
    record(
        f"{GAMES}:Secretive",
        told,
        episodes=2,
        out="demos",
        **(ignore if when == "recording" else {}),
    )
    run = train(
        env=f"{GAMES}:Secretive", demos="demos", **QUICK | (ignore if when == "training" else {})
    )
    kept = load_demos(run.path / "demos")
    np.testing.assert_array_equal(kept.states, load_demos("demos").states[:, -4:])
    np.testing.assert_array_equal(
        kept.endings()["final_states"], load_demos("demos").endings()["final_states"][:, -4:]
    )
    assert evaluate(run, episodes=2).mean_return > 200
    seen = Secretive().reset(seed=0)[0]
    assert load_policy(run).act(seen) == load_policy(run).act({"pole": seen["pole"]})


def test_a_key_that_is_not_there_is_named():
    with pytest.raises(GailError, match="Did you mean 'answer'"):
        record(Secretive, told, ignore="answers")
    with pytest.raises(GailError, match="nothing is left"):
        record(Secretive, told, ignore=["answer", "pole"])
    with pytest.raises(GailError, match="keys of a Dict"):
        record("CartPole-v1", ignore="pole")


def test_wrappers_apply_in_order_and_are_stored(gail):
    flags = ["--wrapper", "FlattenObservation", "--wrapper", "TimeAwareObservation"]
    assert gail("record", "--expert", "random", "--episodes", 2, "--out", "demos", *flags)[0] == 0
    assert load_demos("demos").states[:3, 4].tolist() == [0, 1, 2]
    assert replay("demos", verify=True) == [0, 1]
    assert len(evaluate(train(demos="demos", steps=64, quiet=True), episodes=2).returns) == 2
    assert "--wrapper" in gail("record", "--out", "demos", *flags[2:])[2]
    assert "Did you mean 'FlattenObservation'" in gail("record", "--wrapper", "FlatObservation")[2]
    assert "plain values" in gail("record", "--wrapper", "TimeLimit(open('x'))")[2]


def test_a_wrapper_that_a_file_names_passes_the_gate(gail, monkeypatch):
    wrapper = f"{GAMES}:Doubled(factor=3)"
    demos = record("CartPole-v1", episodes=1, out="demos", wrapper=wrapper)
    np.testing.assert_allclose(demos.states[0], 3 * gymnasium.make("CartPole-v1").reset(seed=0)[0])
    for command in (
        ["train", "--demos"],
        ["replay", "--verify"],
        ["inspect", "--env", "CartPole-v1"],
    ):
        assert "running that code" in gail(*command, "demos")[2]
    run = train(demos="demos", wrapper=wrapper, steps=64, quiet=True)
    assert gail("evaluate", run, "--episodes", 1)[0] == 0
    shutil.copytree(run, "theirs")
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("another-machine").resolve()))
    for command in (
        ["evaluate"],
        ["watch"],
        ["record", "--policy"],
        ["train", "--resume", "--out"],
    ):
        assert "running that code" in gail(*command, "theirs")[2], command
    assert gail("evaluate", "theirs", "--episodes", 1, "--wrapper", wrapper)[0] == 0


def test_module_and_id_yield_that_modules_env():
    for name, steps in (("one", 11), ("two", 22)):
        Path(f"{name}.py").write_text(
            "import gymnasium\n"
            f"gymnasium.register('Twin-v0', 'tests.toys:Counter', max_episode_steps={steps})"
        )
    with pytest.warns(UserWarning, match="Overriding"):
        limits = [
            find_env(f"{name}.py:Twin-v0").open().step_limit for name in ("one", "two", "one")
        ]
    assert limits == [11, 22, 11]
    with pytest.raises(GailError, match="another module's env"):
        find_env("one.py:CartPole-v1")


def test_resuming_a_clone_does_not_run_its_wrapper(gail, cartpole_demos):
    run = train(demos=cartpole_demos, algo="bc", steps=8, quiet=True).path
    shutil.rmtree(run / "checkpoints")
    text = (run / "config.toml").read_text().replace('env = "CartPole-v1"', "")
    (run / "config.toml").write_text(text.replace("wrapper = []", 'wrapper = ["trap.py:spring"]'))
    assert "running that code" in gail("train", "--out", run, "--resume")[2]


def test_a_clone_keeps_the_wrapper_of_packs_whose_env_it_did_not_open(gail):
    record(f"{GAMES}:Secretive", told, episodes=1, out="demos", wrapper="RecordEpisodeStatistics")
    run = train(demos="demos", algo="bc", steps=8, quiet=True).path
    assert "RecordEpisodeStatistics" in (run / "config.toml").read_text()
    record("CartPole-v1", episodes=1, out="pole")
    assert "Typo" in gail("train", "--demos", "pole", "--algo", "bc", "--wrapper", "Typo")[2]


def test_corrections_join_demonstrations_that_were_recorded_before_the_adapters():
    env, quick = f"{GAMES}:Secretive", {"algo": "bc", "steps": 8, "quiet": True}
    record(env, told, episodes=1, out="demos")
    first = train(env=env, demos="demos", ignore="answer", wrapper="TimeLimit(20)", **quick)
    assert len(record(None, told, episodes=1, out="fixes", policy=first)) <= 20
    second = train(env=env, demos=["demos", "fixes"], init_from=first, **quick)
    assert load_demos(second.path / "demos").states.shape[1] == 4
    assert "TimeLimit(20)" in (second.path / "config.toml").read_text()
    with pytest.raises(GailError, match="all corrections"):
        train(env=env, demos="fixes", init_from=first)
