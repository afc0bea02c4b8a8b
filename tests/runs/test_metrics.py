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
