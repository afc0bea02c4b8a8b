"""One run, which notes when each round ended and keeps some policies to score.

Arguments: the settings as JSON, and the time.time() of the launch.
"""

import json
import sys
import time
from pathlib import Path

from GAIL import train
from GAIL.policy.file import PolicyData, write_policy

KEEP_EVERY = 5


def main(settings: dict[str, object], launched: float) -> None:
    rounds: list[tuple[float, float]] = []
    policies: dict[int, PolicyData] = {}

    def note(row: dict[str, float], policy: PolicyData) -> None:
        rounds.append((row["steps"], time.time() - launched))
        if len(rounds) % KEEP_EVERY == 0 and len(rounds) < 300:
            policies[len(rounds) - 1] = policy

    run = train(quiet=True, on_round=note, eval_every=0, **settings)  # type: ignore[arg-type]
    seconds = time.time() - launched
    for i, policy in policies.items():
        write_policy(Path(run, f"round-{i:04d}.npz"), policy)
    print(json.dumps({"rounds": rounds, "seconds": seconds}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), float(sys.argv[2]))
