"""One row on this computer: the generated C against the source library's `predict`."""

import ctypes
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import results

from treegen.chips import Target
from treegen.chips.compilers import find_compiler
from treegen.layouts import Options

_CALLER = """
#include "model.h"
double answer(const void *row) { return model_predict(row); }
"""


def timings(cases):
    """Both sides are called from Python, so treegen's time includes the crossing by ctypes."""
    yield ["Microseconds for one row", "scikit-learn", "treegen, through ctypes", "Speed-up"]
    for case in cases:
        rows = [np.ascontiguousarray(row[None]) for row in case.test]
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            compiled = _load(case, Path(folder))
            np.testing.assert_allclose([compiled(row) for row in rows], case.expected, rtol=1e-6)
            theirs, ours = _microseconds(case.estimator.predict, rows), _microseconds(compiled, rows)
        yield [case.title, f"{theirs:,.0f}", f"{ours:.1f}", f"{theirs / ours:,.0f}x"]


def _load(case, folder):
    (folder / "model.h").write_text(results.code_for(case, Options()).text, encoding="utf-8")
    (folder / "caller.c").write_text(_CALLER, encoding="utf-8")
    command = [*find_compiler(Target()).compile, "-O2", "-shared", "-fPIC", "caller.c", "-o", "model.so"]
    subprocess.run(command, cwd=folder, check=True)
    answer = ctypes.CDLL(str(folder / "model.so")).answer
    answer.argtypes, answer.restype = [ctypes.c_void_p], ctypes.c_double
    return lambda row: answer(row.ctypes.data)


def _microseconds(predict, rows):
    timer = timeit.Timer(lambda: [predict(row) for row in rows], timer=time.process_time)
    passes, seconds = timer.autorange()
    return 1e6 * min(seconds, *timer.repeat(2, passes)) / passes / len(rows)
