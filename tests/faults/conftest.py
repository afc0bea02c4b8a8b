import os

import pytest


@pytest.fixture
def full():
    """GAIL_FAULTS=full runs the whole suite. CI runs the quick part."""
    return os.environ.get("GAIL_FAULTS") == "full"
