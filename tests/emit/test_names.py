"""Any name or label gives a valid, distinct and recognisable identifier, and keeps its text."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from tests.support.models import pump_tree
from tests.support.toolchain import compiled, includes, output_of, section_sizes, succeed, write
from tests.support.tools import oldest_rustc
from tests.support.trials import Trial, faults
from treegen import InputError, chips
from treegen.emit import backend, generate, require_name
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Switch, Threshold, Tree, validate
from treegen.targets import LANGUAGES

PLAIN = (
    "温度",
    "class",
    "a b",
    "a-b",
    "a_b",
    "a_b_2",
    "A B",
    "+",
    "-",
    "*/",
    "/*",
    "B0",
    "min",
    "",
    " ",
    "007",
    "1.5",
)
PLAIN += (
    "15",
    "-1",
    "Self",
    "self",
    "unknown",
    "Unknown",
    "missing",
    "count",
    "feature",
    "treegen",
    "h",
    "sums",
)
PLAIN += (
    "Features",
    "features",
    "text",
    "uint8_t",
    "NULL",
    "Option",
    "x",
    "in",
    "__x__",
    "m_min_category",
    "🙂",
)
HOSTILE = (
    "long " * 200,
    "nul\0byte",
    "two\nlines",
    "\r",
    "??/",
    "why??!",
    "\u202eevil\u2066",
    "\u2028",
    "end\\",
)
HOSTILE += (
    "end\\ ",
    '"',
    "'",
    "%s%n",
    "{{ 1 }}",
    "```",
    "\n```\nfn main() {}",
    "<script>",
    "\\x41é1",
    "*\\\n/",
    "[a]",
)
ODD = PLAIN + HOSTILE
EVERYTHING = "".join(HOSTILE[1:]) + "*/ ??/"


def odd_model(labels=ODD):
    """Each label names a class, a category of every categorical feature, and a feature."""
    leaves = [Leaf(tuple(row)) for row in np.eye(len(labels)).tolist()]
    few = ("h", "hpp", "count", "unknown", "*/")
    features = [Feature(labels[0], "category", labels)]
    features += [
        Feature(label, "category", few) if n % 4 else Feature(label) for n, label in enumerate(labels[1:])
    ]
    nodes = Switch(0, tuple(range(len(labels) + 1))), Threshold(1, 0.5, True), *leaves[:2], *leaves
    base = (0.0,) * len(labels)
    return validate(
        Model(tuple(features), (Tree(nodes),), base, labels, target=EVERYTHING, source=EVERYTHING)
    )


def each_as_a_category():
    features = tuple(Feature(label, "category", ("h", "hpp", "count", "unknown", "*/")) for label in ODD)
    tree = Tree((Switch(0, (0, 1, 0, 1, 0, 1)), Leaf((1.0,)), Leaf((2.0,))))
    return Model(features, (tree, tree), (0.0,), target=EVERYTHING + "\\", source="\\")


def c_labels(code, folder, target=chips.HOST):
    """Print as many bytes of each label as it should have, and one more, which should end it."""
    write(folder, code)
    sizes = ", ".join(str(len(str(label).encode()) + 1) for label in (*code.plan.model.classes, ""))
    name = "m::class_name(m::Class(i))" if code.language == "cpp" else "m_class_name((m_class)i)"
    main = f"""#include <stdio.h>\n{includes([code])}
    static const size_t sizes[] = {{{sizes}}};
    int main(void) {{
        for (unsigned i = 0; i < sizeof sizes / sizeof *sizes; i++) fwrite({name}, 1, sizes[i], stdout);
    }}"""
    return output_of(compiled(folder, main, code.language, target))


def ended(labels):
    return b"".join(str(label).encode() + b"\0" for label in labels)


@pytest.mark.parametrize("language", LANGUAGES)
def test_odd_names_compile_and_answer_rightly(language):
    models = [(odd_model(), None), (odd_model(), "array"), (each_as_a_category(), None)]
    trials = [Trial(name, *pair) for name, pair in zip(("n", "o", "m"), models, strict=True)]
    entries = [(trial, trial.code(language, Options(layout="branches"))) for trial in trials]
    assert faults(entries, chips.Target(level="-O0"), most_rows=200) == []


@pytest.mark.parametrize(("language", "compiler"), [("c", "gcc"), ("cpp", "clang")])
def test_class_name_returns_the_exact_bytes_and_nothing_for_no_class(tmp_path, language, compiler):
    labels = (*ODD, "é" * 3000)
    model = Model((Feature("x"),), (Tree((Leaf((0.0,) * len(labels)),)),), (0.0,) * len(labels), labels)
    code = generate(model, "m", language)
    assert c_labels(code, tmp_path, chips.Target(compiler=compiler)) == ended((*labels, ""))


def test_rust_names_return_the_exact_bytes(tmp_path):
    code = generate(odd_model(), "m", "rust")
    write(tmp_path, code)
    prints = "".join(f'print!("{{}}\\0", m::Class::{variant}.name());' for variant in code.names.classes)
    (tmp_path / "main.rs").write_text(f"mod m; fn main() {{ {prints} }}")
    succeed([oldest_rustc(), "--edition=2021", "-Dwarnings", "main.rs", "-o", "main"], tmp_path)
    assert succeed([tmp_path / "main"], tmp_path) == ended(ODD)


def test_no_text_becomes_a_doctest_a_link_or_html_in_rust(tmp_path):
    codes = [
        generate(odd_model(), "a", "rust"),
        generate(odd_model(), "b", "rust", Options(inputs="array")),
        generate(each_as_a_category(), "c", "rust"),
    ]
    write(tmp_path, *codes)
    (tmp_path / "lib.rs").write_text("#![no_std]\npub mod a; pub mod b; pub mod c;")
    newest = max(chips.rust_compilers(), key=lambda rustc: rustc.release)
    rustdoc = [Path(newest.program).with_name("rustdoc"), "--edition=2021", "lib.rs"]
    assert b"running 0 tests" in succeed([*rustdoc, "--test"], tmp_path)
    succeed([*rustdoc, "-Dwarnings"], tmp_path)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_original_text_is_kept_and_nothing_hidden_is(language):
    text = generate(odd_model(), "m", language).text
    assert all(
        label in text for label in ("温度", "a-b", "A B", "1.5", "__x__", "🙂", "two\\nlines", "\\u202eevil")
    )
    assert all(line.isprintable() for line in text.split("\n"))


@pytest.mark.parametrize(
    ("label", "field", "in_c", "in_cpp", "in_rust"),
    [
        ("温度", "wen_du", "M_CLASS_WEN_DU", "kWenDu", "WenDu"),
        ("class", "class_", "M_CLASS_CLASS", "kClass", "Class"),
        ("+", "plus", "M_CLASS_PLUS", "kPlus", "Plus"),
        ("-", "minus", "M_CLASS_MINUS", "kMinus", "Minus"),
        ("*/", "asterisk_solidus", "M_CLASS_ASTERISK_SOLIDUS", "kAsteriskSolidus", "AsteriskSolidus"),
        ("B0", "b0", "M_CLASS_B0", "kB0", "B0"),
        ("min", "min_", "M_CLASS_MIN", "kMin", "Min"),
        ("<=50K", "le_50_k", "M_CLASS_LE_50_K", "kLe50K", "Le50K"),
        ("1.5", "x1_5", "M_CLASS_1_5", "k1_5", "Class1_5"),
        ("-1", "minus_1", "M_CLASS_MINUS_1", "kMinus1", "Minus1"),
        ("Self", "self_", "M_CLASS_SELF", "kSelf", "ClassSelf"),
        ("", "empty", "M_CLASS_EMPTY", "kEmpty", "Empty"),
    ],
)
def test_identifiers_are_recognisable(label, field, in_c, in_cpp, in_rust):
    model = Model((Feature(label),), (), (0.0,), (label, "other"))
    names = [backend(language).choose_names(model, "m") for language in LANGUAGES]
    assert [own.fields[0] for own in names] == [field] * 3
    assert [own.classes[0] for own in names] == [in_c, in_cpp, in_rust]


def test_a_name_that_is_already_an_identifier_wins_over_those_made_like_it():
    model = Model(tuple(map(Feature, ("a b", "a-b", "a_b"))), (), (0.0,))
    assert backend("c").choose_names(model, "m").fields == ["a_b_2", "a_b_3", "a_b"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(strategies.lists(strategies.text(max_size=6) | strategies.sampled_from(ODD), max_size=12, unique=True))
def test_any_labels_give_distinct_identifiers_that_no_language_reserves(labels):
    model = Model(
        tuple(Feature(label, "category", tuple(labels)) for label in labels), (), (0.0,), tuple(labels)
    )
    for language in LANGUAGES:
        names = backend(language).choose_names(model, "m")
        scopes = [names.classes, *names.categories]
        scopes = [[own for scope in scopes for own in scope]] if language == "c" else scopes
        for scope in (names.fields, names.category_types, *scopes):
            assert len(set(scope)) == len(scope)
            assert all(re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*_?", own) for own in scope), scope


@pytest.mark.parametrize(
    "name", ["", "9lives", "my-model", "a__b", "class", "fn", "std", "模型", "math", "Arduino"]
)
def test_a_name_that_cannot_work_is_refused_with_one_that_can(name):
    with pytest.raises(InputError) as refusal:
        generate(pump_tree(), name)
    require_name(re.search(r"Try '(.*)'", str(refusal.value))[1])


@pytest.mark.parametrize(
    "labels", [tuple(f"fault number {n}" for n in range(5000)), ("a", "b" * 40_000)], ids=["many", "long"]
)
def test_labels_too_large_for_an_avr_break_only_a_program_that_asks_for_them(tmp_path, labels):
    leaves = (Leaf(tuple(np.eye(1, len(labels), at)[0].tolist())) for at in (0, len(labels) - 1))
    model = Model((Feature("x"),), (Tree((Threshold(0, 0.0, True), *leaves)),), (0.0,) * len(labels), labels)
    code = generate(model, "m")
    assert chips.run(code, np.array([[-1.0], [1.0]]), "avr", "predict").classes.tolist() == [
        0,
        len(labels) - 1,
    ]
    assert c_labels(code, tmp_path) == ended((*labels, ""))
    main = includes([code]) + "int main(void) { return (int)m_class_name((m_class)1); }"
    linker = chips.invoke(["avr-gcc", "-mmcu=atmega328p", compiled(tmp_path, main, target="avr")], tmp_path)
    assert "m_labels_are_too_long_for_avr" in linker.stdout


def test_one_long_label_does_not_pad_the_others(tmp_path):
    labels = ("x" * 2000, *(str(n) for n in range(100)))
    model = Model((Feature("x"),), (Tree((Leaf((0.0,) * 101),)),), (0.0,) * 101, labels)
    code = generate(model, "m")
    write(tmp_path, code)
    ask = includes([code]) + "m_text ask(m_class which) { return m_class_name(which); }"
    assert section_sizes(compiled(tmp_path, ask, target="avr"))[".progmem.data"] < 5000
