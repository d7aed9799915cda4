"""Finding and calling other programs, and keeping what is slow to build."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from treegen.chips.failures import CannotRun
from treegen.files import bundled

Item = TypeVar("Item")
Result = TypeVar("Result")

HARNESS = bundled("firmware") / "harness"
EMPTY_MODEL = HARNESS / "harness-empty.c"

_building: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


def find_all(names: Sequence[str], also_in: Iterable[Path] = ()) -> list[str]:
    """List the programs of these names, in the names' order: those on PATH, then those in other folders."""
    places = (os.get_exec_path(), [str(folder) for folder in also_in])
    found = (shutil.which(name, path=folder) for folders in places for name in names for folder in folders)
    distinct: dict[Path, str] = {}
    for program in filter(None, found):
        distinct.setdefault(Path(program).resolve(), str(Path(program).absolute()))
    return list(distinct.values())


def invoke(
    command: Sequence[str | Path],
    folder: Path | None = None,
    timeout: float | None = None,
    **variables: str,
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end. `stdout` holds all that it printed, untranslated."""
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env={**os.environ, "LANGUAGE": "en", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except OSError as error:
        raise CannotRun(f"Cannot start {command[0]}: {error.strerror}.") from error


def excerpt(output: str, lines: int = 12) -> str:
    """Cut a program's complaint down to its start, which names the cause."""
    return "\n".join(line[:200] for line in output.strip().splitlines()[:lines])


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="treegen-", ignore_cleanup_errors=True) as name:
        yield Path(name)


def cached(name: str, inputs: Sequence[object], fill: Callable[[Path], None]) -> Path:
    """Return a folder in the user's cache, which `fill` has filled once for these inputs.

    The folder appears whole or not at all, so processes may race for it, and be interrupted.
    """
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    folder = user_cache_path("treegen", appauthor=False) / f"{name}-{digest}"
    with _building[folder]:
        if folder.is_dir():
            return folder
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix="unfinished-") as parent:
                draft = Path(parent, name)
                draft.mkdir()
                fill(draft)
                draft.rename(folder)
        except OSError as error:
            if not folder.is_dir():
                raise CannotRun(f"Cannot write the cache in {folder.parent}: {error.strerror}.") from error
    return folder


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map in threads, which is enough, since compilers and simulators do the work outside Python."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
