"""The command that a user will want after recording."""

from pathlib import Path

from GAIL.config.adapters import adapters_of
from GAIL.data.record import Record
from GAIL.envs.trust import code_in
from GAIL.runs.folder import RunFolder
from GAIL.terminal import quoted


def training_command(record: Record, out: Path, corrected: str | None) -> str:
    """Packs are not trusted to name code, so the command repeats whatever does."""
    words = ["gail train --demos"]
    if corrected and (demos := RunFolder(Path(corrected)).demos).is_dir():
        words.append(quoted(demos))
    words.append(quoted(out))
    if corrected and len(words) == 2:  # Corrections alone can only be cloned.
        words.append("--algo bc")
    if corrected and RunFolder(Path(corrected)).is_run():
        words += ["--init-from", quoted(corrected)]
    if ":" in (record.env or ""):
        words += ["--env", quoted(record.env)]
    for flag in dict(code_in(adapters_of(record.adapters))):
        words += [f"--{flag}", *map(quoted, record.adapters[flag])]
    return " ".join(words)
