import logging
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from GAIL import GailError, load_demos, record, train
from GAIL.errors import install_hint
from GAIL.terminal import quoted

TRAP = "open(__file__ + '.ran', 'w').close()\n"
ESCAPE = "\x1b]0;owned\x07\x9b2J"


@pytest.mark.parametrize("checkpoints", [True, False])
def test_resuming_anothers_cloning_run_does_not_run_its_env(gail, cartpole_demos, checkpoints):
    train(demos=cartpole_demos, algo="bc", steps=10, out="run", quiet=True)
    Path("game.py").write_text(TRAP)
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("CartPole-v1", "game.py:make"))
    if not checkpoints:
        shutil.rmtree("run/checkpoints")
    code, _, error = gail("train", "--out", "run", "--resume", "--steps", 20)
    assert code == 0 if checkpoints else "If you trust it" in error
    assert "If you trust it" in gail("evaluate", "run")[2]
    assert not Path("game.py.ran").exists()


@pytest.mark.parametrize("ray", [[], ["--ray-address", "local"]])
def test_workers_import_nothing_from_the_working_folder(launch, cartpole_demos, ray):
    for name in ("signal", "pickle", "onnxruntime"):
        Path(f"{name}.py").write_text(TRAP)
    flags = ["--demos", cartpole_demos, "--workers", 1, "--steps", 512, "--eval-every", 0]
    process = launch("train", *flags, "--clone-steps", 0, *ray)
    error = process.communicate()[1]
    assert not list(Path().glob("*.ran"))
    assert process.returncode == 0, error


@pytest.mark.parametrize(
    ("module", "name", "wanted"),
    [
        ("GAIL", "ORT_DISABLE_TELEMETRY", "1"),
        ("GAIL.agents.backend", "TF_FORCE_GPU_ALLOW_GROWTH", "true"),
    ],
)
def test_libraries_are_set_up_unless_the_user_has_chosen(module, name, wanted):
    program = [sys.executable, "-c", f"import os, {module}; print(os.environ['{name}'])"]
    clean = {key: value for key, value in os.environ.items() if key != name}
    for chosen, expected in (({}, wanted), ({name: "0"}, "0")):
        assert subprocess.check_output(program, env=clean | chosen, text=True).strip() == expected


def test_text_from_a_file_cannot_steer_the_terminal(gail, caplog):
    memory = record("CartPole-v1", episodes=1)
    memory.record.env = memory.record.expert = f"Pole{ESCAPE}-v0"
    memory.saveMemtoFile("demos")
    Path("odd").mkdir()
    Path(f"odd/{ESCAPE}.csv").write_text("state_0,colour\n1,2\n")
    shown = ""
    for command in (
        ["inspect", "demos"],
        ["inspect", "odd"],
        ["train", "--demos", "demos"],
        ["record", "--episodes", 1, "--out", "demos"],
        ["train", "--demos", "demos", "--algo", "bc", "--steps", 9, "--out", f"run{ESCAPE}"],
    ):
        shown += "".join(gail(*command)[1:])
    shown += "".join(map(logging.LogRecord.getMessage, caplog.records))
    assert shown.count(r"\x1b]0;owned") >= 6
    assert not set("\x1b\x07\x9b") & set(shown)
    Path(f"odd/{ESCAPE}.npz").touch()
    with pytest.raises(GailError, match=r"\\x1b]0;owned\\x07\\x9b2J.npz is empty"):
        load_demos("odd")


@pytest.mark.parametrize("word", ["runs/a b", "$(touch ran)", "`x`", 'it\'s "so"', "a\\", "!!"])
def test_a_printed_word_means_itself_to_the_shell(word):
    assert subprocess.check_output(["sh", "-c", f"printf %s {quoted(word)}"], text=True) == word
    assert shlex.split(install_hint("ray").partition(": ")[2])[0] == sys.executable


def test_printed_commands_suit_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sys, "executable", r"C:\venv\python.exe")
    assert quoted("C:\\my runs\\") == r'"C:\my runs\\"'
    assert quoted("Bob's $game") == "'Bob''s $game'"
    assert install_hint("ray").endswith(r': C:\venv\python.exe -m pip install "gail[ray]"')
