import numpy as np
import pytest

from GAIL.data.record import End
from GAIL.evaluation.reference import reference_of
from GAIL.evaluation.significance import Estimate
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.evaluation.verdict import scored, verdict_on
from tests.toys import stored


def played(returns, length=10):
    return [EpisodeSummary(length, True, np.full(length, x / length), None, None) for x in returns]


def demos(total=100, end=End.TERMINATED, known=True):
    memory = stored([(np.zeros((11, 1)), np.zeros((10, 1)))] * 3, end)
    memory.rewards[:] = total / 10
    memory.record.rewards_known = known
    return reference_of(memory)


@pytest.mark.parametrize(
    ("mean", "verdict"), [(60, "below"), (88, "below"), (99, "matches"), (130, "above")]
)
def test_the_score_runs_from_random_play_to_the_demonstrations(mean, verdict):
    found = verdict_on(played([mean - 1, mean + 1] * 25), played([19, 21] * 25), demos(), None)
    assert (found["verdict"], found["score"]) == (verdict, pytest.approx((mean - 20) / 80))
    assert found["score_interval"][0] < found["score"] < found["score_interval"][1]


@pytest.mark.parametrize("wins", [0.5, 0.9, 0.97])
def test_the_interval_holds_the_truth_about_as_often_as_it_claims(wins):
    rng = np.random.default_rng(0)
    intervals = [
        scored(1.0 * (rng.random(48) < wins), np.zeros(48), 1).interval for _ in range(999)
    ]
    assert 0.92 < np.mean([low <= wins <= high for low, high in intervals]) < 0.999


@pytest.mark.parametrize("shown", [demos(known=False), demos(total=0)])
@pytest.mark.parametrize(
    ("alike", "verdict"), [(0.3, "below"), (0.7, "unknown"), (0.95, "matches")]
)
def test_with_no_rewards_likeness_decides_or_it_is_not_known(shown, alike, verdict):
    found = verdict_on(played([0] * 9), played([0] * 9), shown, Estimate(alike, 0.02, 9))
    assert (found["verdict"], found["score"]) == (verdict, None)


def test_recordings_that_were_cut_short_are_compared_over_as_many_steps():
    assert (demos(end=End.CUT).horizon, demos().horizon) == (10, None)
