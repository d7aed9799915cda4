"""Data flows one way: a stage imports only the stages before it."""

import ast
import subprocess
import sys
from pathlib import Path

import treegen

PACKAGE = Path(treegen.__file__).parent
STAGES = [
    *("model", "tables", "importers", "train", "passes", "loops", "layouts", "emit", "chips"),
    *("verification", "explain", "deploy", "budget", "streams", "driver", "report", "cli"),
]


def stages_imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "treegen" and name[1:] and name[1] in STAGES)


def test_every_package_is_a_stage():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(STAGES)


def test_no_stage_imports_a_later_one():
    backward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for place, stage in enumerate(STAGES)
        for path in (PACKAGE / stage).rglob("*.py")
        for other in stages_imported(path)
        if STAGES.index(other) > place
    ]
    assert backward == []


def test_the_modules_that_every_stage_uses_import_no_stage():
    shared = [path for path in PACKAGE.glob("*.py") if path.stem not in ("__init__", "__main__", "api")]
    assert {path.name: set(stages_imported(path)) for path in shared} == {path.name: set() for path in shared}


def test_a_stage_is_reached_from_the_package_alone():
    script = "import treegen; treegen.explain.rules, treegen.tables.read_table, treegen.importers.convert"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
