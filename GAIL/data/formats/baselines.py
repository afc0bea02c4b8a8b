"""openai/baselines: arrays whose first axis is the episode."""

from GAIL.arrays import Columns
from GAIL.data.formats.assembly import EpisodeArrays, from_episodes, set_returns
from GAIL.data.memory import GAILMem


def is_baselines(arrays: Columns) -> bool:
    if not {"obs", "acs"} <= arrays.keys():
        return False
    observations = arrays["obs"]
    actions = arrays["acs"]
    by_episode = observations.ndim > 2 and observations.shape[:2] == actions.shape[:2]
    return "ep_rets" in arrays or observations.dtype.hasobject or by_episode


def read_baselines(source: object, arrays: Columns) -> GAILMem:
    rewards = arrays.get("rews", [None] * len(arrays["obs"]))
    parts = zip(arrays["obs"], arrays["acs"], rewards, strict=True)
    memory = from_episodes(source, (EpisodeArrays({"states": o}, a, r) for o, a, r in parts))
    if "ep_rets" in arrays:
        set_returns(memory, arrays["ep_rets"].astype(float), source)
    return memory
