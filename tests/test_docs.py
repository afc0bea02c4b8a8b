import inspect
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

import GAIL
from GAIL import export, recipe
from GAIL.cli.main import COMMANDS
from GAIL.envs.finding import find_env
from GAIL.policy.acting import Policy
from GAIL.window.controls import read_controls
from tests.conftest import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_examples_run(monkeypatch):
    monkeypatch.setattr(recipe, "EVALUATION_EPISODES", (3, 3))
    names = {}
    for example in blocks("python.md", "python") + blocks("correcting.md", "python"):
        exec(example, names)
    assert names["action"] in (0, 1)
    assert names["batch"].memNum == 250
    logged = names["mlflow"].search_runs(search_all_experiments=True, output_format="list")
    assert logged[0].data.metrics["steps"] == 4096


def test_the_example_controls_fit_the_aiming_game():
    Path("keys.toml").write_text(blocks("recording.md", "toml")[0])
    controls = read_controls(Path("keys.toml"), find_env("GAIL/Aim-v0").open().spaces.action)
    assert controls.action({"d": 1, "mouse_x": 25}).tolist() == [2, 0, 0.5, 0]


def run_commands(gail, text, expert, steps):
    """Run each `gail` line briefly. tests/window has the keys: here a script plays and corrects."""
    printed = []
    for line in re.findall(r"^gail .*", text, re.MULTILINE):
        _, command, *flags = shlex.split(
            line.replace("--expert human", f"--expert {expert}"), comments=True
        )
        if command == "watch":
            command, flags = "record", ["--expert", expert, "--policy", *flags]
        shorter = {"train": ["--steps", steps, "--clone-steps", steps, "--eval-episodes", 3]}
        shorter |= {name: ["--episodes", 3] for name in ("record", "evaluate", "compare")}
        code, output, errors = gail(command, *flags, *shorter.get(command, []))
        assert code == 0, (line, errors)
        printed.append(output)
    return "".join(printed)


def test_the_readmes_commands_run(gail):
    (commands,) = [block for block in blocks("../README.md", "sh") if "gail record" in block]
    run_commands(gail, commands, "scripted", 1024)
    assert Path("lander.onnx").exists()


def test_the_tutorials_commands_run(gail):
    shutil.copy(ROOT / "examples/catch.py", ".")
    commands = "".join(blocks("tutorial.md", "sh"))
    assert run_commands(gail, commands, "catch.py:casual_player", 2048).count("its score is") == 6
    assert GAIL.evaluate("catch.onnx", "catch.py:Catch", episodes=2).lengths


def test_every_flag_in_the_docs_exists(gail, capfd):
    helps = {}
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            gail(command, "--help-all" if command == "train" else "--help")
        helps[command] = set(re.findall(r"--[a-z-]+", capfd.readouterr().out)) | {"--help-all"}
    pages = {x.name: x.read_text() for x in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
    short_help = gail("train", "--help")[1]
    assert len(short_help.splitlines()) <= 32
    pages["--help"] = "gail train " + short_help.replace("\n", " ")
    for name, page in pages.items():
        for command, rest in re.findall(r"\bgail (\w+) ([^`#\n]*)", page):
            assert set(re.findall(r"--[a-z-]+", rest)) <= helps.get(command, set()), (name, command)


def test_every_public_name_has_an_entry_of_its_own():
    page = (ROOT / "docs" / "python.md").read_text()
    entries = "\n".join(re.findall(r"^\| `[^|]*|^#+ .*", page, re.MULTILINE))
    assert [name for name in GAIL.__all__ if not re.search(rf"[` ]{name}\b", entries)] == []


def test_the_example_scripts_run(cartpole_run, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(export(cartpole_run, "pole.onnx")), "CartPole-v1"])
    tested_apart = {ROOT / "examples" / name for name in ("catch.py", "doom.py", "own_reward.py")}
    for script in sorted(set((ROOT / "examples").glob("*.py")) - tested_apart):
        runpy.run_path(str(script), run_name="__main__")
        assert float(capsys.readouterr().out.split()[-1].rstrip("%")) >= 80, script.name


def test_the_doom_example_records_trains_and_exports(monkeypatch):
    monkeypatch.setattr(recipe, "EVALUATION_EPISODES", (1, 1))
    monkeypatch.setattr(recipe, "CLONING_UPDATES", 6)
    runpy.run_path(str(ROOT / "examples/doom.py"))["main"](episodes=4, steps=64, scored=1)
    demos = GAIL.load_demos("demos/doom")
    assert (demos.episode_returns() > 0).all()
    assert (demos.states.shape[1], demos.columns()["image_0"].shape[1:]) == (0, (120, 160, 3))
    assert Path("doom.onnx").exists()


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[^):]*\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_documented_arguments_come_in_their_real_order():
    page = (ROOT / "docs/python.md").read_text()
    calls = re.findall(r"`(policy\.)?(\w+)\((\w+(?:, \w+=None)+)[,)]", page)
    assert {"act_batch", "load_demos", "load_policy"} <= {name for _, name, _ in calls}
    for method, name, arguments in calls:
        real = inspect.signature(getattr(Policy if method else GAIL, name)).parameters
        shown = arguments.replace("=None", "").split(", ")
        assert [x for x in real if x != "self"][: len(shown)] == shown
