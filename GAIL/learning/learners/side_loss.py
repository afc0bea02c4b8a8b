"""A second loss on the actor, with rows of its own, that a learner adds to each minibatch."""

from collections.abc import Callable
from typing import Any, Protocol

from GAIL.learning.backend import Metrics, Tensor, Tensors
from GAIL.learning.lessons import Lesson
from GAIL.policy.file import Scaling

Loss = Callable[[Tensors, Tensor], tuple[Tensor, Metrics]]
"""Takes the actor's weights, and the minibatch's number."""


class SideLoss(Protocol):
    def draw(self, batches: int, lesson: Lesson) -> Any:
        """Return the arrays for this many minibatches."""

    def on(self, scaling: Scaling, drawn: Any) -> Loss: ...
