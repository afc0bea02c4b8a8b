"""One reader for each format. Contents tell the format, not the file's name."""

from collections.abc import Callable

from GAIL.data.formats import (
    hdf5,
    imitation,
    minari_dataset,
    npy,
    npz_kinds,
    objects,
    unity_demo,
    zarr_store,
)
from GAIL.data.formats.found import Candidate, Found
from GAIL.data.formats.tables import parquet, text

FORMATS: list[Callable[[Candidate], Found | None]] = [
    minari_dataset.find,
    parquet.find_lerobot,
    zarr_store.find,
    imitation.find,
    unity_demo.find,
    text.find_spreadsheet,
    npz_kinds.find,
    npy.find,
    hdf5.find,
    parquet.find,
    objects.find_pickle,
    objects.find_json,
    text.find,
]
"""The first that knows a path reads it."""
