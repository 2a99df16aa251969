import errno
from pathlib import Path

import pytest

from spacy_npc import NpcError
from spacy_npc.components.saving import SavedAsFiles, settings_file


class Component(SavedAsFiles):
    def __init__(self, weights=b""):
        self.weights = weights

    def to_files(self):
        return {**settings_file(1), "model": self.weights}

    def from_files(self, files):
        with files.reading("model") as self.weights:
            pass


def test_a_save_that_fills_the_disk_leaves_the_earlier_one_whole(tmp_path, monkeypatch):
    write = Path.write_bytes

    def without_room(file, data):
        if data == b"new":
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file, data)

    Component(b"old").to_disk(tmp_path)
    monkeypatch.setattr(Path, "write_bytes", without_room)
    with pytest.raises(NpcError, match="model"):
        Component(b"new").to_disk(tmp_path)
    assert Component().from_disk(tmp_path).weights == b"old"
    assert sorted(each.name for each in tmp_path.iterdir()) == ["cfg.json", "model"]
