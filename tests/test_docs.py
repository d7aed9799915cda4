"""The manual's commands and snippets run, page by page, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import treegen
from treegen.limits import LIMITS

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])
RUNNABLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def title(page):
    return page.relative_to(ROOT).as_posix()


def compile_with_headers(snippet, folder):
    """Compile a C snippet against the headers that its page has generated."""
    includes = {f"-I{header.parent}" for header in folder.rglob("*.h")}
    command = ["cc", "-std=c99", "-Wall", "-Werror", "-fsyntax-only", *includes, "-x", "c", "-"]
    subprocess.run(command, input=snippet, text=True, check=True)


@pytest.mark.parametrize("page", [page for page in PAGES if RUNNABLE.search(text_of(page))], ids=title)
def test_a_pages_commands_and_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, block in RUNNABLE.findall(text_of(page)):
        if language == "python":
            exec(block, namespace)
            continue
        for line in block.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            result = treegen(*arguments)
            assert (program, result.status) == ("treegen", 0), f"{line}\n{result.err}"
    for snippet in re.findall(r'^```c\n(#include ".*?)^```', text_of(page), re.DOTALL | re.MULTILINE):
        compile_with_headers(snippet, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_a_pages_links_lead_to_files_and_headings(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", own).lower().replace(" ", "-") for own in headings]


def test_the_readme_lists_every_page():
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in text_of(ROOT / "README.md")
    ] == []


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"\| ([\d,]+) \|", text_of(ROOT / "docs/promise.md"))
    assert stated == [f"{limit:,}" for limit in LIMITS.values()]
