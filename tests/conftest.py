import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from GAIL import recipe, record, train
from GAIL.cli.main import main

ROOT = Path(__file__).resolve().parent.parent
settings.register_profile("tests", deadline=None, database=None, derandomize=True, max_examples=60)
settings.load_profile("tests")


def missing(reason):
    """Skip a test for want of something that CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    if os.environ.get("GAIL_TEST_DATA") == "none":
        pytest.skip("GAIL_TEST_DATA says that there is no reference data")
    folder = Path(os.environ.get("GAIL_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        missing(f"the reference data is not in {folder}; set GAIL_TEST_DATA")
    return folder


@pytest.fixture(autouse=True, scope="session")
def own_state_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True, scope="session")
def short_cloning():
    """The toys need far less of it than a game does. How well it learns is for the suite."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "CLONING_UPDATES", 600)
        patch.setattr(recipe, "PLANNER_UPDATES", (300, 300))
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture
def gail(capfd):
    """Run a command in this process. Return its exit code, output and errors."""

    def run(*arguments):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        return (code, *capfd.readouterr())

    return run


@pytest.fixture
def launch():
    """Start a command in a process of its own."""
    started = []

    def start(*arguments, through=(), **options):
        command = [*through, sys.executable, "-m", "GAIL", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:  # It closes the pipes, and waits.
            process.kill()


@pytest.fixture(scope="session")
def cartpole_demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cartpole")
    record("CartPole-v1", episodes=2, out=folder)
    return folder


@pytest.fixture(scope="session")
def _cartpole_run(tmp_path_factory, cartpole_demos, short_cloning):
    out = tmp_path_factory.mktemp("runs") / "cartpole"
    return train(demos=cartpole_demos, out=out, steps=30_000, eval_episodes=4, quiet=True).path


@pytest.fixture
def cartpole_run(_cartpole_run, tmp_path):
    return Path(shutil.copytree(_cartpole_run, tmp_path / "cartpole-run"))


@pytest.fixture
def no_display(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
