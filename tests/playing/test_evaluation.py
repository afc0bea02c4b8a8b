import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from scipy import stats

from GAIL import GailError, compare, evaluate, export, load_policy, record, train
from GAIL.evaluation import significance
from GAIL.playing.experts import cart_pole
from tests.toys import Counter, always_left


class Flagged(Counter):
    def step(self, action):
        *step, _ = super().step(action)
        return *step, {"is_success": self.array[0] % 4 == 0}


@pytest.mark.parametrize("count", [2, 3, 4, 5, 9, 200])
def test_the_interval_is_students(count):
    values = np.random.default_rng(count).normal(size=count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert significance.interval(values) == pytest.approx(expected, abs=0.01 * stats.sem(values))


def test_chance_is_that_of_swapping_pairs_and_allows_for_several_tries():
    assert significance.permutation_test([1, 2, 3, 4]) == pytest.approx(2 / 16, abs=0.01)
    assert significance.permutation_test([0, 0]) == 1
    assert significance.holm_correction([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_success_comes_from_the_envs_flag_or_from_the_return():
    found = evaluate(lambda seen: 0, Flagged, episodes=8, seed=0)
    assert (found.seeds, found.success_rate) == (list(range(8)), 0.25)
    assert evaluate(lambda seen: 0, Counter, episodes=2).success_rate is None
    above = evaluate(lambda seen: 0, Flagged, episodes=8, seed=0, success_above=9)
    assert above.successes == [value > 9 for value in found.returns] != found.successes


def test_a_run_its_policy_and_its_export_score_alike(gail, cartpole_run):
    found = json.loads(gail("evaluate", cartpole_run, "--episodes", 3, "--json")[1])
    assert found["seeds"] == [1_000_000, 1_000_001, 1_000_002]
    assert found["interval"][0] <= found["mean_return"] <= found["interval"][1]
    clumsy = evaluate("random", "CartPole-v1", episodes=3, demos=cartpole_run / "demos")
    assert 0 <= clumsy.likeness < 0.5 < found["likeness"] <= 1
    for player in (load_policy(cartpole_run), export(cartpole_run, "pole.onnx")):
        assert evaluate(player, "CartPole-v1", episodes=3).returns == found["returns"]
    assert "--env" in gail("evaluate", "pole.onnx")[2]
    assert "does not fit" in gail("evaluate", "pole.onnx", "--env", "Acrobot-v1")[2]


def test_the_worst_episodes_are_filmed(gail):
    flags = ["random", "--env", "CartPole-v1", "--episodes", 14, "--video-episodes", 2, "--json"]
    code, said, errors = gail("evaluate", *flags, "--worst", "clips")
    found = json.loads(said)
    seeds = [found["seeds"][i] for i in np.argsort(found["returns"], kind="stable")[:2]]
    names = [f"worst-{i + 1}-seed-{seed}.mp4" for i, seed in enumerate(seeds)]
    assert (code, sorted(path.name for path in Path("clips").iterdir())) == (0, names)
    assert "differs" not in errors


def test_compare_tells_a_difference_from_chance(gail, cartpole_run):
    poor = train(
        demos=record("CartPole-v1", always_left, episodes=1),
        algo="bc",
        steps=512,
        out="runs/<b>",
        quiet=True,
    )
    found = compare(
        cartpole_run, poor, export(cartpole_run, "same.onnx"), episodes=8, out="page.html"
    )
    assert found.verdicts == ["worse", "could be chance"]
    assert found.settings["algo"] == ["ppo", "bc", None]
    assert "seed" not in found.settings
    page = Path("page.html").read_text()
    assert ("runs/&lt;b&gt;" in page, page.count("<img")) == (True, 2)
    assert "better (p = 0.0" in gail("compare", poor, cartpole_run, "--episodes", 8)[1]
    for command in ("compare", "evaluate", "watch", "report"):
        assert "runs/<b>" in gail(command, "runs")[2], command


def test_runs_of_different_games_are_not_compared(cartpole_run):
    other = train(demos=record("Acrobot-v1", episodes=1), algo="bc", steps=8, quiet=True)
    with pytest.raises(GailError, match="different games"):
        compare(cartpole_run, other)


def test_a_function_plays_one_episode_at_a_time():
    seen = []
    evaluate(lambda x: seen.append(x) or cart_pole(x), "CartPole-v1", episodes=2, max_steps=3)
    np.testing.assert_array_equal(seen[3], gymnasium.make("CartPole-v1").reset(seed=1_000_001)[0])
