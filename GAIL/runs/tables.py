"""The outcomes and the feel, in words and as tables with a header row."""

from typing import Any

Rows = list[dict[str, Any]]
Table = list[list[str]]

_MISSED = 0.8
_MOST_ROWS = 30


def outcome_table(outcomes: Rows) -> Table:
    sides = [x for x in ("player", "policy", "random") if outcomes and x in outcomes[0]]
    rows = [[row["name"], *(_number(row[side]) for side in sides)] for row in outcomes]
    return rows and [["in an episode", *sides], *rows]


def feel_table(feel: Rows) -> Table:
    rows = [
        [_label(row), _number(row["player"]), _number(row["policy"])] for row in feel[:_MOST_ROWS]
    ]
    return rows and [["feel", "player", "policy"], *rows]


def as_lines(table: Table) -> list[str]:
    width = max(len(row[0]) for row in table)
    return [row[0].ljust(width) + "".join(f"{cell:>9}" for cell in row[1:]) for row in table]


def outcome_sentence(outcomes: Rows) -> str:
    """Name the commonest."""
    told = sorted(outcomes, key=lambda row: -abs(row["player"] - row["random"]))[:3]
    more = f", and {len(outcomes) - 3} more that the report lists" * bool(outcomes[3:])
    rates = "; ".join(f"{row['name']}, {_rates(row)}" for row in told)
    return f"What sets the player apart, in an episode: {rates}{more}."


def missed_sentence(outcomes: Rows) -> str | None:
    """Name the outcome in which the policy falls shortest, if it does."""

    def share(row: dict[str, Any]) -> float:
        return float((row["policy"] - row["random"]) / (row["player"] - row["random"]))

    def lack(row: dict[str, Any]) -> float:
        return (_MISSED - share(row)) * min(row["player"], 3)  # A rare one says little.

    worst = max(outcomes, key=lack, default=None)
    if not worst or lack(worst) <= 0:
        return None
    return f"What it misses most: {worst['name']}, {_rates(worst)}."


def feel_sentence(feel: Rows) -> str:
    figures = (
        f"{row['name']} {_number(row['policy'])} ({_number(row['player'])})"
        for row in feel
        if row["control"] == "all" and row["name"] != "presses a second"
    )
    return f"Its feel, and the player's in brackets: {'; '.join(figures)}."


def _label(row: dict[str, Any]) -> str:
    return str(row["name"] if row["control"] == "all" else f"{row['control']}: {row['name']}")


def _rates(row: dict[str, Any]) -> str:
    player, policy, random = (_number(row[side]) for side in ("player", "policy", "random"))
    return f"{player} (the policy {policy}, random play {random})"


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"
