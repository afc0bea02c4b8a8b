"""`gail inspect`."""

import textwrap
from dataclasses import dataclass
from typing import Any

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, only_json, parse, print_json
from GAIL.config.reading import Reading
from GAIL.data.record import describe_reading
from GAIL.formats.unity_demo import describe_pairing
from GAIL.formatting import as_return
from GAIL.reports.inspection import Inspection, inspect
from GAIL.runs.tables import as_lines, outcome_table
from GAIL.terminal import printable, say

_SHOWN = 12


@dataclass(frozen=True, kw_only=True)
class _Own:
    path: Positional[tuple[str, ...]]
    """Files, or folders of them."""
    json: bool = False
    """Print JSON, and nothing else."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Show what is in a dataset, and what would hurt training.

    For example: gail inspect demos/lander --env LunarLander-v3
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "inspect", arguments)
    with only_json(flags.json):
        found = inspect(
            flags.path,
            flags.env,
            flags.env_kwargs,
            flags.action_offset,
            columns=flags.columns,
            **flags.adapters(),
        )
    if flags.json:
        print_json(vars(found))
        return
    for label, text in _lines(found):
        say(f"{label:<13} {text}")
    if found.outcomes:
        say(
            "\n".join(["", "What sets the player apart:", *as_lines(outcome_table(found.outcomes))])
        )
    elif found.outcomes is not None:
        say("\nNo event or ending sets the player apart from random play, so states will guide it.")
    for warning in found.warnings:
        lines = (
            textwrap.fill(printable(line), 96, subsequent_indent="  ")
            for line in f"Warning: {warning}".split("\n")
        )
        say("\n".join(["", *lines]))


def _lines(found: Inspection) -> list[tuple[str, str]]:
    returns = [value for value in found.returns if value is not None]
    ends = ", ".join(f"{count} {end}" for end, count in found.ends.items())
    lines = [
        ("format", found.format),
        *(("read as", line) for line in describe_reading(found.read_as)),
        ("env", found.env or "not named"),
        ("expert", found.expert or "not named"),
        ("observations", found.observations),
        ("actions", found.actions or "none"),
        (
            "steps",
            f"{found.steps:,}"
            + f", of which {found.corrections:,} are corrections" * bool(found.corrections),
        ),
        ("episodes", f"{found.episodes:,} (ends: {ends})"),
        ("length", _spread(found.lengths)),
        ("return", _spread(returns) if returns else "unknown"),
    ]
    if found.action_offset is not None:
        lines.append(("pairing", describe_pairing(found.action_offset)))
    for i, use in enumerate(found.action_use[:_SHOWN]):
        if "shares" in use:
            text = "  ".join(f"{k}: {v:.0%}" for k, v in list(use["shares"].items())[:_SHOWN])
        else:
            text = "mean {mean:.3g} +/- {std:.3g}, from {min:.3g} to {max:.3g}".format(**use)
        lines.append((f"action {i}", text))
    if len(found.action_use) > _SHOWN:
        lines.append(("", f"and {len(found.action_use) - _SHOWN} more, which --json lists"))
    return lines


def _spread(values: list[Any]) -> str:
    mean = as_return(sum(values) / len(values))
    return f"mean {mean}, from {min(values):,.6g} to {max(values):,.6g}"
