"""The one place that knows Gymnasium's spaces, and how their values become columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from GAIL.errors import InputError
from GAIL.spaces.actions import ActionSpec
from GAIL.spaces.ignored_keys import text_keys, without
from GAIL.spaces.observations import ObservationSpec
from GAIL.spaces.tree import Leaf, Space, from_json, to_json

__all__ = ["ActionSpec", "ObservationSpec", "Space", "Spaces"]


@dataclass(frozen=True)
class Spaces:
    """What an agent sees, and what it can do."""

    observation: ObservationSpec
    action: ActionSpec
    sensors: tuple[str, ...] | None = None
    """For a Unity behavior, the name of each part of the observation."""
    entities: tuple[int, ...] = ()
    """The parts that are entities in no order, padded with zeros, as in a Unity BufferSensor."""
    text: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    whole: Space | None = None
    """The keys that were left out, and the observation's space with them. Not stored."""
    flattened: tuple[Leaf, ...] = field(default=(), compare=False)
    """The parts that Gymnasium's FlattenObservation joins into the observation. Not stored."""
    names: dict[str, list[str]] = field(default_factory=dict, compare=False)
    """Where the spaces were guessed from a table, its `state` and `action` columns."""

    @classmethod
    def of(cls, observation_space: Space, action_space: Space, ignore: Sequence[str] = ()) -> Self:
        text = tuple(text_keys(observation_space))
        kept = ObservationSpec(without(observation_space, (*text, *ignore)))
        whole = observation_space if text or ignore else None
        return cls(kept, ActionSpec(action_space), text=text, ignored=tuple(ignore), whole=whole)

    @classmethod
    def from_json(cls, description: dict[str, Any]) -> Self:
        plain = cls.of(from_json(description["observation"]), from_json(description["action"]))
        sensors = description.get("sensors")
        names = None if sensors is None else tuple(map(str, sensors))
        entities = tuple(description.get("entities", ()))
        if any(len(plain.observation.leaves[i].shape) != 2 for i in entities):
            raise ValueError("a list of entities does not have two axes")
        columns = {role: list(map(str, x)) for role, x in description.get("names", {}).items()}
        return cls(plain.observation, plain.action, names, entities, names=columns)

    def to_json(self) -> dict[str, Any]:
        optional = {"entities": self.entities, "names": self.names}
        return {
            "observation": to_json(self.observation.space),
            "action": to_json(self.action.space),
            "sensors": self.sensors,
        } | {key: value for key, value in optional.items() if value}

    def with_entities(self, keys: Sequence[str]) -> Self:
        """Mark more parts as lists of objects. A Box that is the whole is `observation`."""
        spec = self.observation
        lists = {
            ".".join(map(str, leaf.path)) or "observation": i
            for i, (leaf, (name, _)) in enumerate(zip(spec.leaves, spec.places, strict=True))
            if len(leaf.shape) == 2 and name not in spec.images and not leaf.choices()
        }
        if unknown := [key for key in keys if key not in lists]:
            choices = f"Give {' or '.join(lists)}." if lists else f"{spec} has none."
            raise InputError(
                f"--entities {unknown[0]} is not a Box with a row for each object. {choices}"
            )
        return replace(self, entities=tuple(sorted({*self.entities, *(lists[x] for x in keys)})))

    def is_grid(self, part: int) -> bool:
        """Tell a Unity GridSensor from a camera. Only its name does."""
        return "grid" in "".join((self.sensors or ())[part : part + 1]).lower()

    def same_layout(self, other: "Spaces") -> bool:
        """Tell whether the two spaces' columns mean the same, whatever their bounds."""
        return (
            self.observation.layout == other.observation.layout
            and self.action.layout == other.action.layout
        )

    def __str__(self) -> str:
        return f"observations {self.observation}, actions {self.action}"
