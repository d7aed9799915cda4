import subprocess
from dataclasses import replace

import numpy as np
import pytest

from tests.support import pump
from tests.support.streams import random_stream_model
from tests.support.tools import oldest_rustc
from treegen.emit import generate
from treegen.layouts import Options
from treegen.report import usage

ROWS = np.array([[2, 3.5, 1000]])
SWAPPED = replace(pump.ensemble(), trees=pump.ensemble().trees[1:])  # reads only its last feature
CASES = {
    "struct": (pump.classifier(), None, "answer == 2"),
    "array": (pump.classifier(), "array", "answer == 2"),
    "unread": (SWAPPED, None, "answer == 1"),
    "outputs": (pump.regressor(2), None, "answer[1] == 0.25"),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    ("language", "compiler"), [("c", "gcc"), ("c", "g++"), ("cpp", "g++"), ("rust", "rustc")]
)
def test_the_code_to_paste_compiles_and_gives_pythons_answer(tmp_path, case, language, compiler):
    model, inputs, expected = CASES[case]
    code = generate(model, "pump", language, Options(inputs=inputs))
    (tmp_path / code.filename).write_text(code.text, encoding="utf-8")
    head, body = usage(code, ROWS, 9).split("\n", 1)
    if language == "rust":
        test = expected.replace("answer ==", "answer as usize ==")
        text, command = f"{head}\nfn main() {{{body}\nassert!({test});}}", [oldest_rustc(), "main.rs"]
    else:
        test = expected.replace("answer ==", "(int)answer ==")
        text, command = f"{head}\nint main(void) {{{body}\nreturn !({test});}}", [compiler, "main.c"]
    (tmp_path / command[-1]).write_text(text, encoding="utf-8")
    subprocess.run([*command, "-o", "main"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "main"], check=True)


def test_a_missing_reading_and_features_past_the_limit_are_not_spelled():
    text = usage(generate(pump.classifier()), np.array([[1, np.nan, 5]]), 2)
    assert ".vibration = 0.0f" in text and "rpm" not in text and "and 1 more" in text


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(("language", "compiler"), [("c", "gcc"), ("cpp", "g++"), ("rust", "rustc")])
def test_a_streams_code_to_paste_compiles(tmp_path, named, language, compiler):
    model = next(own for own in map(random_stream_model, range(9)) if own.stream.named == named)
    model = model if named else replace(model, stream=replace(model.stream, trigger=None))
    code = generate(model, "pump", language)
    (tmp_path / code.filename).write_text(code.text, encoding="utf-8")
    head, body = usage(code, None, 1).split("\n", 1)
    assert ("push_burst" in body) == named
    main, command = ("fn main()", [oldest_rustc(), "--emit=metadata", "main.rs"])
    if language != "rust":
        main, command = "void run(void)", [compiler, "-fsyntax-only", "main.c"]
    (tmp_path / command[-1]).write_text(f"{head}\n{main} {{{body}\n}}", encoding="utf-8")
    subprocess.run(command, cwd=tmp_path, check=True)
