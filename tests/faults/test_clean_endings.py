import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from GAIL import GailError, convert, record, train
from GAIL.files import replace_file
from tests.faults.test_surroundings import disk_of
from tests.toys import wait_for


def test_sigterm_leaves_no_temporary_file(launch, cartpole_demos):
    Path("temp").mkdir()
    variables = os.environ | {"TMPDIR": str(Path("temp").resolve())}
    for command, temporary in (
        (["record", "--episodes", 9999, "--out", "demos"], "demos/.[!.]*"),
        (["replay", cartpole_demos, "--video", "film.gif"], "temp/*/*"),
    ):
        process = launch(*command, env=variables)
        wait_for(lambda temporary=temporary: any(Path().glob(temporary)))
        process.terminate()
        assert (process.communicate()[1].splitlines()[-1], process.returncode) == ("Stopped.", 130)
        assert not any(Path().glob(temporary))


def test_a_full_disk_leaves_no_part_of_a_minari_dataset(launch, cartpole_demos):
    process = launch("convert", cartpole_demos, "--format", "minari", "--out", "x", **disk_of(9000))
    error = process.communicate()[1]
    assert (process.returncode, len(error.splitlines())) == (1, 1)
    assert "File too large" in error
    assert not os.listdir()


@pytest.mark.parametrize("command", [["--help"], ["train", "--help"], ["record"]])
def test_a_closed_pipe_is_no_error_to_report(launch, command):
    reading, writing = os.pipe()
    os.close(reading)
    variables = {k: v for k, v in os.environ.items() if k != "PYTHONUNBUFFERED"}
    process = launch(*command, stdout=writing, env=variables)
    os.close(writing)
    assert process.communicate()[1] == ""


def test_a_seed_or_a_path_past_its_limit_is_refused(gail, cartpole_run, cartpole_demos):
    for command in (["record"], ["evaluate", cartpole_run]):
        assert "seed must be from 0 to" in gail(*command, "--seed", 10**30)[2]
    long = "x" * 300
    for command in (
        ["record", "--out", long],
        ["train", "--out", long],
        ["inspect", long],
        ["evaluate", long],
        ["convert", cartpole_demos, "--out", long],
        ["report", cartpole_demos, "--out", f"{long}.html"],
        ["export", cartpole_run, "--onnx", f"{long}.onnx"],
    ):
        code, _, error = gail(*command)
        assert (code, "too long" in error, "shorter" in error) == (1, True, True), command
    for call in (
        lambda: record("CartPole-v1", out=long),
        lambda: train(out=long),
        lambda: convert(cartpole_demos, long),
    ):
        with pytest.raises(GailError, match="too long"):
            call()


INTERRUPTED_IMPORT = """
import os, signal, sys
class Interrupt:
    def find_spec(self, name, *_):
        if name == sys.argv[1]:
            try:
                os.kill(os.getpid(), signal.SIGINT)
                sum(range(999))
            except KeyboardInterrupt as error:  # As compiled modules do.
                raise ImportError("initialization failed") from error
sys.meta_path.insert(0, Interrupt())
from GAIL.cli.main import main
sys.exit(main(["train"]))
"""


@pytest.mark.parametrize("module", ["logging", "numpy", "onnxruntime"])
def test_ctrl_c_while_libraries_load(module):
    command = [sys.executable, "-c", INTERRUPTED_IMPORT, module]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "Stopped.\n")


def test_ctrl_c_at_a_terminal_does_not_reach_starting_workers(launch, cartpole_demos):
    Path("slow").mkdir()
    Path("slow/sitecustomize.py").write_text(
        "import sys, time\nif '-c' in sys.argv: open('starting', 'w').close(); time.sleep(2)"
    )
    variables = os.environ | {"PYTHONPATH": f"slow:{os.environ['PYTHONPATH']}"}
    flags = ["--demos", cartpole_demos, "--workers", 1]
    process = launch("train", *flags, env=variables, start_new_session=True)
    wait_for(Path("starting").exists)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_a_file_that_windows_holds_open_is_replaced_once_it_is_closed(monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 3, Path.replace

    def as_on_windows(staged, target):
        if refusals:
            raise refusals.pop()
        return replace(staged, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    replace_file(Path("file"), "new")
    refusals += [PermissionError(13, "Access is denied")] * 99
    with pytest.raises(GailError, match="Close any program that has it open"):
        replace_file(Path("file"), "newer")
    assert (os.listdir(), Path("file").read_text()) == (["file"], "new")
