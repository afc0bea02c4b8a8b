"""Decides which of a file's columns or arrays is the state, the action and so on."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from GAIL.errors import InputError, did_you_mean
from GAIL.terminal import listed, quoted

NAMES = {
    "state": "states obs observations state observation",
    "action": "actions acts acs action act",
    "reward": "rewards rews reward rew next_reward",
    "done": "dones done episode_ends ends is_done next_done dones_float",
    "last": "episode_terminals is_last",
    "terminated": "terminals terminations terminated terminal is_terminal terminateds "
    "is_terminated",
    "truncated": "timeouts truncations truncated timeout truncateds next_truncated is_truncated",
    "start": "episode_starts episode_start starts is_first",
    "episode": "episode episodes episode_id episode_ids episode_index episode_number "
    "trajectory_id episode_idx episode_num ep ep_id eps_id traj_id",
    "step": "step steps t timestep timesteps time_step frame frame_index",
    "time": "time timestamp datetime",
    "env": "env_id env_idx env_index agent_id",
    "next_state": "next_states next_state next_obs next_observations next_observation obs_next "
    "state_next states_next observations_next new_obs new_state state_prime obs_prime",
    "length": "lengths length episode_lengths traj_lengths ep_lens",
    "return": "episode_returns ep_rets",
}
WIDE = ("state", "action", "next_state")
MARKS = ("done", "last", "terminated", "truncated", "start")
LABELS = ("episode", "env")
COUNTS = ("step", "time")
AXES = ("step", "episode,step", "step,env")
OPTIONS = ("axes", "kinds", "choices")
_ROLES = {name: role for role, names in NAMES.items() for name in names.split()}
_DECORATION = ("expert", "demo", "demos", "human", "all", "data", "list", "array", "train", "traj")
_ABOUT_ACTIONS = re.compile(
    r"(log_?)?(p|probs?|probability|probabilities|logits?)(_\d+)?|(masks?|mean|std|dist)(_\d+)?"
    r"|name|names|label|time|timestamp|value|noise|entropy|dim|space|(next|prev|previous|last)(_\d+)?"
)
_BOOKKEEPING = re.compile(
    r"|unnamed.*|_*index.*|id|row|t|time(stamp|_?step)?( .*)?|steps?|frame(_index)?"
    r"|notes?|comments?|task_index|infos?"
)

Choice = dict[str, list[str]]
"""By role, what `--columns` names for it, and its `OPTIONS`."""


class NoStatesError(InputError):
    """Nothing in the file looks like demonstrations."""


class Part(NamedTuple):
    name: str
    label: str
    """What is left of the name without its role: `speed` of `state_speed`."""
    columns: slice | None = None


def read_choice(flags: Sequence[str]) -> Choice:
    choice: Choice = {}
    for flag in flags:
        word, sign, names = str(flag).partition("=")
        word = word.strip().lower()
        role = word if word in (*NAMES, *OPTIONS) else _ROLES.get(word)
        if not (sign and role):
            raise InputError(
                f"--columns cannot read {flag!r}.{did_you_mean(word, NAMES)} Write ROLE=NAMES, as "
                f"in state=x,vx action=a. The roles are {', '.join([*NAMES, *OPTIONS])}."
            )
        choice.setdefault(role, []).extend(filter(None, map(str.strip, names.split(","))))
    if "axes" in choice and ",".join(choice["axes"]) not in AXES:
        raise InputError(f"--columns axes= takes {' or '.join(AXES)}.")
    return choice


def words_of(name: str) -> list[str]:
    """A sign counts as a word. A hyphen between two words is none."""
    name = re.sub(r"(?<![^\W_])-(?=[^\W_])|(?<=[^\W_])-(?![^\W_])", "_minus_", name)
    return re.findall(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![^\W\d_A-Z])|\d+", name.replace("+", "_plus_"))


@lru_cache(4096)
def role_of(name: str) -> tuple[str, str] | None:
    """Return what a name says that it holds, and the rest of it: `State[2]` gives state and 2."""
    words = words_of(name)
    while (
        len(words) > 1 and words[0].lower() in _DECORATION and "_".join(words).lower() not in _ROLES
    ):
        words.pop(0)
    lower = [word.lower() for word in words]
    if len(words) == 2 and lower[0] in ("s", "a") and words[1].isdigit():
        return ("state" if lower[0] == "s" else "action"), words[1]
    if second := re.fullmatch(r"(?:obs|state)2_(\d+)", name):
        return "next_state", second[1]
    for count in (2, 1):
        role = _ROLES.get("_".join(lower[:count]))
        rest = "_".join(words[count:])
        rest = "" if rest.lower() in _DECORATION else rest
        if role == "action" and _ABOUT_ACTIONS.fullmatch(rest.lower()):
            return None
        if role and (role in WIDE or not rest or re.search(r"[(\[]", name)):
            return role, rest if role in WIDE else ""
    return None


def is_bookkeeping(name: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(name.lower()))


def assign(
    source: object, names: Sequence[str], choice: Choice, known: dict[str, tuple[str, str] | None]
) -> dict[str, list[Part]]:
    """Return each role's parts, in order. `known` says what some names hold, whatever they say."""
    chosen = {
        role: [part for pattern in patterns for part in _named(source, pattern, names)]
        for role, patterns in choice.items()
        if role not in OPTIONS
    }
    taken = {part.name for parts in chosen.values() for part in parts if part.columns is None}
    found: dict[str, list[Part]] = defaultdict(list)
    for name in names:
        role = known[name] if name in known else role_of(name)
        if role and role[0] not in chosen and name not in taken:
            found[role[0]].append(Part(name, role[1]))
    _settle_next(found, chosen, names)
    if "done" in chosen:  # The user's word on where episodes end is the only one.
        found = {role: parts for role, parts in found.items() if role not in (*MARKS, "episode")}
    ordered = {role: _in_order(source, role, parts) for role, parts in found.items()}
    roles = {role: parts for role, parts in (ordered | chosen).items() if parts}
    if "next_state" in chosen and "next_state" in roles:
        roles["next_state"] = _keyed_like(roles["next_state"], roles.get("state", []))
    return roles


