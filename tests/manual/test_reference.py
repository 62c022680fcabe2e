import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_reference_pages_are_current():
    pages = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["pages"]()
    for name, text in pages.items():
        current = (ROOT / "docs" / name).read_text("utf-8") == text
        assert current, f"docs/{name} is out of date. Run: python scripts/write_reference.py"


def test_the_readme_lists_every_page():
    linked = set(re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text("utf-8")))
    assert {path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")} <= linked
