"""Shares out the one tensor that a policy's graph carries from step to step."""

from GAIL.policy.onnx_builder import Graph


class Carried:
    """It is zeros at an episode's start. Parts `put` their columns back in the order of `take`."""

    def __init__(self, g: Graph, tensor: str | None) -> None:
        self._g = g
        self._tensor = tensor or ""
        self._taken = 0
        self.next: list[str] = []

    def take(self, size: int) -> str:
        self._taken += size
        return self._g.columns(self._tensor, slice(self._taken - size, self._taken))

    def put(self, *tensors: str) -> None:
        self.next += tensors
