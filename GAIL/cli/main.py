"""The `gail` command."""

import atexit
import gc
import sys

from GAIL.cli.signals import Signals

COMMANDS = {
    "record": "Record demonstrations, by hand or from a script or a trained run.",
    "train": "Train a policy. With no flags, learn CartPole.",
    "evaluate": "Score a run's policy.",
    "watch": "Watch a policy play, take over, and keep your corrections.",
    "compare": "Say whether one run plays better than another.",
    "inspect": "Show what is in a dataset, and what would hurt training.",
    "replay": "Watch a dataset, film it, or verify it against its env.",
    "convert": "Merge and select episodes, and write packs, CSV or Minari.",
    "export": "Write a policy as ONNX, plain or for Unity or Godot.",
    "report": "Write an HTML page about a dataset or a run.",
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    name, *flags = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if arguments is None:  # Searching TensorFlow's objects for garbage would delay the exit.
        atexit.register(gc.freeze)
    try:
        with Signals() as signals:
            return _run(name, flags, signals)
    except BaseException as error:
        from GAIL.cli.console import report

        return report(error)


def _run(name: str, flags: list[str], signals: Signals) -> int:
    # Imports wait until here, where a signal cannot cut them short.
    import importlib

    from GAIL.cli.console import set_up
    from GAIL.errors import did_you_mean
    from GAIL.terminal import say

    set_up()
    if name == "--version":
        say(f"gail {importlib.import_module('importlib.metadata').version('gail')}")
    elif name in ("-h", "--help"):
        say(_help())
    elif name in COMMANDS:
        command = importlib.import_module(f"GAIL.cli.{name}")
        signals.release()
        try:
            command.run(flags)
        finally:
            sys.stdout.flush()  # At exit, a closed pipe could no longer be handled.
    else:
        say(f"Unknown command {name!r}.{did_you_mean(name, COMMANDS)}\n\n{_help()}", sys.stderr)
        return 2
    return 0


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
