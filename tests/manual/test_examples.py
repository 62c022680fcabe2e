"""Runs the code blocks of the how-tos and of the README, on the demo's synthetic files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from airmeld.study.demonstrating import write_inputs

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path.read_text("utf-8") for path in sorted(ROOT.glob("docs/how-to/*.md"))}
README = (ROOT / "README.md").read_text("utf-8")
PAGES["readme"] = README.split("\n## On your own files\n")[1].split("\n## ")[0]


def commands_in(block):
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", "").splitlines()]


def blocks_in(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, inputs, cli, tmp_path):
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    # The README repeats commands of the how-tos, and running them twice would prove no more.
    others = [other for other in PAGES if page == "readme" != other]
    proven = [
        words
        for other in others
        for language, block in blocks_in(other)
        if language == "sh"
        for words in commands_in(block)
    ]
    assert {language for language, _ in blocks_in(page)} == {"sh", "python"}
    for language, block in blocks_in(page):
        if language == "python":
            exec(compile(block, page, "exec"), {})
            continue
        for program, *words in (each for each in commands_in(block) if each not in proven):
            assert program == "airmeld"
            result = cli(*words)
            assert result.exit_code == 0, (words, result.output)
