from html.parser import HTMLParser
from pathlib import Path

from gymnasium import spaces

from GAIL import convert, record, report
from GAIL.spaces import Spaces

HOSTILE = '<script>alert("$x_$")</script>'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value[:14] for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_from_files_stay_text_in_a_dataset_report_and_out_of_csv():
    memory = record("Pendulum-v1", episodes=2)
    memory.record.env = memory.record.expert = HOSTILE
    observation = spaces.Dict({f"={HOSTILE}": spaces.Box(-9, 9, (3,))})
    memory.record.spaces = Spaces.of(observation, memory.record.spaces.action.space)
    memory.saveMemtoFile("<b>demos")
    page = Parsed(report("<b>demos"))
    assert "script" not in page.tags
    assert HOSTILE in page.text
    assert "Dataset: <b>demos" in page.text
    assert page.links == ["data:image/png"] * 3
    assert "=" not in convert("<b>demos", "table.csv")[0].read_text()


def test_a_run_report_has_its_curves_and_a_clip(gail, cartpole_run, no_display):
    assert gail("report", cartpole_run, "--out", "run.html")[0] == 0
    page = Parsed("run.html")
    assert sorted(page.links) == ["data:image/gif"] + ["data:image/png"] * 6
    assert "The policy plays as well as the demonstrations" in page.text
