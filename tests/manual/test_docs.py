"""The manual's code runs, its links lead somewhere, and it leaves out no key or column.

A page's blocks run in order, in a folder with a copy of scenarios/. A block with a title is saved under it.
"""

import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import matplotlib.pyplot as plt
import pytest
from pydantic import BaseModel

import hedgerow as hr
from examples import command, icml
from hedgerow.learning.rule import AGENT_FIELDS
from hedgerow.learning.rules import RULES

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def missing(names, *pages):
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    return sorted(
        name for name in names if not re.search(rf"`(\[*\w+\.)?{re.escape(name)}(\[p\])?\]*`", text)
    )


@every_page
def test_the_code_runs(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "scenarios", tmp_path / "scenarios")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__", "hr": hr}
    for language, title, code in blocks(page):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "console":
            for line in code.splitlines():
                done = command(*shlex.split(line, comments=True)[1:])
                assert done.returncode == 0, done.stderr
    plt.close("all")


@every_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target


def test_the_readme_links_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text(encoding="utf-8")
    ] == []


def keys_of(kind):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        for name, field in kind.model_fields.items():
            yield field.alias or name
            yield from keys_of(field.annotation)
    for inner in get_args(kind):
        yield from keys_of(inner)


def test_every_key_is_documented():
    keys = set(keys_of(hr.Scenario))
    assert {"decay", "from", "closed", "replicates"} <= keys
    assert missing(keys, "scenario.md", "sweeps.md") == []


def test_every_rule_and_parameter_is_documented():
    assert missing([*RULES, *(name for rule in RULES.values() for name in rule.parameters)], "rules.md") == []
    assert missing(AGENT_FIELDS, "extending.md") == []


def test_every_column_is_documented(tmp_path):
    scenario = icml({"sweep": {"replicates": 2}})
    for results, pages in ((hr.run(scenario, out=tmp_path), []), (hr.sweep(scenario), ["sweeps.md"])):
        columns = {column for table in results.names for column in getattr(results, table)}
        assert missing(columns, "tables.md", *pages) == []
    assert missing(hr.load(tmp_path).info, "tables.md") == []
