"""One reader for each format. Contents tell the format, not the file's name."""

from collections.abc import Callable

from GAIL.formats import (
    hdf5,
    imitation,
    minari_dataset,
    npy,
    npz,
    objects,
    unity_demo,
    zarr_store,
)
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.tables import parquet, text

FORMATS: list[Callable[[Candidate], Found | None]] = [
    minari_dataset.find,
    parquet.find_lerobot,
    zarr_store.find,
    imitation.find,
    unity_demo.find,
    text.find_spreadsheet,
    npz.find,
    npy.find,
    hdf5.find,
    parquet.find,
    objects.find_pickle,
    objects.find_json,
    text.find,
]
"""The first that knows a path reads it."""
