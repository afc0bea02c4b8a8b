import subprocess
import sys
from pathlib import Path

from tests.conftest import ROOT


def test_a_package_imports_only_from_those_below_it():
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
