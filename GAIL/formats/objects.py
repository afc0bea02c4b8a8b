"""Demonstrations as Python's own lists and dicts: JSON, JSON Lines, and trusted pickles."""

import io
import json
import pickle
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.pack import natural_order, needs_pickle
from GAIL.errors import InputError
from GAIL.files import as_text
from GAIL.formats.fields import Fields, PerEpisode, flattened, of_arrays, transposed
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields
from GAIL.formats.roles import NoStatesError, role_of
from GAIL.spaces.tree import MAX_DEPTH
from GAIL.terminal import listed, logger

log = logger(__name__)

_JSON_GROWTH = 10
_ARRAY_LIBRARIES = ("numpy", "pandas", "torch", "jax", "tensorflow")
_LINES = (".jsonl", ".ndjson")
_JSON = re.compile(r'\s*(\{\s*"|\[\s*(\{|\[\s*[\[{]))')


def find_pickle(file: Candidate) -> Found | None:
    old = file.suffix in (".pkl", ".pickle") and file.head.startswith((b"(", b"}", b"]"))
    if not (old or (file.head.startswith(b"\x80") and file.head[1:2] in b"\2\3\4\5")):
        return None
    if not file.trust_pickle:
        raise needs_pickle(file.path, "the file")
    return Found(file.path, lambda: ("pickle", _read(file, _unpickled(file))))


def find_json(file: Candidate) -> Found | None:
    named = file.suffix in (".json", *_LINES)
    if not (_JSON.search(file.opening) if named else file.chosen and _JSON.match(file.opening)):
        return None
    return Found(file.path, lambda: _read_json(file))


def fields_of(source: object, content: Any) -> Fields:
    """Take a dict of arrays, or a list of steps, or a list of episodes of either kind."""
    if isinstance(content, Mapping):
        if episodes := _episodes_in(source, content):
            return fields_of(source, episodes)
        return _of_lists(source, dict(flattened(source, _from_pandas(content))))
    if not (isinstance(content, Sequence | np.ndarray) and len(content) and _is_record(content[0])):
        raise NoStatesError(
            f"{source} is not a list of episodes or steps, nor a dict of arrays. Save a list of "
            "dicts, each with an 'observation' and an 'action' array."
        )
    if isinstance(content, tuple) and not any(map(_is_step, content)):  # As (states, actions).
        return _of_lists(source, {str(i): x for i, x in enumerate(content)})
    if all(map(_is_pair, content)) and any(len(x[0]) > 1 for x in content):  # Godot RL Agents.
        observations, actions = map(PerEpisode, zip(*content, strict=True))
        return of_arrays(source, {"observations": observations, "actions": actions})
    content = [
        x["steps"]
        if isinstance(x, Mapping)
        and isinstance(x.get("steps"), list)
        and len(x["steps"])
        and _is_step(x["steps"][0])
        else x
        for x in content
    ]
    if all(isinstance(x, list) and x and _is_step(x[0]) for x in content):
        episodes = [transposed(source, list(map(_as_dict, steps))) for steps in content]
        return of_arrays(
            source, {k: PerEpisode(v) for k, v in transposed(source, episodes).items()}
        )
    columns = transposed(source, list(map(_as_dict, content)))
    if _are_episodes(columns):
        return _of_lists(source, {name: PerEpisode(values) for name, values in columns.items()})
    fields = _of_lists(source, columns)
    fields.is_table = True
    return fields


def _of_lists(source: object, lists: dict[str, Any]) -> Fields:
    parts = (part for name, values in lists.items() for part in _split(source, name, values))
    return of_arrays(source, dict(parts))


