"""One reader for each format. Contents tell the format, not the file's name."""

from collections.abc import Callable

from GAIL.data.formats import hdf5, imitation, minari_dataset, npz_kinds, pickled, text, unity_demo
from GAIL.data.formats.found import Candidate, Found

FORMATS: list[Callable[[Candidate], Found | None]] = [
    minari_dataset.find,
    imitation.find,
    unity_demo.find,
    npz_kinds.find,
    hdf5.find,
    pickled.find,
    text.find,
]
"""The first that knows a path reads it."""
