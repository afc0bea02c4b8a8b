"""A scripted player of the game in this folder."""

from typing import Any

import numpy as np


def play(observation: Any) -> dict[str, Any]:
    """Head for the gem, swerve around the ghost, and grab when it is in reach."""
    _, gem, ghost = (complex(x, y) for x, y in np.reshape(observation, (3, 2)))
    side = 1 if (ghost.conjugate() * gem).imag > 0 else -1
    fear = max(0.0, (0.45 - abs(ghost)) / 0.15)
    course = gem / (abs(gem) + 1e-6) - fear * ghost / (abs(ghost) + 1e-6) * (1 - 0.9j * side)
    course /= max(abs(course), 1e-6)
    return {"move": np.array([course.real, course.imag], np.float32), "grab": int(abs(gem) < 0.24)}
