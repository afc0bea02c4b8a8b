"""Wraps the stand-in as an executable, and reads what it noted."""

import shlex
import sys
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[3]


def build(*arguments, name="Game"):
    """Return the ENV of a new build. Its path has the `.app` that the stock launcher trips on."""
    path = Path("my.apps", f"{name}.x86_64").resolve()
    path.parent.mkdir(exist_ok=True)
    command = [
        sys.executable,
        "-m",
        "tests.envs.unity.player",
        "--notes",
        Path("notes").resolve(),
        *arguments,
    ]
    words = shlex.join(map(str, ["env", f"PYTHONPATH={ROOT}", *command]))
    path.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    path.chmod(0o755)
    return f"unity:{path}"


def notes(prefix=""):
    lines = Path("notes").read_text().splitlines() if Path("notes").exists() else []
    return [line for line in lines if line.startswith(prefix)]


def players_running():
    mine = str(Path("notes").resolve())
    return [p for p in psutil.process_iter(["cmdline"]) if mine in (p.info["cmdline"] or [])]
