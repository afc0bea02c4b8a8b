import json

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import data_equivalence

from GAIL.errors import InputError
from GAIL.spaces import ActionSpec, ObservationSpec, Spaces
from tests.toys import ACTIONS, OBSERVATIONS, PAIRINGS


@pytest.mark.parametrize(("sees", "does"), PAIRINGS)
def test_values_and_descriptions_round_trip(sees, does):
    (observation_space, observation), (action_space, action) = OBSERVATIONS[sees], ACTIONS[does]
    both = Spaces.of(observation_space, action_space)
    both = Spaces.from_json(json.loads(json.dumps(both.to_json(), allow_nan=False)))
    assert (both.observation.space, both.action.space) == (observation_space, action_space)
    batch = both.observation.encode(observation(1))
    assert data_equivalence(both.observation.decode(batch, 0), observation(1))
    assert data_equivalence(both.observation.from_tree(both.observation.to_tree(batch)), batch)
    assert data_equivalence(both.action.decode(both.action.encode(action(1))[None])[0], action(1))


def test_vector_parts_are_joined_in_key_order_and_images_kept_apart():
    space, observation = OBSERVATIONS["nested"]
    batch = ObservationSpec(space).encode(observation(1))
    assert batch["states"].tolist() == [[1, 0.5, -1, 0.25]]
    assert (batch["image_0"].dtype, batch["image_0"].shape) == (np.uint8, (1, 4, 4, 3))


def test_a_hybrid_row_has_branches_first_and_is_clipped():
    row = ActionSpec(ACTIONS["hybrid"][0]).encode({"aim": [0.5, -7], "fire": 1, "move": 2})
    assert row.tolist() == [1, 2, 0.5, -1]


def test_masks_come_flat_or_by_branch_and_never_forbid_everything():
    spec = ActionSpec(spaces.MultiDiscrete([3, 2]))
    assert spec.encode_mask(([0, 1, 0], [0, 0])).tolist() == [0, 1, 0, 1, 1]
    assert spec.encode_mask(np.array([1, 0, 0, 0, 1])).tolist() == [1, 0, 0, 0, 1]
    with pytest.raises(InputError, match="5 discrete choices"):
        spec.encode_mask([1, 0])


def test_what_does_not_fit_is_refused():
    with pytest.raises(InputError, match="not supported"):
        ObservationSpec(spaces.Text(5))
    with pytest.raises(InputError, match="does not fit"):
        ObservationSpec(spaces.Box(0, 1, (3,))).encode(0.5)
    with pytest.raises(InputError, match="does not fit"):
        ActionSpec(spaces.Discrete(2)).encode(2)
