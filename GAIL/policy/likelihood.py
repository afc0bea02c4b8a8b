"""The distribution that a policy samples from, for those who want its numbers."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import InputError
from GAIL.policy.file import PolicyData
from GAIL.policy.graph import add_policy
from GAIL.policy.onnx_builder import Graph, Node
from GAIL.policy.samplers import Sampler


class _Noting(Sampler):
    def __init__(self, g: Graph) -> None:
        super().__init__(g)
        self.parts: list[Node] = []

    def choose(self, log_probs: Node, columns: slice) -> Node:
        self.parts.append(log_probs)
        return super().choose(log_probs, columns)

    def around(self, mean: Node, log_std: Array) -> Node:
        self.parts.append(mean)
        return mean


def distribution_graph(policy: PolicyData) -> bytes:
    """Its output `distribution` has each choice's log-probability, and then the means."""
    if not policy.head.has_density:
        raise InputError(
            "A flow policy draws its plans, so its actions have no probabilities to read. "
            "Train one with --head gaussian."
        )
    g = Graph()
    spec = policy.spaces.action
    draw = _Noting(g)
    add_policy(g, policy, "masks", draw)
    g.output("distribution", g.join(draw.parts), ["batch", spec.choices + spec.continuous])
    return g.serialize()


class Likelihood(NamedTuple):
    """For one observation. `row` is that output."""

    policy: PolicyData
    row: Array

    def probabilities(self) -> list[Array]:
        return [np.exp(self.row[at]) for at in self.policy.spaces.action.branch_columns()]

    def log_prob(self, action: Array) -> float:
        """For continuous values, this is the density in the env's units, before any clipping."""
        spec = self.policy.spaces.action
        scaling = self.policy.scaling
        branches = len(spec.branches)
        if spec.invalid_choices(action[None]).any():
            raise InputError(f"The action {action} is not one of {spec}. Give one that is.")
        firsts = np.cumsum([0, *spec.branches])[:-1]
        chosen = self.row[(firsts + action[:branches] - spec.starts).astype(int)]
        mean = scaling.action_centre + scaling.action_scale * self.row[spec.choices :]
        std = scaling.action_scale * np.exp(self.policy.weights["log_std"])
        densities = -0.5 * ((action[branches:] - mean) / std) ** 2 - np.log(
            std * (2 * np.pi) ** 0.5
        )
        return float(chosen.sum() + densities.sum())
