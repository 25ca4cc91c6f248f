"""The manual is true: its commands and code run, its links lead somewhere, its table is current."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bayesref import catalogue
from bayesref.reports.listing import listing_markdown

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
TABLE_STARTS = "<!-- The rest is generated: python tests/test_docs.py -->\n"


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def commands(block):
    """Each command of a console block, with its exit status and the output shown under it."""
    for entry in re.split(r"^\$ ", block.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        status = re.search(r"# exit (\d+)$", command)
        yield command, int(status[1]) if status else 0, shown


def run(command, folder, status=0):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    modules = os.environ.get("NODE_PATH", str(ROOT / "node_modules"))
    environment = os.environ | {"PATH": path, "NODE_PATH": modules, "COLUMNS": "100"}
    done = subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout + done.stderr


@pytest.mark.long
@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_code_run(page, tmp_path):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    shell_text = "".join(text for language, _, text in blocks if language == "console")
    needed = {"bash", *re.findall(r"\b(Rscript|node|jags)\b", shell_text)}
    if missing := [program for program in needed if not shutil.which(program)]:
        pytest.skip(f"{missing[0]} is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    code = ""
    for language, title, text in blocks:
        if title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(text, encoding="utf-8")
        elif language == "python":
            code += text
        elif language == "console":
            for command, status, shown in commands(text):
                output = run(command, tmp_path, status)
                if command.startswith("bayesref eval") and shown:
                    assert output == shown
    if code:
        (tmp_path / "page.py").write_text(code, encoding="utf-8")
        run(f"{shlex.quote(sys.executable)} page.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`\n]*`", "", prose))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [name_of(page) for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []


def current_quantities_page():
    introduction = (ROOT / "docs/quantities.md").read_text(encoding="utf-8").split(TABLE_STARTS)[0]
    return f"{introduction}{TABLE_STARTS}\n{listing_markdown(catalogue.quantities())}"


def test_the_table_of_quantities_is_current():
    assert (ROOT / "docs/quantities.md").read_text(encoding="utf-8") == current_quantities_page()


if __name__ == "__main__":
    (ROOT / "docs/quantities.md").write_text(current_quantities_page(), encoding="utf-8")
