"""A new policy, and what every algorithm is composed from."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.agents.expert_rows import ExpertRows
from GAIL.agents.networks.actor import ActorNetwork
from GAIL.agents.networks.features import Features
from GAIL.agents.scaling import choose_scaling
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.evaluation.outcomes import Outcomes
from GAIL.policy.encoder import Encoder
from GAIL.policy.file import PolicyData
from GAIL.policy.heads.gaussian import ExpertFeatures, GaussianHead
from GAIL.seeding import Stream
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding


class Setup(NamedTuple):
    """From this, the functions in `algorithms` and `rewards` give each part what it needs."""

    config: Config
    start: PolicyData
    actor: ActorNetwork
    experts: ExpertRows | None
    outcomes: Sequence[Outcomes]
    """For each style."""
    extra_reward: Callable[..., Any] | None = None


def set_up(
    config: Config,
    start: PolicyData,
    demos: Demonstrations | None,
    outcomes: Sequence[Outcomes] = (),
    extra_reward: Callable[..., Any] | None = None,
) -> Setup:
    encoder = Features(start.spaces, start.encoding)
    if demos and start.timing.hands:
        demos = demos.anticipating(start.timing.hands.delay)
    experts = ExpertRows(demos, encoder, config) if demos else None
    on_policy = config.needs.env and not config.needs.replay
    rows = len(demos.kept) if demos and not on_policy else None
    actor = ActorNetwork(start, encoder, config.needs.env, rows)
    return Setup(config, start, actor, experts, outcomes, extra_reward)


def new_policy(
    config: Config,
    spaces: Spaces,
    demos: Demonstrations | None,
    encoding: Encoding,
    head: GaussianHead,
) -> PolicyData:
    """Return an untrained policy, in the demonstrations' units."""
    encoder = Encoder(spaces, encoding)
    rng = Stream.ACTOR.of(config.seed)
    weights = head.initial(spaces.action, [encoder.size, *config.hidden], rng)
    scaling = choose_scaling(spaces, encoding, demos)
    policy = PolicyData(spaces, scaling, weights | encoder.initial(rng), encoding, head)
    if not demos:
        return policy
    return calibrated(policy, ExpertRows(demos, Features(spaces, encoding), config), first=True)


def rbfs_for(spaces: Spaces, encoding: Encoding, demos: Demonstrations | None) -> dict[str, Any]:
    """Return a head's fields that give RBFs to the latest frame's non-binary values."""
    numeric = spaces.observation.feature_plan()[0]
    inputs = []
    first = 0
    for at in encoding.plain_columns(spaces):
        first += (encoding.frames - 1) * (at.stop - at.start)
        for i, column in enumerate(numeric[at], first):
            if not demos or len(np.unique(demos.episodes.states[demos.kept, column])) > 2:
                inputs.append(i)
        first += at.stop - at.start
    count = min(recipe.RBF_BUDGET // max(len(inputs), 1), recipe.MOST_RBFS)
    return {"rbfs": count, "rbf_inputs": tuple(inputs)} if count > 1 else {}


def calibrated(policy: PolicyData, experts: ExpertRows, first: bool) -> PolicyData:
    """Let the head measure what it needs of the demonstrations."""
    encoder = policy.encoder

    def examples(length: int) -> ExpertFeatures:
        rows, follows, x, _ = experts.in_order(policy, Stream.VALIDATION.of(0))
        x = x[:, : encoder.seen_size]
        chunks = experts.demos.chunks(rows, length)
        values = chunks[:, :, len(policy.spaces.action.branches) :] - policy.scaling.action_centre
        values = values / policy.scaling.action_scale
        return ExpertFeatures(x, follows, encoder.plain_size, values, len(experts.demos.kept))

    weights = policy.head.calibrated(policy.weights, examples, first)
    return dataclasses.replace(policy, weights=weights)
