import math

import numpy as np
import pytest

from GAIL import Config
from GAIL.learning import schedule as scheduling
from GAIL.learning.plateau import Plateau
from GAIL.learning.schedule import Clock, Schedule
from GAIL.runs.checkpoints import Parts

ROUND = 2000


def stop_of(shares_at, episodes=5, since=0, until=1_000_000):
    """Return the step at which episodes with these shares count as a plateau."""
    plateau = Plateau(Config(), Parts())
    for step in range(ROUND, until, ROUND):
        plateau.add(step, np.tile(shares_at(step), (episodes, 1)))
        if plateau.reached(step, since):
            return step
    return None


def test_a_flat_likeness_stops_after_two_stretches():
    assert stop_of(lambda step: [0.5, 0.5, 1]) == 92_000


def test_play_like_the_experts_stops_as_soon_as_there_are_enough_episodes():
    assert stop_of(lambda step: [0.99, 0.97, 1]) == 10_000


def test_a_rise_is_waited_out():
    stop = stop_of(lambda step: [0.8 * math.exp(min(step - 400_000, 0) / 200_000), 0.5, 1])
    assert 400_000 < stop < 680_000


def test_a_better_gait_counts_while_the_walker_still_falls():
    def shares(step):
        way = 0.2 * math.exp(min(step, 300_000) / 300_000)
        return [way, 0.3, 0.1 / way]  # Their product never changes.

    assert stop_of(shares) > 300_000


def test_slow_gains_are_worth_the_wait_only_while_episodes_have_the_wrong_length():
    def slow(length):
        return stop_of(lambda step: [0.3 * 1.05 ** (step / 45_000), 0.3, length], until=300_000)

    assert (slow(1.0), slow(0.5)) == (92_000, None)


def test_few_episodes_are_not_judged_and_a_resumed_run_is_judged_anew():
    assert stop_of(lambda step: [1, 1, 1], until=47 * ROUND, episodes=0) is None
    assert stop_of(lambda step: [0.5, 0.5, 1], since=100_000) == 192_000


def rounds_of(schedule, learned_at=math.inf, each_round=lambda: None):
    steps, progress = range(0), []
    while steps := schedule.round_at(steps.stop):
        each_round()
        schedule.keep_time(steps)
        progress.append(schedule.progress(steps.start))
        if schedule.is_open:
            schedule.follow(steps.stop, steps.stop >= learned_at)
        end = steps.stop
    assert progress == sorted(progress)
    assert progress[0] == 0
    assert 0.9 < progress[-1] < 1
    return end, schedule.why_stopped(end)


@pytest.mark.parametrize(
    ("settings", "learned_at", "ending"),
    [
        ({"steps": 25_001}, 2000, (25_001, "steps")),
        ({"env_weight": 1}, 2000, (300_000, "steps")),
        ({}, 100_000, (120_000, "learned")),
        ({}, math.inf, (3_000_000, "limit")),
    ],
)
def test_every_run_settles_before_it_ends(settings, learned_at, ending):
    schedule = Schedule(Config(round_steps=ROUND, **settings), Parts(), Clock.start())
    assert rounds_of(schedule, learned_at) == ending


@pytest.mark.parametrize("settings", [{}, {"steps": 10**7}])
def test_a_time_budget_is_used_and_not_passed(settings, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(scheduling.time, "monotonic", lambda: now[0])
    schedule = Schedule(Config(round_steps=ROUND, **settings), Parts(), Clock.start(minutes=2))
    _, why = rounds_of(schedule, each_round=lambda: now.append(now.pop() + 1))
    assert why == "minutes"
    assert 115 <= now[0] <= 120
