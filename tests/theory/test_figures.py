import runpy
import sys
from pathlib import Path

import pytest

import hedgerow as hr

ROOT = Path(__file__).parents[2]
FIGURES = {
    "step_sizes": ["constant_step", "harmonic_step"],
    "replicator": ["replicator"],
    "mirror_step": ["mirror_step"],
    "paper_bounds": ["paper_bounds"],
    "figure2": ["figure2"],
}


@pytest.mark.parametrize("script", FIGURES)
def test_each_script_draws_its_figures(script, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [script, str(tmp_path)])
    runpy.run_path(str(ROOT / f"analysis/{script}.py"), run_name="__main__")
    assert sorted(file.stem for file in tmp_path.glob("*.png")) == FIGURES[script]


@pytest.mark.parametrize(
    ("name", "outcome"), [("constant_step", "average_converged"), ("harmonic_step", "converged")]
)
def test_the_scenarios_do_what_their_comments_say(name, outcome):
    assert hr.run(hr.Scenario.load(ROOT / f"scenarios/{name}.toml")).verdict["outcome"] == outcome


def test_figure_2_ends_where_the_papers_does():
    script = runpy.run_path(str(ROOT / "analysis/figure2.py"))
    order = ["0>4>5>1", "0>4>6>1", "0>1", "2>4>5>3", "2>4>6>3", "2>3"]
    published = [
        [2.383289, 0.494236, 1.750003, 2.307427, 0.506867, 1.082624],
        [1.079044, 1.075524, 1.750001, 1.055622, 1.061811, 1.059180],
    ]
    for rate, losses in zip(script["RATES"].values(), published, strict=True):
        last = script["play"](rate).paths.query("round == 49").set_index("path")
        assert last.loss[order].tolist() == pytest.approx(losses, abs=2e-6)
