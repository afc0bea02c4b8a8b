"""Counts how often files are looked at. benchmarks/files.py measures the time."""

import os
import zipfile
from pathlib import Path

import pytest

from GAIL import GAILMem, load_demos, record


@pytest.fixture
def count(monkeypatch):
    def watch(owner, *names):
        calls = []
        for name in names:
            real = getattr(owner, name)
            monkeypatch.setattr(owner, name, lambda *a, f=real, **k: calls.append(a) or f(*a, **k))
        return calls

    return watch


def test_a_folder_of_pairs_is_listed_a_few_times(count):
    for i in range(60):
        Path(f"states_{i}.csv").write_text(f"{i},2\n")
        Path(f"actions_{i}.csv").write_text("1\n")
    listings = count(os, "listdir", "scandir")
    assert load_demos(".").states[:, 0].tolist() == list(range(60))
    assert len(listings) < 5


def test_naming_a_pack_tries_few_names(count):
    memory = GAILMem()
    memory.saveMems([0], None, 0, 0, True)
    for i in range(1, 1001):
        Path("pack-1.npz" if i == 1 else f"pack-1-{i}.npz").touch()
    memory.saveMemtoFile("warm")
    tries = count(os, "link", "lstat")
    assert memory.saveMemtoFile(".").name == "pack-1-1001.npz"
    assert len(tries) < 30


def test_recording_again_and_again_reads_each_pack_once(count):
    opened = count(zipfile, "ZipFile")
    for _ in range(20):
        record("CartPole-v1", "random", episodes=1, out="demos")
    assert len(opened) <= 40
    assert load_demos("demos").endings()["seeds"].tolist() == list(range(20))
