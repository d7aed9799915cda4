import html
import json
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from tests.support import pump
from treegen import ID3Classifier
from treegen.deploy import find_board
from treegen.driver.integer_inputs import IntegerSavings
from treegen.driver.result import Build
from treegen.driver.sources import Opened
from treegen.emit import generate
from treegen.files import is_replaceable, write_files
from treegen.model import Feature, Leaf, Model, Threshold, Tree
from treegen.report import page
from treegen.train import evaluate
from treegen.verification import Check, MeasuredCost

SCRIPT = "<script>document.title='run'</script>"
CHROMIUM_FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files"
)
# Chromium's window has a least width, and a frame has none.
FRAMES = """<body onload="document.body.textContent = JSON.stringify(pages().map(page => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: page.querySelectorAll('script, img').length,
    nodes: page.querySelectorAll('.tg-node').length,
    shown: [...page.querySelectorAll('.tg-node')].filter(node => node.checkVisibility()).length,
    text: page.body.innerText})))">
<script>pages = () => [...document.querySelectorAll('iframe')].map(frame => frame.contentDocument)</script>
"""


def balanced(leaves):
    def expand(span):
        low, high = span
        if high - low == 1:
            return Leaf((float(low % 2), float(1 - low % 2)), weight=1.0 + low % 5), ()
        middle = (low + high) // 2
        return Threshold(0, float(middle), False), ((low, middle), (middle, high))

    return Tree.unfold((0, leaves), expand)


def build_of(model, inputs, data=None, **facts):
    return Build(Opened(model, model, data), inputs, **facts)


def model_of(*trees):
    return Model((Feature("x"),), trees, (0.0, 0.0), ("even", "odd"), divisor=len(trees))


def full_build():
    model = pump.classifier()
    features = (*model.features, Feature(f"spare {SCRIPT}"))
    model = replace(model, features=features, classes=(SCRIPT, "磨损", "عطل"), target='"><img src=x>')
    data = pd.DataFrame([["eco", 1.0, 5, 0], ["eco", 3.0, 5, 0]], columns=[each.name for each in features])
    cost = MeasuredCost("avr", "c", "branches", flash=1234, ram=7, mean=55.0, worst=89, unit="cycles", rows=2)
    return build_of(
        model,
        (Path("<b>log.csv"),),
        data,
        evaluation=evaluate(model, data, [SCRIPT, "عطل"], "the last two rows"),
        fitted_on="all 40 rows",
        left_out={SCRIPT: "a timestamp"},
        notes=(SCRIPT,),
        board=find_board("uno"),
        codes=(generate(model), generate(model, language="rust")),
        checks=(
            Check("c", "avr", "passed", 2, 31),
            Check("rust", "host", "not run", reason="Found no rustc."),
        ),
        costs=(cost,),
        integer_savings=IntegerSavings({SCRIPT: "uint8"}, cost, replace(cost, flash=999)),
    )


@pytest.fixture(scope="module")
def browsed(tmp_path_factory):
    """Open each page in Chromium, at a phone's width and a desktop's, and say what it shows."""
    folder = tmp_path_factory.mktemp("pages")
    builds = {
        "full": full_build(),
        "large": build_of(model_of(balanced(500)), ()),
        "forest": build_of(model_of(*[balanced(40)] * 20), ()),
    }
    for name, build in builds.items():
        (folder / f"{name}.html").write_text(page(build), encoding="utf-8")
    views = [(name, width) for name in builds for width in (360, 1280)]
    frames = "".join(f'<iframe src="{name}.html" width="{width}"></iframe>' for name, width in views)
    (folder / "frames.html").write_text(FRAMES + frames)
    browser = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    command = [browser, *CHROMIUM_FLAGS.split(), f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    done = subprocess.run(
        [*command, (folder / "frames.html").as_uri()], capture_output=True, timeout=240, check=True
    )
    found = re.search(r">(\[\{.*)</body>", done.stdout.decode(), re.DOTALL)
    return dict(zip(views, json.loads(html.unescape(found[1])), strict=True))


def test_in_a_browser_no_page_is_wider_than_the_screen(browsed):
    assert {view: seen["overflow"] for view, seen in browsed.items()} == dict.fromkeys(browsed, 0)


def test_in_a_browser_labels_stay_text(browsed):
    seen = browsed["full", 1280]
    assert seen["active"] == 0
    assert all(words in seen["text"] for words in (SCRIPT, "磨损", "عطل", '"><img src=x>', "<b>log.csv"))


def test_in_a_browser_a_small_tree_is_whole_and_a_large_one_folded(browsed):
    assert browsed["full", 360]["shown"] == browsed["full", 360]["nodes"] == 7
    assert browsed["large", 1280]["nodes"] == 999 and 10 < browsed["large", 1280]["shown"] < 30


@pytest.mark.parametrize(
    "words",
    [
        "50.0%",
        "the last two rows",
        "precision",
        "What matters",
        "The firmware need not measure it",
        "a timestamp",
        "1,234 of 32,256 B",
        "16 MHz, the slowest row takes at least 5.5 microseconds",
        "999 bytes",
        "C on simulated AVR",
        "Found no rustc",
        "Partly checked",
        "model_predict(&in)",
        "The rules",
    ],
)
def test_in_a_browser_every_fact_is_shown(browsed, words):
    assert words in browsed["full", 1280]["text"]


def test_the_page_needs_no_other_file_and_may_be_replaced(tmp_path):
    text = page(full_build())
    assert not re.search(r"<[^>]*\b(src|href)=|url\(|@import|https?:", text)
    write_files({tmp_path / "report.html": text})
    assert is_replaceable(tmp_path / "report.html")


def test_a_forest_of_200_000_nodes_makes_a_small_page():
    text = page(build_of(model_of(*[balanced(1000)] * 101), ()))
    assert len(text) < 600_000 and "96 more trees" in text and "not drawn" in text


def test_a_tree_1500_deep_is_cut_where_a_browser_would_flatten_it():
    nodes = [node for depth in range(1500) for node in (Threshold(0, float(depth), False), Leaf((1.0, 0.0)))]
    text = page(build_of(model_of(Tree((*nodes, Leaf((0.0, 1.0))))), ()))
    assert text.count("<ul") == text.count("</ul>") < 100 and "not drawn" in text


@pytest.mark.parametrize("model", [pump.regressor(2), pump.ensemble("identity"), model_of(balanced(1))])
def test_other_kinds_of_model_have_a_page(model):
    text = page(build_of(model, (), codes=(generate(model),)))
    assert "tg-node" in text and "Unchecked" in text


def test_a_model_and_a_fitted_classifier_show_their_tree_in_jupyter():
    fitted = ID3Classifier(prune=False).fit(pd.DataFrame({"sky": ["<b>", "rain"] * 4}), ["go", "stay"] * 4)
    view = fitted.model_._repr_html_()
    assert "sky = &lt;b&gt;" in view and "stay" in view and "<html" not in view
    assert fitted._repr_mimebundle_()["text/html"] == view
