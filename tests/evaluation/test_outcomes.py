"""What the player plays for is found, paid, judged and named."""

import json

import numpy as np
import pytest
from gymnasium import spaces

from GAIL import evaluate, inspect, record, report, train
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.record import End
from GAIL.envs.finding import find_env
from GAIL.evaluation.judge import Judge
from GAIL.evaluation.outcomes import Outcomes
from GAIL.evaluation.summaries import summarised
from GAIL.rollouts.evaluating import judge_in
from GAIL.spaces import Spaces
from tests.toys import Gems, collector_of, stored

SPACES = Spaces.of(spaces.Box(-9, 9, (2,)), spaces.Discrete(2))
LANDED, NEAR, CRASHED = [0.0, 0.0], [0.0, -0.1], [0.0, -3.0]


def descents(finals, steps=50, end=End.TERMINATED):
    """Height and speed, from (1, -1) to each of the finals."""
    return stored([(np.linspace([1, -1], x, steps + 1), np.zeros((steps, 1))) for x in finals], end)


def values(player, random):
    """Return that of a landing, a near miss and a crash."""
    outcomes = Outcomes.find(Demonstrations.of(player), SPACES, None, summarised(random, SPACES))
    nearness = outcomes.nearness({"states": np.float32([LANDED, NEAR, CRASHED])}, SPACES)
    return outcomes.worth(outcomes.random.rates).of_endings(nearness)


def test_a_near_miss_beats_a_far_one_and_neither_is_worse_than_loitering():
    landing, near, crash = values(descents([LANDED] * 4), descents([CRASHED] * 8, 10))
    assert landing > near > crash > -0.1


def test_where_the_player_survives_every_ending_is_bad():
    player = descents([LANDED] * 4, end=End.TIMEOUT)
    assert values(player, descents([LANDED, CRASHED], 10)).max() < -1


@pytest.mark.parametrize(("random_end", "sign"), [(End.TERMINATED, -1), (End.TIMEOUT, 1)])
def test_random_play_tells_a_death_from_a_goal(random_end, sign):
    sooner = [(np.linspace([0.2, -0.2], LANDED, 11), np.zeros((10, 1)))] * 4
    assert sign * values(descents([LANDED] * 4), stored(sooner, random_end))[0] > 0.3


def test_the_place_where_a_recording_was_stopped_is_a_good_ending():
    landing, _, crash = values(descents([LANDED] * 4, end=End.CUT), descents([CRASHED] * 8))
    assert landing > 1 > crash


def test_the_judge_counts_landings_and_not_the_way_down():
    random = summarised(descents([CRASHED] * 8), SPACES)
    judge = Judge.of_play(Demonstrations.of(descents([LANDED] * 4)), SPACES, None, random, random)
    plays = [descents([LANDED] * n + [CRASHED] * (4 - n)) for n in (0, 1, 4)]
    plays.append(descents([LANDED] * 4, end=End.TIMEOUT))  # It only hovers there.
    found = [judge.of(summarised(play, SPACES)).mean for play in plays]
    assert found == pytest.approx([0, 0.25, 1, 0], abs=0.05)


@pytest.fixture(scope="module")
def red():
    return record(Gems, collector_of("red"), episodes=10)


def test_the_judge_tracks_the_players_event_and_survives_its_file(red):
    judge = judge_in(find_env(Gems).open(), red)
    judge = Judge.from_json(json.loads(json.dumps(judge.to_json())))
    red_player = collector_of("red")
    steps = iter(range(10**6))
    players = red_player, lambda seen: red_player(seen) * (next(steps) % 2), collector_of("blue")
    found = []
    for player in players:
        played = record(Gems, player, episodes=10, seed=50)
        summaries = summarised(played, red.record.spaces, thresholds=judge.outcomes.thresholds)
        found.append(judge.of(summaries).mean)
    assert found[:2] == pytest.approx([1, 0.45], abs=0.15)
    assert found[2] < 0.4


def test_a_player_who_plays_at_random_has_no_outcomes():
    assert inspect(record(Gems, "random", episodes=10), Gems).outcomes == []


def test_it_is_named_everywhere_and_a_poor_policy_is_told_what_it_misses(red):
    (first, *_) = inspect(red, Gems).outcomes
    assert first["name"].startswith("red_0 jumps")
    assert first["player"] > 5 * first["random"]
    settings = {"bc_weight": 0, "learning_rate": 0, "envs": 2, "steps": 64, "quiet": True}
    run = train(env=Gems, demos=red, **settings)
    assert run.summary["verdict"] == "below"
    assert "What it misses most: red_0 jumps" in run.conclusion
    assert "red_0 jumps" in report(run, env=Gems).read_text()


def test_a_clone_that_is_as_good_ends_the_run_and_evaluate_agrees(gail):
    env = "tests.toys:Gems"
    record(env, collector_of("red"), episodes=30, out="red")
    run = train(env=env, demos="red", eval_episodes=32, quiet=True)
    assert (run.summary["stopped_by"], run.summary["verdict"]) == ("learned", "matches")
    again = evaluate(run, episodes=40)
    assert again.likeness == pytest.approx(run.summary["likeness"], abs=0.1)
    assert [x["player"] for x in again.outcomes] == [x["player"] for x in run.summary["outcomes"]]
    assert "red_0 jumps" in gail("evaluate", run.path, "--episodes", 3)[1]


def test_events_alone_teach_a_policy_that_never_cloned(red, monkeypatch):
    monkeypatch.setattr("GAIL.recipe.DISCRIMINATOR_WEIGHT", 0)
    settings = {"bc_weight": 0, "period": 2, "steps": 60_000, "workers": 0, "quiet": True}
    assert train(env=Gems, demos=red, **settings).summary["likeness"] > 0.7
