"""How figures are shown."""

import html
from typing import Any, SupportsFloat


def as_return(value: SupportsFloat) -> str:
    """Give small returns, which are usual in games, more decimals."""
    return f"{float(value):,.{1 if abs(float(value)) >= 10 else 2}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_html(rows: list[list[Any]]) -> str:
    """Return a table for a notebook, whose first row is the header."""

    def cell(tag: str, value: object) -> str:
        text = f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)
        return f"<{tag}>{html.escape(text)}</{tag}>"

    lines = ("".join(cell("td" if i else "th", x) for x in row) for i, row in enumerate(rows))
    # The class keeps a notebook from reading dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><tr>{"</tr><tr>".join(lines)}</tr></table>'
    )
