"""Action heads: each turns the encoder's features into actions."""

from GAIL.policy.heads.flow import FlowHead
from GAIL.policy.heads.gaussian import GaussianHead

HEADS: dict[str, type[GaussianHead]] = {head.name: head for head in (GaussianHead, FlowHead)}
