"""`--humanlike`, `--styles` and `skill`, from the demonstrations to the export."""

import numpy as np
import onnxruntime
import pytest

from GAIL import (
    GailError,
    convert,
    evaluate,
    export,
    load_policy,
    load_reward,
    record,
    report,
    train,
)
from tests.toys import Gems, collector_of

ENV = "tests.toys:Gems"
SHORT = {"env": ENV, "envs": 4, "steps": 1024, "workers": 0, "quiet": True}
APART = {"blue": np.float32([-0.7]), "red": np.float32([0.7])}


def figures(rows):
    return {row["name"]: (row["player"], row["policy"]) for row in rows}


def test_a_humanlike_policy_reacts_as_late_as_the_player_at_any_skill():
    record(ENV, collector_of("red", delay=3), episodes=10, out="late")
    run = train(demos="late", humanlike=True, **SHORT)
    player, policy = figures(run.summary["feel"])["reaction time, ms"]
    assert (player, policy) == pytest.approx((300, 300), rel=1 / 3)
    assert "reaction time, ms" in run.conclusion
    assert "The controls, step by step" in report(run).read_text()
    best, half = (evaluate(run, episodes=40, skill=x).outcomes[0]["policy"] for x in (1, 0.5))
    assert half / best == pytest.approx(0.5, abs=0.2)
    with pytest.raises(GailError, match="cannot learn through a delay"):
        train(init_from=run.path, algo="dac", **SHORT)
    resumed = train(out=run.path, resume=True, steps=1100, quiet=True)
    assert load_policy(resumed, skill=0.5).data.timing.hands.delay > 0


@pytest.fixture
def folders():
    for colour in ("red", "blue"):
        record(ENV, collector_of(colour), episodes=8, out=colour)
    return ["red", "blue"]


def test_each_path_is_a_style_that_can_change_in_mid_game_and_in_the_export(folders):
    run = train(demos=folders, styles=True, period=1, **SHORT)
    assert run.conclusion.startswith("As red: ")
    for colour, own in run.summary["styles"].items():
        assert own["outcomes"][0]["name"].startswith(f"{colour}_0 jumps")
        assert own["likeness"] > 0.7
    policy = load_policy(run, style="blue")
    assert policy.act(APART) == 2
    policy.style = "red"
    assert policy.act(APART) == 1
    assert evaluate(run, episodes=4, style="blue").outcomes[0]["name"].startswith("blue")
    rewards = [load_reward(run, style)(APART, 1) for style in folders]
    assert rewards[0] > rewards[1]

    states = np.float32([[-0.7, 0.7]] * 2)
    both = onnxruntime.InferenceSession(export(run, "both.onnx", deterministic=True))
    assert both.run(None, {"states": states, "style": np.float32([[0], [1]])})[0].T.tolist() == [
        [1, 2]
    ]
    fixed = onnxruntime.InferenceSession(export(run, "blue.onnx", style="blue", deterministic=True))
    assert fixed.run(None, {"states": states})[0].T.tolist() == [[2, 2]]
    with pytest.raises(GailError, match="--style"):
        export(run, "godot.onnx", godot=True)
    with pytest.raises(GailError, match="Give one of red, blue"):
        load_policy(run, style="green")

    assert train(out=run.path, resume=True, steps=1100, quiet=True).policy.styles == ("red", "blue")
    assert train(init_from=run.path, **SHORT | {"steps": 64}).policy.styles == ("red", "blue")


def test_without_the_flag_only_folders_that_plainly_differ_are_named(folders, caplog):
    brief = {"algo": "bc", "steps": 8, "eval_every": 0, "env": ENV, "quiet": True}
    record(Gems, collector_of("red"), episodes=8, seed=99, out="more")
    train(demos=["red", "more"], **brief)
    assert "--styles" not in caplog.text
    train(demos=folders, **brief)
    assert "add --styles" in caplog.text


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"styles": True}, "2 to 16 folders"),
        ({"humanlike": True, "algo": "dac"}, "cannot learn through a delay"),
        ({"humanlike": True, "subsample": 2}, "step by step"),
        ({"period": 2, "memory": 4}, "decides at every step"),
    ],
)
def test_what_cannot_work_is_refused(folders, settings, said):
    with pytest.raises(GailError, match=said):
        train(demos="red", **SHORT | settings)


def test_each_style_is_judged_over_its_own_recordings_steps(folders, caplog):
    convert("red", "v1.0", trim="all:-39")
    convert("blue", "v1.1", episodes="0")
    run = train(demos=["v1.0", "v1.1"], styles=True, **SHORT | {"steps": 64, "eval_episodes": 4})
    lengths = {name: own["eval_length"] for name, own in run.summary["styles"].items()}
    assert lengths == {"v1.0": 40, "v1.1": 120}
    evaluate(run, episodes=1)
    assert "plays as v1.0" in caplog.text

    record(ENV, collector_of("red"), policy=run, episodes=1, out="fixes")
    with pytest.raises(GailError, match="only corrections"):
        train(demos=[*folders, "fixes"], styles=True, **SHORT)
