"""The `gail` command."""

import atexit
import gc
import importlib
import io
import logging
import os
import sys
from importlib import metadata

from GAIL.errors import GailError, did_you_mean

COMMANDS = {
    "record": "Record demonstrations, by hand or from a script or a trained run.",
    "train": "Train a policy. With no flags, learn CartPole.",
    "evaluate": "Score a run's policy.",
    "inspect": "Show what is in a dataset, and what would hurt training.",
    "replay": "Watch a dataset, film it, or verify it against its env.",
    "convert": "Merge and select episodes, and write packs, CSV or Minari.",
    "export": "Write a policy as ONNX, plain or for Unity.",
    "report": "Write an HTML page about a dataset or a run.",
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    name, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help", "--version"):
        print(f"gail {metadata.version('gail')}" if name == "--version" else _help())
        return 0
    if name not in COMMANDS:
        print(
            f"Unknown command {name!r}.{did_you_mean(name, COMMANDS)}\n\n{_help()}", file=sys.stderr
        )
        return 2
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    atexit.register(gc.freeze)  # Or Python spends a second at exit on TensorFlow's objects.
    try:
        return int(importlib.import_module(f"GAIL.cli.{name}").run(flags) or 0)
    except GailError as error:
        if os.environ.get("GAIL_TRACEBACK"):
            raise
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(str(stop) or "Stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:  # As with `gail inspect PATH | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _help() -> str:
    lines = [f"  {name:<9} {purpose}" for name, purpose in COMMANDS.items()]
    return "\n".join(
        [
            "usage: gail COMMAND [FLAGS]",
            "",
            "Show it a few episodes, and get a policy that plays as well.",
            "",
            *lines,
            "",
            "For example:",
            "  gail record --env LunarLander-v3 --expert scripted --out demos/lander",
            "  gail train --demos demos/lander --out runs/lander",
            "  gail evaluate runs/lander",
            "",
            "`gail COMMAND --help` lists a command's flags.",
        ]
    )
