import shutil
import threading

import numpy as np
import pytest

from tests.support import pump
from tests.support.tools import hide_tools
from treegen import chips
from treegen.chips import CannotRun, Target
from treegen.chips.compilers import find_compiler
from treegen.chips.programs import cached
from treegen.emit import generate
from treegen.errors import InputError

ROWS = np.array([[1, 2.75, 0], [2, 3, 901]], dtype=np.float64)


@pytest.mark.parametrize(("language", "chip"), [("c", "host"), ("rust", "host"), ("cpp", "cortex-m3")])
def test_a_missing_compiler_comes_with_the_command_that_installs_it(language, chip, monkeypatch, tmp_path):
    hide_tools(monkeypatch, tmp_path)
    with pytest.raises(CannotRun, match="Found no") as caught:
        chips.run(generate(pump.classifier(), language=language), ROWS, chip)
    assert caught.value.install in str(caught.value)
    assert ("rustup" if language == "rust" else "pip install ziglang") in caught.value.install


def test_pip_alone_is_enough_to_run_on_a_cortex_m(monkeypatch, tmp_path):
    hide_tools(monkeypatch, tmp_path, zig=True)
    assert chips.run(generate(pump.classifier()), ROWS, "cortex-m0plus").classes.tolist() == [0, 2]


def test_a_broken_compiler_on_path_gives_way_to_platformios(monkeypatch, tmp_path):
    lent = tmp_path / "packages" / "toolchain-atmelavr" / "bin" / "avr-gcc"
    lent.parent.mkdir(parents=True)
    lent.symlink_to(shutil.which("avr-gcc"))
    (tmp_path / "avr-gcc").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "avr-gcc").chmod(0o755)
    hide_tools(monkeypatch, tmp_path)
    assert find_compiler(Target("avr")).compile[0] == str(lent)


def test_the_survey_finds_everything_after_setup():
    assert [finding for finding in chips.survey() if not finding.found] == []


def test_an_unknown_chip_is_bad_input():
    with pytest.raises(InputError, match="no chip 'z80'"):
        Target("z80")


def test_builds_work_under_a_path_with_spaces_and_other_letters(monkeypatch, tmp_path):
    folder = tmp_path / "Zoë's 温度 files"
    folder.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    for language, chip in [("rust", "host"), ("rust", "cortex-m3"), ("c", "avr")]:
        assert chips.run(generate(pump.classifier(), language=language), ROWS, chip).classes.tolist() == [
            0,
            2,
        ]
    assert list(folder.iterdir()) == []


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setattr("treegen.chips.programs.user_cache_path", lambda *_, **__: tmp_path)
    return tmp_path


def test_the_cache_is_filled_once_however_many_threads_ask(cache):
    fillers = []
    folders = chips.in_parallel(
        lambda _: cached("x", [1], lambda _: fillers.append(threading.get_ident())), range(8)
    )
    assert len(fillers) == len(set(folders)) == 1
    assert cached("x", [2], lambda _: None) not in folders


def test_an_interrupted_fill_leaves_nothing(cache):
    def fill(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("x", [], fill)
    assert list(cache.iterdir()) == []


def test_the_loser_of_a_race_between_processes_takes_the_winners_folder(cache):
    folder = cached("x", [], lambda _: None)
    folder.rmdir()

    def lose(draft):
        (draft / "loser").touch()
        folder.mkdir()
        (folder / "winner").touch()

    assert [path.name for path in cached("x", [], lose).iterdir()] == ["winner"]
