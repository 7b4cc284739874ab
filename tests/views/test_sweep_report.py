"""A sweep's report and summary hide no point, population or failure."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow.views import style
from hedgerow.views.report.of_sweep import describe_sweep
from reports import TRIP, axes, braess, cells, page_of, scenario_in, tables

RATE = "populations.007.rate.initial"


def swept(folder, vary, **keys):
    return hr.sweep(braess(sweep={"replicates": 2, "vary": vary}, **keys), folder, jobs=1)


def pictures_of(results):
    return axes(describe_sweep(results))


def test_a_sweeps_page_lists_its_points_and_repeats_it(tmp_path):
    results = swept(tmp_path, {"populations.007.rule": ["hedge", "rep"]})
    page = page_of(results)
    first = tables(describe_sweep(results))["points"].iloc[0]
    assert first["007.rule"] == "hedge" and "hedge" in cells(page, "points")
    assert first["Relative gap"].startswith(f"{results.runs['relative_gap'][:2].mean():.3g} ± ")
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
    assert tables(content)["failures"]["Reason"].str.contains("round 2: edge s>t").tolist() == [True, True]


def last_regrets(results, name):
    rows = results.populations.merge(results.runs[["run", "round"]])
    return rows.loc[rows["population"] == name, "average_regret"].to_numpy()


def test_three_keys_leave_every_point_a_row_and_a_cell_of_its_own(tmp_path):
    vary = {
        RATE: [1, 2, 3, 4, 5],
        "populations.007.delay": [0, 1, 2],
        "populations.007.rate.decay": [0, 0.5, 1],
    }
    results = swept(tmp_path, vary)
    means = last_regrets(results, "007").reshape(45, 2).mean(axis=1)
    ax = pictures_of(results)["regret_map_2"]
    assert_allclose(ax.images[0].get_array(), means.reshape(5, 9).T)
    assert ax.get_ylabel() == "007.delay, 007.rate.decay"
    assert ax.get_yticklabels()[5].get_text() == "1, 1"
    rows = np.reshape(cells(page_of(results), "average_regret"), (46, 5))
    assert list(rows[0, :3]) == ["007.rate.initial", "007.delay", "007.rate.decay"]
    assert_allclose([float(cell.split()[0]) for cell in rows[1:, -1]], means, rtol=1e-3)


def test_a_table_too_long_for_the_page_is_written_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("hedgerow.views.report.tables.MOST_ROWS", 2)
    page = page_of(swept(tmp_path, {RATE: [1, 2, 3]}))
    assert "first 2 of 3 rows. All are in figures/points.csv" in page
    assert list(pd.read_csv(tmp_path / "figures" / "points.csv")["007.rate.initial"]) == [1, 2, 3]


def test_every_population_is_shown_and_the_opening_names_who_paid(tmp_path):
    populations = {f"Fleet_{n}": TRIP | {"mass": 0.1, "rate": {"initial": 9 - n}} for n in range(9)}
    results = swept(tmp_path, {"populations.*.delay": [0, 1]}, populations=populations)
    content = describe_sweep(results)
    means = np.array([last_regrets(results, name)[::2] for name in populations])
    assert_allclose(axes(content)["who_pays"].images[0].get_array(), means)
    assert list(tables(content)["average_regret"]["Population"]) == [*populations, *populations]
    widest = means[:, np.ptp(means, axis=0).argmax()]
    assert "“Fleet_8” had the most average regret at 2 of 2 points" in content.lead[-1]
    assert (
        f"{widest.max():.3g} a round for “Fleet_8” against {widest.min():.3g} for “Fleet_0”"
        in content.lead[-1]
    )
    assert "4 of 9 populations" in " ".join(repr(results).split())


def test_whole_tables_as_values_have_a_tick_each(tmp_path):
    rates = [{"decay": 0.25, "initial": initial, "offset": 2.0, "spread": 0.0} for initial in (1, 2, 3)]
    ax = pictures_of(swept(tmp_path, {"populations.007.rate": rates}))["who_pays"]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["initial 1", "initial 2", "initial 3"]
    assert list(ax.get_lines()[0].get_xdata()) == [0, 1, 2]


@pytest.mark.parametrize(("key", "values"), [("loss_scale", ["equilibrium", 1.0]), ("seed", [5, 9])])
def test_a_key_whose_column_holds_the_number_used_goes_by_its_listed_values(tmp_path, key, values):
    results = swept(tmp_path, {key: values})
    table = tables(describe_sweep(results))["average_regret"]
    assert list(table[key]) == list(map(str, values))
    means = last_regrets(results, "007").reshape(2, 2).mean(axis=1)
    assert_allclose([float(cell.split()[0]) for cell in table["“007”"]], means, rtol=1e-3)
    assert re.search(rf"^ *{values[1]} .*{means[1]:.3g}", repr(results), re.M)


def test_a_point_that_lost_some_runs_is_marked_wherever_it_shows(tmp_path):
    edges = [{"from": "s", "to": "t", "cost": cost} for cost in ("1/(0.9 - x)", "3 + x")]
    scenario = braess(
        network={"edges": edges},
        populations={"a": TRIP | {"noise": {"std": 1.0}}},
        sweep={"replicates": 10, "vary": {"populations.a.rate.initial": [0.1, 4.5]}},
    )
    results = hr.sweep(scenario, tmp_path, jobs=1)
    failed = results.info["failed_runs"]
    assert 0 < failed < 10
    content = describe_sweep(results)
    assert list(tables(content)["points"]["Failed runs"]) == ["0 of 10", f"{failed} of 10"]
    assert len(tables(content)["failures"]) == failed
    for text in (" ".join(content.lead), " ".join(repr(results).split())):
        assert f"a.rate.initial = 4.5, where {failed} of 10 runs failed" in text
    marks = [line for line in axes(content)["who_pays"].get_lines() if line.get_label() == "runs failed"]
    assert [line.get_xdata()[0] for line in marks] == [4.5]
    assert axes(content)["relative_gap"].get_lines()[1].get_label().startswith(f"4.5 (only {10 - failed} run")


def test_intervals_are_promised_only_where_there_are_some(tmp_path):
    for replicates in (1, 2):
        results = hr.sweep(braess(sweep={"replicates": replicates, "vary": {RATE: [1, 2]}}), jobs=1)
        content = describe_sweep(results)
        words = [*(each.about for each in content.pictures), *(each.caption for each in content.listings)]
        assert ("95%" in "".join(words)) == ("95%" in repr(results)) == (replicates == 2)


def test_varied_files_show_only_as_much_of_their_folders_as_tells_them_apart(tmp_path):
    files = [tmp_path / "private" / year / "roads.csv" for year in ("2019", "2024", "unused")]
    for cost, file in enumerate(files):
        file.parent.mkdir(parents=True)
        file.write_text(f"from,to,cost\ns,t,x\ns,t,{cost}\n")
    results = swept(tmp_path / "out", {"network.file": list(map(str, files[:2]))}, network={"file": files[2]})
    page = page_of(results)
    assert "private" not in page
    assert {"2019/roads.csv", "2024/roads.csv"} <= set(cells(page, "points"))
    ticks = pictures_of(results)["who_pays"].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["2019/roads.csv", "2024/roads.csv"]


@pytest.mark.filterwarnings("error")
def test_gaps_that_are_all_zero_are_in_view(tmp_path):
    network = {"edges": [{"from": "s", "to": "t", "cost": "x"}]}
    ax = pictures_of(swept(tmp_path, {RATE: [1, 2]}, network=network))["gap_map"]
    low, high = ax.get_ylim()
    assert all(0 < low < gap < high for gap in ax.get_lines()[0].get_ydata())
