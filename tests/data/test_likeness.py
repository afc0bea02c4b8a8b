import gymnasium
import numpy as np
from scipy import stats

from GAIL import record
from GAIL.collecting.experts import lunar_lander
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.likeness import Likeness
from GAIL.data.yardstick import Yardstick
from GAIL.spaces.encoding import Encoding


def test_likeness_falls_with_the_return_as_a_player_gets_clumsier():
    demos, rng = record("LunarLander-v3", episodes=5), np.random.default_rng(0)
    yardstick = Yardstick(Demonstrations.of(demos), demos.record.spaces, Encoding())
    likeness = Likeness(yardstick)
    figures, returns = [], []
    for slips in (0, 0.2, 0.4, 0.6, 1):

        def player(state, slips=slips):
            return rng.integers(4) if rng.random() < slips else lunar_lander(state)

        played = record(lambda: gymnasium.make("LunarLander-v3"), player, episodes=12, seed=50)
        figures.append(np.mean(likeness.of(played)))
        returns.append(played.episode_returns().mean())
    assert stats.spearmanr(figures, returns).statistic >= 0.89
    assert 0 < figures[-1] < 0.5 < 0.6 < figures[0] <= np.mean(likeness.of(demos)) <= 1
