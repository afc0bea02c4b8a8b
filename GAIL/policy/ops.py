"""The operations that networks are written in.

A network is written once, and has two back ends: TensorFlow trains it, and an ONNX graph acts.
Tensors also take `+`, `-`, `*`, `/` and `@`, with each other and with numpy's arrays. All are
[rows, columns], but for images.
"""

from collections.abc import Callable
from typing import Protocol

from GAIL.arrays import Array, Tensor


class Ops(Protocol):
    def dense(self, x: Tensor, weights: Tensor, biases: Tensor) -> Tensor: ...

    def relu(self, x: Tensor) -> Tensor: ...

    def tanh(self, x: Tensor) -> Tensor: ...

    def sigmoid(self, x: Tensor) -> Tensor: ...

    def softmax(self, x: Tensor) -> Tensor: ...

    def abs(self, x: Tensor) -> Tensor: ...

    def maximum(self, a: Tensor, b: Tensor) -> Tensor: ...

    def clip(self, x: Tensor, low: float, high: float) -> Tensor: ...

    def mean(self, x: Tensor, width: int) -> Tensor:
        """Return [rows, 1], for a tensor with `width` columns."""

    def join(self, tensors: list[Tensor]) -> Tensor:
        """Put tensors side by side, or images' channels."""

    def columns(self, x: Tensor, at: slice) -> Tensor: ...

    def pick(self, x: Tensor, columns: Array) -> Tensor: ...

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        """Give each row another shape. The number of rows follows."""

    def as_image(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Read each row as [height, width, channels], into the back end's own layout."""

    def as_pixels(self, image: Tensor, size: int) -> Tensor:
        """The reverse of `as_image`."""

    def as_maps(self, image: Tensor, places: int) -> Tensor:
        """Return a row for each channel of each image."""

    def convolve(
        self, image: Tensor, kernel: Tensor, bias: Tensor, size: tuple[int, int]
    ) -> Tensor:
        """Halve an image of this size with a [4, 4, in, out] kernel."""

    def in_chunks(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        """Apply a function of rows whose working memory is large."""
