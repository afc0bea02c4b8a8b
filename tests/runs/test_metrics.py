from pathlib import Path

from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import MetricsWriter, read_metrics


def test_a_new_metric_gets_a_column_and_outlasts_a_resume(tmp_path):
    run = RunFolder(tmp_path)
    rows = [{"steps": 1, "kl": 0.5}, {"steps": 2, "novelty": 3}, {"steps": 3, "kl": 1}]
    with MetricsWriter(run, 0) as writer:
        for row in rows:
            writer.write(row)
    assert read_metrics(run.metrics) == rows
    with MetricsWriter(run, 2):
        assert read_metrics(run.metrics) == rows[:2]


def test_a_row_waits_for_a_reader_that_holds_the_file(monkeypatch):
    run = RunFolder(Path())
    opened = Path.open
    refusals = [PermissionError(), PermissionError()]

    def busy(path, *arguments, **options):
        if refusals:
            raise refusals.pop()
        return opened(path, *arguments, **options)

    with MetricsWriter(run, 0) as writer:
        monkeypatch.setattr(Path, "open", busy)
        writer.write({"steps": 5, "kl": 1.0})
    assert read_metrics(run.metrics) == [{"steps": 5, "kl": 1.0}]