def _from_pandas(content: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Its `to_json` gives each column as a dict, by the rows' numbers."""
    if all(isinstance(x, Mapping) and all(str(k).isdigit() for k in x) for x in content.values()):
        return {name: list(column.values()) for name, column in content.items()}
    return content


class _Unpickler(pickle.Unpickler):
    """An object whose class is not installed still has its attributes, which are all we read."""

    def find_class(self, module: str, name: str) -> Any:
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            if module.partition(".")[0] in _ARRAY_LIBRARIES or not name[:1].isupper():
                raise ImportError(f"it holds a {module}.{name}") from None
            return type(name, (_StandIn,), {})


class _StandIn:
    def __new__(cls, *values: Any) -> Any:
        """A named tuple is stored as its values alone."""
        return values if values else object.__new__(cls)


def _unpickled(file: Candidate) -> Any:
    """Return the one object in the file, or a list of those that were dumped one after another."""
    stream = io.BytesIO(data := file.content(2))
    objects = []
    while stream.tell() < len(data):
        objects.append(_Unpickler(stream).load())
    return objects if objects[1:] else objects[0]


def _read(file: Candidate, content: Any) -> GAILMem:
    return read_fields(fields_of(file.path, content), file.choice)


def _read_json(file: Candidate) -> tuple[str, GAILMem]:
    content = _json(file)
    is_godot = isinstance(content, list) and all(map(_is_pair, content))
    return "godot" if is_godot else "json", _read(file, content)


def _json(file: Candidate) -> Any:
    """Return the one value in the file, or a list of those on its lines."""
    text = as_text(file.content(_JSON_GROWTH))
    decoder = json.JSONDecoder()
    space = re.compile(r"[\s\ufeff]*")
    values = []
    at = 0
    try:
        while (at := space.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except RecursionError:
        raise InputError(f"{file.path} is nested over the limit of {MAX_DEPTH} levels.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.path}, line {error.lineno} is not valid JSON ({error.msg}). Mend that line, or "
            "delete it if it is a note, or what is left of a recording that was cut off."
        ) from None
    one_line = file.suffix in _LINES and (isinstance(values[0], dict) or _is_pair(values[0]))
    return values if values[1:] or one_line else values[0]


def _episodes_in(source: object, content: Mapping[Any, Any]) -> list[Any] | None:
    """Find a list under one key, as `episodes`, or episodes under numbered keys."""
    if any(role_of(str(key)) == ("state", "") for key in content):
        return None

    def listing(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and isinstance(value[0], Mapping)

    numbered = all(re.search(r"\d$", str(key)) and not role_of(str(key)) for key in content)
    if numbered and all(isinstance(x, Mapping) or listing(x) for x in content.values()):
        return [content[k] for k in sorted(content, key=lambda k: natural_order(Path(str(k))))]
    keys = [key for key, value in content.items() if listing(value)]
    if len(keys) != 1:
        return None
    if others := [key for key in content if key not in keys]:
        log.warning(
            "%s: the steps are read from %r, and not from %s.", source, keys[0], listed(others)
        )
    return list(content[keys[0]])


def _split(source: object, name: str, value: Any) -> list[tuple[str, Any]]:
    """Turn a list of Dict observations, or such a list for each episode, into a list a key."""
    kind = (role_of(name) or [""])[0]
    if kind not in ("state", "action", "next_state") or not isinstance(value, list) or not value:
        return [(name, value)]
    if isinstance(value[0], Mapping):
        parts = transposed(source, value)
    elif isinstance(value[0], list) and value[0] and isinstance(value[0][0], Mapping):
        by_episode = transposed(source, [transposed(source, steps) for steps in value])
        parts = {key: PerEpisode(x) for key, x in by_episode.items()}
    else:
        return [(name, value)]
    return [(f"{name}.{key}", part) for key, part in parts.items()]


def _are_episodes(columns: dict[str, list[Any]]) -> bool:
    """Records whose states differ in length are. Where all are alike, their shapes must tell."""
    states = (values for name, values in columns.items() if (role_of(name) or [""])[0] == "state")
    lengths = {len(x) for x in next(states, []) if isinstance(x, list | tuple) or np.ndim(x)}
    return len(lengths) > 1


def _is_record(value: Any) -> bool:
    return (
        isinstance(value, Mapping | list | tuple)
        or hasattr(value, "__dict__")
        or bool(np.ndim(value))
    )


def _is_step(value: Any) -> bool:
    return isinstance(value, Mapping | tuple) or hasattr(value, "__dict__")


def _is_pair(episode: Any) -> bool:
    if not (isinstance(episode, list | tuple) and len(episode) == 2):
        return False
    if not all(isinstance(x, list) or np.ndim(x) for x in episode):
        return False
    observations, actions = episode
    return len(observations) - len(actions) in (0, 1) and all(map(_is_record, observations[:1]))


def _as_dict(record: Any) -> Mapping[Any, Any]:
    """What has no names is numbered from 0."""
    if isinstance(record, Mapping):
        return record
    if hasattr(record, "_asdict"):
        return dict(record._asdict())
    return dict(enumerate(record)) if isinstance(record, Sequence | np.ndarray) else vars(record)
