"""Carries a policy over to a game that has gained observed values or keys."""

import dataclasses

import numpy as np

from GAIL import recipe
from GAIL.agents.scaling import choose_scaling
from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.policy.file import PolicyData, Scaling
from GAIL.policy.layers import depth
from GAIL.spaces import Spaces
from GAIL.spaces.growth import action_places
from GAIL.spaces.observations import ObservationSpec
from GAIL.spaces.tree import KeyPath

_NEW_LOGIT = -4.0


def can_grow(policy: PolicyData, spaces: Spaces) -> bool:
    """Only a plain network can, where all that it had is still there."""
    old, new = policy.spaces.observation, spaces.observation
    sizes = {leaf.path: leaf.size for leaf in new.leaves}
    return (
        policy.head.has_density
        and not (policy.encoder.learns or policy.encoding.frames > 1 or old.images or new.images)
        and not policy.encoding.sensors(spaces)
        and np.array_equal(old.feature_plan()[2], new.feature_plan()[2])
        and len(old.feature_plan()[0]) <= len(new.feature_plan()[0])
        and all(sizes.get(leaf.path, 0) >= leaf.size for leaf in old.leaves)
        and action_places(policy.spaces.action, spaces.action) is not None
    )


def grown(policy: PolicyData, spaces: Spaces, demos: Demonstrations | None) -> PolicyData:
    """It plays as it did: new values weigh nothing yet, and new keys are left alone."""
    fresh = choose_scaling(spaces, policy.encoding, demos)
    scaling = policy.scaling
    values = _value_places(policy, spaces, fresh if demos else None)
    added = len(fresh.state_mean) - len(values)
    weights = dict(policy.weights)
    rows = np.append(values, np.arange(len(values), len(weights["w0"])) + added)
    weights["w0"] = _placed(
        weights["w0"], rows, np.zeros((len(rows) + added, policy.layer_sizes[0]))
    )

    old, new = policy.spaces.action, spaces.action
    places = action_places(old, new)
    assert places is not None
    firsts = [at.start for at in new.branch_columns()]
    sticks = places[len(old.branches) :] - len(new.branches)
    keys = (firsts[at] + np.arange(count) for at, count in zip(places, old.branches, strict=False))
    outputs = np.concatenate([*keys, new.choices + sticks])
    rest = new.resting()
    centre = _placed(scaling.action_centre, sticks, fresh.action_centre)
    unit = _placed(scaling.action_scale, sticks, fresh.action_scale)
    biases = np.append(np.full(new.choices, _NEW_LOGIT), (rest[len(firsts) :] - centre) / unit)
    biases[(new.indices(rest[None])[0] + firsts).astype(int)] = 0
    last = depth(weights) - 1
    blank = np.zeros((len(biases), len(weights[f"w{last}"])))
    weights[f"w{last}"] = _placed(weights[f"w{last}"].T, outputs, blank).T.copy()
    weights[f"b{last}"] = _placed(weights[f"b{last}"], outputs, biases)
    weights["log_std"] = _placed(weights["log_std"], sticks, np.full(len(unit), recipe.LOG_STD[0]))
    scaling = scaling._replace(
        state_mean=_placed(scaling.state_mean, values, fresh.state_mean),
        state_scale=_placed(scaling.state_scale, values, fresh.state_scale),
        action_centre=centre,
        action_scale=unit,
    )
    head = dataclasses.replace(
        policy.head, rbf_inputs=tuple(rows[[*policy.head.rbf_inputs]].tolist())
    )
    changed = dataclasses.replace(
        policy, spaces=spaces, scaling=scaling, weights=weights, head=head
    )
    return changed.with_hands(None)  # They are measured anew.


def _placed(old: Array, places: Array, new: Array) -> Array:
    new = new.astype(np.float32)
    new[places] = old
    return new


def _value_places(policy: PolicyData, spaces: Spaces, fresh: Scaling | None) -> Array:
    """Keys go by their names. With no data to go by, what a key has gained is taken to be last."""
    old, new = (_numbers_by_key(x.observation) for x in (policy.spaces, spaces))
    places = np.zeros(len(policy.scaling.state_mean), int)
    for key, ours in old.items():
        theirs = new[key]
        if fresh and len(theirs) > len(ours) > 0:
            theirs = theirs[_aligned(_moments(policy.scaling, ours), _moments(fresh, theirs))]
        places[ours] = theirs[: len(ours)]
    return places


def _moments(scaling: Scaling, columns: Array) -> Array:
    return np.array([scaling.state_mean[columns], scaling.state_scale[columns]])


def _numbers_by_key(spec: ObservationSpec) -> dict[KeyPath, Array]:
    numeric = spec.feature_plan()[0]
    return {
        leaf.path: np.flatnonzero(np.isin(numeric, np.arange(spec.size)[columns]))
        for leaf, (_, columns) in zip(spec.leaves, spec.places, strict=True)
    }


def _aligned(old: Array, new: Array) -> Array:
    """Return each old value's place: in order, and where [mean, scale] agree best."""
    spread = old[1, :, None] + new[1] + 1e-6
    costs = np.minimum(np.abs(old[:, :, None] - new[:, None]).sum(axis=0) / spread, 1)
    totals = np.zeros(costs.shape[1])
    best = []
    for cost in costs:  # The least cost of the values so far, if this one has that place.
        best.append(totals + cost)
        totals = np.append(np.inf, np.minimum.accumulate(best[-1])[:-1])
    places = [costs.shape[1]]
    for total in reversed(best):
        places.append(int(total[: places[-1]].argmin()))
    return np.array(places[:0:-1], int)
