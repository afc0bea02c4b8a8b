"""How returns are shown."""

from typing import SupportsFloat


def as_return(value: SupportsFloat) -> str:
    """Give small returns, which are usual in games, more decimals."""
    return f"{float(value):,.{1 if abs(float(value)) >= 10 else 2}f}"
