import base64
import html
import re
import runpy
import sys
import tomllib
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import hedgerow as hr
from hedgerow.cli import app
from hedgerow.views import plots, style
from hedgerow.views.report import write_report
from hedgerow.views.report.of_run import describe_run
from hedgerow.views.report.of_sweep import describe_sweep

NAME = "<b>$x$ & co"
TRIP = {"origin": "s", "destination": "t"}
ANALYSIS = Path(__file__).parents[2] / "analysis"


def braess(**keys):
    populations = {NAME: TRIP | {"agents": 7, "start": "random"}, "007": TRIP}
    return hr.Scenario(**{"rounds": 20, "network": {"name": "braess"}, "populations": populations} | keys)


def scenario_in(page):
    return hr.Scenario(
        **tomllib.loads(html.unescape(re.search('<pre id="scenario">(.*)</pre>', page, re.S)[1]))
    )


def cells(page):
    return [html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?</td>", page)]


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    graph = nx.MultiDiGraph([("s", "t", {"cost": "x", "lanes": np.nan}), ("s", "t", {"cost": "0.5 + x"})])
    results = hr.run(braess(network=graph), out=folder)
    outcome = CliRunner().invoke(app, ["report", str(folder)], catch_exceptions=False)
    assert str(folder / "report.html") in outcome.stdout
    return results, (folder / "report.html").read_text(encoding="utf-8")


def test_the_page_opens_with_the_verdict_and_sets_bounds_beside_measurements(reported):
    results, page = reported
    assert html.unescape(page).index(results.verdict["sentence"]) < page.index("<figure")
    first = results.verdict["guarantees"][0]
    assert cells(page)[:4] == [first["name"], "yes", f"{first['measured']:.4g}", f"{first['bound']:.4g}"]


def test_the_page_holds_its_figures_and_refers_to_nothing_else(reported):
    results, page = reported
    figures = [results.folder / "figures" / name for name in re.findall('<figure id="(.*?)"', page)]
    embedded = [base64.b64decode(text) for text in re.findall('src="data:image/png;base64,(.*?)"', page)]
    assert len(figures) == 9
    assert embedded == [figure.with_suffix(".png").read_bytes() for figure in figures]
    assert all(b"/FontFile2" in figure.with_suffix(".pdf").read_bytes() for figure in figures)
    assert not re.search(r'<script|url\(|@import|(src|href)="(?!data:)', page)


def test_names_stay_text(reported):
    _, page = reported
    assert "<b>" not in page
    assert {NAME, "007"} <= set(cells(page))


def test_the_scenario_on_the_page_repeats_the_run(reported):
    results, page = reported
    pd.testing.assert_frame_equal(hr.run(scenario_in(page)).regret, results.regret)


def test_it_runs_no_users_code_and_overwriting_removes_it(tmp_path):
    code, folder = tmp_path / "own.py", tmp_path / "out"
    code.write_text("def schedule(t):\n    return 1 / t\n")
    scenario = braess(rounds=1, populations={"all": TRIP | {"rate": {"schedule": f"{code}:schedule"}}})
    results = hr.run(scenario, out=folder, format="parquet")
    code.write_text("raise SystemExit('the report ran this')")
    assert "own.py:schedule" in write_report(results).read_text(encoding="utf-8")
    hr.run(braess(), out=folder, overwrite=True)
    assert not [file for file in folder.rglob("*") if file.suffix in (".html", ".png", ".pdf")]


def test_a_users_own_file_is_not_replaced(tmp_path):
    results = hr.run(braess(), out=tmp_path)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(hr.HedgerowError, match="not hedgerow's to replace"):
        write_report(results)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_solution_and_a_damaged_table_are_refused(tmp_path):
    hr.solve(braess()).save(tmp_path / "solved")
    with pytest.raises(hr.HedgerowError, match="Give a run or a sweep"):
        write_report(hr.load(tmp_path / "solved"))
    hr.run(braess(), out=tmp_path / "run")
    (tmp_path / "run" / "regret.csv").write_text("round,other\n1,2\n")
    with pytest.raises(hr.HedgerowError, match=r"regret\.csv: this is not the table"):
        write_report(hr.load(tmp_path / "run"))


@pytest.mark.parametrize("rows", [7, 60])
def test_figures_from_tables_read_in_parts_are_those_of_the_whole_tables(tmp_path, monkeypatch, rows):
    populations = {name: {"origin": 0, "destination": 8, "agents": 4, "start": "random"} for name in "ab"}
    results = hr.run(
        braess(rounds=6, network={"name": "grid", "size": [3, 3]}, populations=populations), tmp_path
    )

    def small_parts(file, types):
        table = results.arrow(file.stem)
        return (table[first : first + rows] for first in range(0, len(table), rows))

    monkeypatch.setattr("hedgerow.results.results.read_in_parts", small_parts)
    pictures = {picture.name: picture.ax for picture in describe_run(results).pictures}
    whole = {
        "average_regret": plots.regret(results.regret, ax=style.lone_axes()),
        "path_shares": plots.path_shares(results.paths, ax=style.lone_axes()),
        "simplex_2": plots.simplex(results.paths, "b", ax=style.lone_axes()),
    }
    for name, ax in whole.items():
        for found, expected in zip(pictures[name].get_lines(), ax.get_lines(), strict=True):
            assert_allclose(found.get_xydata(), expected.get_xydata())
            assert found.get_color() == expected.get_color()


def test_only_events_that_took_place_are_marked(tmp_path):
    events = [{"round": 5, "edge": "a>b", "closed": True}, {"round": 50, "edge": "a>b", "closed": False}]
    gap, *_ = describe_run(hr.run(braess(events=events), tmp_path)).pictures
    assert [line.get_xdata()[0] for line in gap.ax.get_lines()[3:]] == [5]


def test_the_regret_script_draws_from_the_csvs(reported, monkeypatch):
    results, _ = reported
    monkeypatch.setattr(sys, "argv", ["plot_regret.py", str(results.folder)])
    figure = runpy.run_path(ANALYSIS / "plot_regret.py", run_name="__main__")["plt"].gcf()
    line = figure.axes[0].get_lines()[1]
    assert line.get_label() == "007"
    assert_allclose(line.get_ydata(), results.populations.query("population == '007'")["average_regret"])
    assert (results.folder / "regret.png").read_bytes().startswith(b"\x89PNG")


def swept(folder, vary, **keys):
    return hr.sweep(braess(sweep={"replicates": 2, "vary": vary}, **keys), folder, jobs=1)


def pictures_of(results):
    return {picture.name: picture.ax for picture in describe_sweep(results).pictures}


def test_a_sweeps_page_lists_its_points_and_repeats_it(tmp_path):
    results = swept(tmp_path, {"populations.007.rule": ["hedge", "rep"]})
    page = write_report(results).read_text(encoding="utf-8")
    assert cells(page)[:3] == ["hedge", "20", f"{results.runs['relative_gap'][:2].mean():.4g}"]
    pd.testing.assert_frame_equal(hr.sweep(scenario_in(page), jobs=1).runs, results.runs)


def test_one_key_shows_who_pays_in_each_points_own_last_round(tmp_path):
    results = swept(tmp_path, {"rounds": [9, 3]})
    ends = results.populations.merge(results.runs[["run", "round"]]).query("population == '007'")
    line = pictures_of(results)["who_pays"].get_lines()[1]
    assert_allclose(line.get_xydata(), ends.groupby("round")["average_regret"].mean().reset_index())
    assert line.get_color() == style.PALETTE[1]


def test_two_keys_give_heat_maps_of_all_points_and_curves_of_a_few(tmp_path):
    results = swept(
        tmp_path, {"populations.007.delay": [0, 1, 2], "populations.007.rate.initial": [1, 2, 3, 4]}
    )
    pictures, ends = pictures_of(results), results.populations.query("population == '007' and round == 20")
    expected = ends["average_regret"].to_numpy().reshape(3, 4, 2).mean(axis=2).T
    assert_allclose(pictures["regret_map_2"].images[0].get_array(), expected)
    assert len(pictures["potential_gap"].get_lines()) == 10


def test_replicates_alone_give_one_curve(tmp_path):
    results = swept(tmp_path, {})
    (line,) = pictures_of(results)["potential_gap"].get_lines()
    assert_allclose(line.get_ydata(), results.rounds.groupby("round")["potential_gap"].mean())


@pytest.mark.parametrize(
    ("rates", "headline"), [([0, 99], "Sweep of a.rate.initial"), ([99], "Every run failed")]
)
def test_failed_runs_are_listed(tmp_path, rates, headline):
    edges = [{"from": "s", "to": "t", "cost": cost} for cost in ("1/(0.9 - x)", "100")]
    vary = {"populations.a.rate.initial": rates}
    content = describe_sweep(swept(tmp_path, vary, network={"edges": edges}, populations={"a": TRIP}))
    assert content.headline == headline
    assert content.listings[-1].table["error"].str.contains("round 2: edge s>t").tolist() == [True, True]


def test_the_page_names_input_files_without_their_folder(tmp_path):
    roads = tmp_path / "private-folder" / "roads.csv"
    roads.parent.mkdir()
    roads.write_text("from,to,cost\ns,t,x\ns,t,1\n")
    drivers = {"all": {"origin": "s", "destination": "t"}}
    results = hr.run(hr.Scenario(rounds=3, network={"file": roads}, populations=drivers), tmp_path / "out")
    page = write_report(results).read_text(encoding="utf-8")
    assert f"roads.csv · SHA-256 {results.info['inputs'][str(roads)]}" in page
    assert "private-folder" not in page
