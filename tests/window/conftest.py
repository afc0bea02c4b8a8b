import os
import shutil
import subprocess
import time

import pytest

from tests.conftest import missing
from tests.toys import wait_for
from tests.window.driving import count, focus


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


@pytest.fixture
def open_window(screen, launch):
    def start(*arguments):
        process = launch(*arguments)
        wait_for(lambda: count("r") or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        focus(screen, process)
        screen("mousemove 300 300")
        time.sleep(0.5)
        return process

    return start


@pytest.fixture
def play(screen):
    """Send input that asks for one step, and wait for that step."""

    def send(words):
        before = count("s")
        screen(words)
        wait_for(lambda: count("s") > before, 20)

    return send