def as_columns_flag(*words: str) -> str:
    return "--columns " + " ".join(
        x if re.fullmatch(r"[\w=,.:-]+", x) else quoted(x) for x in words
    )


def _named(source: object, pattern: str, names: Sequence[str]) -> list[Part]:
    """A pattern is a name, `obs*`, a group, `first-last`, or some columns of one, as `all[0-2]`."""

    def parts(matching: Sequence[str]) -> list[Part]:
        return [Part(name, (role_of(name) or ("", name))[1]) for name in matching]

    wanted = pattern.replace("/", ".")
    plain = {name.replace("/", ".").lower(): name for name in names}
    if exact := (
        [pattern] if pattern in names else [plain[k] for k in plain if k == wanted.lower()]
    ):
        return parts(exact)
    cut = re.fullmatch(r"(.*?)\[?(\d{1,9})(?:-(\d{1,9}))?\]?", wanted)
    arrays = plain if "[" in wanted else {"": names[0]} if len(names) == 1 else {}
    if cut and (whole := arrays.get(cut[1].lower())):
        return [Part(whole, "", slice(int(cut[2]), int(cut[3] or cut[2]) + 1))]
    first, _, last = pattern.partition("-")
    if first in names and last in names[names.index(first) :]:
        return parts(names[names.index(first) : names.index(last) + 1])
    like = [name for name in names if fnmatchcase(name, wanted) or name.startswith(f"{wanted}.")]
    if like:
        if len({re.sub(r"\d+", "#", name) for name in like}) == 1:  # Only their numbers differ.
            like.sort(key=lambda name: [int(x) for x in re.findall(r"\d{1,18}", name)])
        return parts(like)
    raise NoStatesError(
        f"--columns names {pattern!r}, which {source} does not have.{did_you_mean(pattern, names)} "
        f"It has {listed(map(repr, names), 40)}."
    )


def _keyed_like(parts: list[Part], others: list[Part]) -> list[Part]:
    """Put `after.b` and `after.a` in the order of `obs.a` and `obs.b`."""
    by_key = {part.name.partition(".")[2]: part for part in parts}
    keys = [part.name.partition(".")[2] for part in others]
    alike = len(by_key) == len(parts) and sorted(by_key) == sorted(keys)
    return [by_key[key] for key in keys] if alike else parts


def _settle_next(
    found: dict[str, list[Part]], chosen: dict[str, list[Part]], names: Sequence[str]
) -> None:
    """`state_x_next` follows `state_x`, but `state_next_pipe` is itself part of the state."""
    places = {name: i for i, name in enumerate(names)}
    labels = {part.label.lower() for part in found["state"]}
    for part in list(found["state"]):
        if part.label.lower().endswith("_next") and part.label.lower()[:-5] in labels:
            found["state"].remove(part)
            found["next_state"].append(Part(part.name, part.label[:-5]))
    for part in list(found["next_state"]):
        has_twin = part.label.lower() in labels or not part.label or part.label.isdigit()
        if labels and not has_twin and role_of(words_of(part.name)[0]):
            found["next_state"].remove(part)
            found["state"].append(Part(part.name, f"next_{part.label}"))
    found["state"].sort(key=lambda part: places[part.name])
    states = chosen.get("state", found["state"])
    following = {part.label.lower(): part for part in found["next_state"]}
    alike = all(part.label.lower() in following for part in states)
    found["next_state"] = [following[part.label.lower()] for part in states] if alike else []


def _in_order(source: object, role: str, parts: list[Part]) -> list[Part]:
    if role not in WIDE or not parts or not all(part.label.isdigit() for part in parts):
        return parts
    parts = sorted(parts, key=lambda part: int(part.label))
    if int(parts[-1].label) - int(parts[0].label) >= len(parts):
        raise InputError(
            f"{source}: the {role}s are numbered {listed((part.label for part in parts), 20)}. "
            f"Add the missing ones, or name those to use with --columns {role}=NAMES."
        )
    return parts
