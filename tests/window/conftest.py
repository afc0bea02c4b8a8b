import os
import shutil
import subprocess

import pytest

from tests.conftest import missing


@pytest.fixture
def screen(monkeypatch):
    """A virtual display. Returns a function that sends it real input through xdotool."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        missing("the window tests need Xvfb and xdotool")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "1000x600x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)

        def xdotool(words):
            return subprocess.run(
                ["xdotool", *words.split()], env=os.environ, capture_output=True, text=True
            ).stdout

        yield xdotool
        server.terminate()
