"""When a run stops, and which policy it keeps."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces

from GAIL import Config
from GAIL.agents import schedule as scheduling
from GAIL.agents.schedule import Clock, Schedule
from GAIL.evaluation.judge import Judges
from GAIL.evaluation.selection import Evaluated, Evaluator, Selection
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.spaces import Spaces
from tests.policy.test_flow import flow_policy
from tests.policy.test_policy import random_policy

ROUND = 2000
POLICY = random_policy(Spaces.of(spaces.Box(0, 1, (1,)), spaces.Discrete(2)))
EPISODE = EpisodeSummary(1, True, np.zeros(1), np.zeros((2, 1)))


def selected(likeness, doubt=0.04, start=POLICY, frequent=False, **settings):
    """Run a selection, given the likeness for a step, a way of playing and a purpose."""

    def policy_of(step):
        return dataclasses.replace(start, weights=start.weights | {"step": np.array(step)})

    def play(policy, steps, purpose="", batches=1):
        merit = likeness(int(policy.weights["step"]), policy.sampled, purpose)
        return Evaluated(policy, Estimate(merit, 0.01, 9), [EPISODE])

    config = Config(**settings)
    evaluator = Evaluator(config, POLICY.spaces, None, None, 0)
    judge = SimpleNamespace(is_defined=True, doubt=doubt, events_are_frequent=frequent)
    judge.of = lambda *_: Estimate(0, 0, 9)
    evaluator.likeness = Judges([judge])
    evaluator.play = play
    evaluator.can_rank = True
    selection = Selection(config, evaluator)
    step = 0
    selection.evaluate(policy_of(0), 0)
    while not (selection.has_judged(step) and (why := selection.why_stop(start, step))):
        step += ROUND
        if selection.is_due(start, step):
            selection.evaluate(policy_of(step), step, last=False)
    selection.finish(policy_of(step), step)
    return step, why, selection.result(start)


def test_a_run_that_has_learned_stops_sooner_than_one_that_gives_up():
    (early, learned, _), (late, plateau, _) = (selected(lambda *_, x=x: x) for x in (0.99, 0.3))
    assert (learned, plateau) == ("learned", "plateau")
    assert early < late


def test_fresh_episodes_at_the_players_level_end_a_run_at_once_and_lucky_ones_do_not():
    assert selected(lambda *_: 1.0, doubt=0)[:2] == (0, "learned")
    assert selected(lambda step, _, again: 0.9 if again else 1.0, doubt=0)[0] > 0
    assert selected(lambda *_: 1.0, doubt=0.1)[0] > 0  # The player may be better than they seem.
    assert selected(lambda *_: 1.0, doubt=0, surpass=True)[0] > 0


def test_a_second_evaluation_at_the_players_level_comes_soon_and_ends_the_run():
    first_seen, _, _ = selected(lambda step, *_: float(step >= 200_000), doubt=0)
    step, why, _ = selected(lambda step, *_: 1.05 * (step >= 200_000), doubt=0.1)
    assert why == "learned"
    assert first_seen < step <= 1.1 * first_seen
    assert selected(lambda step, *_: float(step >= 200_000), doubt=0.1)[0] > step


def test_one_lucky_evaluation_does_not_shorten_the_wait():
    assert selected(lambda step, *_: 0.8 if step else 1.2, doubt=0.3)[0] > 300_000


def test_a_flow_goes_on_only_while_it_clearly_improves_unless_events_are_frequent():
    flow = flow_policy()
    first = selected(lambda *_: 0.5, start=flow)[0]
    assert first <= 30_000
    assert selected(lambda step, *_: 0.535 if step else 0.5, start=flow)[0] == first
    assert selected(lambda step, *_: 0.6 if step else 0.5, start=flow)[0] > first
    for settings in ({"frequent": True}, {"surpass": True}):
        assert selected(lambda *_: 0.5, start=flow, **settings)[0] > 5 * first
    keys = spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (2,))])
    with_keys = flow_policy(Spaces.of(spaces.Box(0, 1, (1,)), keys))
    assert selected(lambda *_: 0.5, start=with_keys)[0] > 5 * first


def test_a_run_that_is_still_improving_goes_on():
    step, why, policy = selected(lambda step, *_: min(step / 1_500_000, 1))
    assert step >= 1_500_000
    assert (why, policy.weights["step"]) == ("learned", step)
    assert selected(lambda step, *_: step / 6_000_000)[1] == "limit"


def test_a_long_climb_outlasts_a_level_stretch_that_would_end_a_short_one():
    def climbing(until):
        return lambda step, *_: 0.9 if step > until + 600_000 else 0.5 * min(step / until, 1)

    assert selected(climbing(until=800_000))[2].weights["step"] > 1_400_000
    assert selected(climbing(until=100_000))[1] == "plateau"


@pytest.mark.parametrize("better", [False, True])
def test_the_better_way_of_playing_is_kept(better):
    assert selected(lambda step, sampled, _: 0.9 if sampled == better else 0.2)[2].sampled == better


def test_sampled_play_that_led_at_first_gives_way_to_greedy_play_that_is_as_good():
    assert not selected(lambda step, sampled, _: 0.95 if step else 0.4 * sampled)[2].sampled


def test_an_earlier_policy_is_kept_only_if_it_wins_again():
    assert selected(lambda step, *_: 0.5 if step else 0.8)[2].weights["step"] == 0
    lucky = selected(lambda step, _, purpose: 0.5 if step else 0.4 if purpose else 0.8)
    assert lucky[2].weights["step"] == lucky[0]
    level = selected(lambda step, *_: 0.99 if step else 1.0)
    assert level[2].weights["step"] == level[0]


def test_by_the_return_a_small_lead_is_enough_if_it_is_repeated():
    assert selected(lambda step, *_: 0.99 if step else 1.0, surpass=True)[2].weights["step"] == 0
    lucky = selected(lambda step, _, again: 0.99 if step else 0.98 if again else 1, surpass=True)
    assert lucky[2].weights["step"] == lucky[0]


@pytest.mark.parametrize("settings", [{}, {"steps": 10**7}])
def test_a_time_budget_is_used_and_not_passed(settings, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(scheduling.time, "monotonic", lambda: now[0])
    schedule = Schedule(Config(round_steps=ROUND, **settings), Clock.start(minutes=2))
    steps, progress = range(0), []
    while steps := schedule.round_at(steps.stop):
        now[0] += 1
        schedule.keep_time(steps)
        progress.append(schedule.progress(steps.start))
    assert progress == sorted(progress)
    assert 0.9 < progress[-1] < 1
    assert 115 <= now[0] <= 120
