import pytest

from treegen import InputError
from treegen.files import SIGNATURE, write_files


def listing(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_one_strangers_file_stops_every_write(tmp_path):
    (tmp_path / "a.h").write_text(f"{SIGNATURE}, old")
    (tmp_path / "b.h").write_text("by hand")
    before = listing(tmp_path)
    with pytest.raises(InputError, match=r"b\.h exists"):
        write_files({tmp_path / "a.h": "new", tmp_path / "b.h": "new"})
    assert listing(tmp_path) == before


def test_an_interruption_leaves_the_old_files_and_no_drafts(tmp_path):
    class Interrupted(dict):
        def __getitem__(self, path):
            if path.name == "b.h":
                raise KeyboardInterrupt
            return "new"

    (tmp_path / "a.h").write_text(f"{SIGNATURE}, old")
    with pytest.raises(KeyboardInterrupt):
        write_files(Interrupted.fromkeys([tmp_path / "a.h", tmp_path / "b.h"]))
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.h", f"{SIGNATURE}, old")]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "out").write_text("a file")
    with pytest.raises(InputError, match=r"Cannot write .*out"):
        write_files({tmp_path / "out" / "a.h": "new"})
