import re
from pathlib import Path

from GAIL.envs.source import find_env
from GAIL.views.controls import read_controls
from tests.conftest import ROOT


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_python_examples_run():
    names = {}
    for example in blocks("python.md", "python"):
        exec(example, names)
    assert names["action"] in (0, 1)
    assert names["batch"].memNum == 250


def test_the_example_controls_fit_the_aiming_game():
    Path("keys.toml").write_text(blocks("recording.md", "toml")[0])
    controls = read_controls(Path("keys.toml"), find_env("GAIL/Aim-v0").open().spaces.action)
    assert controls.action({"d": 1, "mouse_x": 25}).tolist() == [2, 0, 0.5, 0]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[^):]*\)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
