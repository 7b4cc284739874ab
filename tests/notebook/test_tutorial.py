from pathlib import Path

import nbformat
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[2] / "analysis" / "tutorial.ipynb"


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_tutorial_is_stored_without_outputs():
    assert outputs_of(nbformat.read(TUTORIAL, 4)) == []


def test_the_tutorial_runs_to_its_finding_and_shows_its_figures(tmp_path, monkeypatch):
    """Its last cell asserts the finding."""
    monkeypatch.delenv("MPLBACKEND")
    notebook = NotebookClient(nbformat.read(TUTORIAL, 4), timeout=600).execute(cwd=tmp_path)
    assert sum("image/png" in output.get("data", {}) for output in outputs_of(notebook)) == 5
