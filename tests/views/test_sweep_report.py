"""A sweep's report and summary hide no point, population or failure."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgerow as hr
from hedgerow.views import style
from hedgerow.views.report import describe
from reports import NAME, TRIP, axes, braess, cells, scenario_in, tables, text_of

RATE = "populations.007.rate.initial"


def swept(folder, vary, **keys):
    return hr.sweep(braess(sweep={"replicates": 2, "vary": vary}, **keys), folder, jobs=1)


def pictures_of(results):
    return axes(describe(results))


def test_a_sweeps_page_lists_its_points_and_repeats_it(tmp_path):
    results = swept(tmp_path, {"populations.007.rule": ["hedge", "rep"]})
    page = text_of(results)
    first = tables(describe(results))["points"].iloc[0]
    assert first["rule of “007”"] == "hedge" and "hedge" in cells(page, "points")
    assert first["Relative gap"].startswith(f"{results.runs['relative_gap'][:2].mean():.3g} ± ")
    pd.testing.assert_frame_equal(hr.sweep(scenario_in(page), jobs=1).runs, results.runs)


def test_one_key_shows_who_pays_in_each_points_own_last_round(tmp_path):
    results = swept(tmp_path, {"rounds": [9, 3]})
    line = pictures_of(results)["who_pays_1"].get_lines()[0]
    assert_allclose(line.get_xydata(), np.column_stack([[3, 9], extra_losses(results)[::-1]]))
    assert line.get_color() == style.PALETTE[1]


def test_two_keys_give_heat_maps_of_all_points_and_curves_of_a_few(tmp_path):
    results = swept(
        tmp_path, {"populations.007.delay": [0, 1, 2], "populations.007.rate.initial": [1, 2, 3, 4]}
    )
    pictures = pictures_of(results)
    assert_allclose(pictures["who_pays_1"].images[0].get_array(), extra_losses(results).reshape(3, 4))
    colours = [line.get_color() for line in pictures["potential_gap"].get_lines()]
    assert len(set(colours)) == len(colours) == 6


@pytest.mark.parametrize(
    ("keys", "advised"),
    [
        (["populations.*.rate.decay"], True),
        (["populations.*.rate.decay", "record.average_decay"], False),
        (["populations.*.noise.std"], False),
    ],
)
def test_equal_weights_are_advised_where_decays_set_them_apart(tmp_path, keys, advised):
    sections = describe(swept(tmp_path, dict.fromkeys(keys, (0, 0.5)))).sections
    assert any("record.average_decay" in each.text for each in sections) == advised


def test_replicates_alone_give_one_curve(tmp_path):
    results = swept(tmp_path, {})
    (line,) = pictures_of(results)["potential_gap"].get_lines()
    assert_allclose(line.get_ydata(), results.rounds.groupby("round")["potential_gap"].mean())


@pytest.mark.parametrize(
    ("rates", "headline"), [([0, 99], "Sweep of initial rate of “a”"), ([99], "Every run failed")]
)
def test_failed_runs_are_listed(tmp_path, rates, headline):
    edges = [{"from": "s", "to": "t", "cost": cost} for cost in ("1/(0.9 - x)", "100")]
    vary = {"populations.a.rate.initial": rates}
    content = describe(swept(tmp_path, vary, network={"edges": edges}, populations={"a": TRIP}))
    assert content.headline == headline
    (reason,) = tables(content)["failures"].to_dict("records")
    assert reason["Runs"] == 2 and "round 2: edge s>t" in reason["Its error"]
    assert reason["Its error"] in " ".join(content.lead)


def mean_losses(results):
    """By point and population."""
    points = results.populations["run"] // 2
    return results.populations.groupby([points, "population"])["loss"].mean().unstack()


def extra_losses(results):
    return (mean_losses(results)["007"] - mean_losses(results)[NAME]).to_numpy()


def test_three_keys_leave_every_point_a_row_and_a_cell_of_its_own(tmp_path):
    vary = {
        RATE: [1, 2, 3, 4, 5],
        "populations.007.delay": [0, 1, 2],
        "populations.007.rate.decay": [0, 0.5, 1],
    }
    results = swept(tmp_path, vary)
    ax = pictures_of(results)["who_pays_1"]
    assert_allclose(ax.images[0].get_array(), extra_losses(results).reshape(5, 9).T)
    assert ax.get_ylabel() == "delay of “007”, rate decay of “007”"
    assert ax.get_yticklabels()[5].get_text() == "1, 1"
    rows = np.reshape(cells(text_of(results), "paid"), (91, 7))
    assert list(rows[0, [0, 5]]) == ["initial rate of “007”", "Average loss"]
    said = [float(cell.split()[0]) for cell in rows[2::2, 5]]
    assert_allclose(said, mean_losses(results)["007"], rtol=1e-3)


def test_a_short_axis_does_not_spread_two_long_ones_into_one(tmp_path):
    vary = {"populations.007.delay": [0, 1], RATE: [1, 2, 3, 4], "seed": [1, 2, 3, 4]}
    results = swept(tmp_path, vary, rounds=3)
    cells = pictures_of(results)["who_pays_1"].images[0].get_array()
    assert_allclose(cells, extra_losses(results).reshape(8, 4))


def test_a_value_that_is_listed_twice_has_two_points(tmp_path):
    results = swept(tmp_path, {RATE: [1, 1], "populations.007.delay": [0, 1]})
    assert pictures_of(results)["who_pays_1"].images[0].get_array().shape == (2, 2)


def test_populations_that_the_sweep_replaced_are_not_named(tmp_path):
    content = describe(swept(tmp_path, {"populations": [{"a": TRIP}, {"a": TRIP, "b": TRIP}]}))
    assert "007" not in " ".join(content.lead) and "populations" not in tables(content)


def test_a_table_too_long_for_the_page_is_written_whole(tmp_path, monkeypatch):
    for module in ("report", "report.content"):
        monkeypatch.setattr(f"hedgerow.views.{module}.MOST_ROWS", 2)
    page = text_of(swept(tmp_path, {RATE: [1, 2, 3]}))
    assert "first 2 of 3 rows. All are in figures/points.csv" in page
    assert list(pd.read_csv(tmp_path / "figures" / "points.csv")["initial rate of “007”"]) == [1, 2, 3]


def test_every_population_is_shown_and_the_opening_names_who_paid(tmp_path):
    populations = {f"Fleet_{n}": TRIP | {"mass": 0.1, "rate": {"initial": 9 - n}} for n in range(9)}
    results = swept(tmp_path, {"populations.*.delay": [0, 1]}, populations=populations)
    content = describe(results)
    means = mean_losses(results)
    cells = axes(content)["who_pays_1"].images[0].get_array()
    assert_allclose(cells, means.sub(means["Fleet_0"], axis=0).iloc[:, 1:])
    assert list(tables(content)["paid"]["Population"]) == [*populations, *populations]
    assert "“Fleet_8” had a higher average loss than “Fleet_0” at 2 of 2" in content.lead[-1]


def test_whole_tables_as_values_have_a_tick_each(tmp_path):
    rates = [{"decay": 0.25, "initial": initial, "offset": 2.0, "spread": 0.0} for initial in (1, 2, 3)]
    ax = pictures_of(swept(tmp_path, {"populations.007.rate": rates}))["who_pays_1"]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["initial 1", "initial 2", "initial 3"]
    assert list(ax.get_lines()[0].get_xdata()) == [0, 1, 2]


@pytest.mark.parametrize(("key", "values"), [("loss_scale", ["equilibrium", 1.0]), ("seed", [5, 9])])
def test_a_key_whose_column_holds_the_number_used_goes_by_its_listed_values(tmp_path, key, values):
    results = swept(tmp_path, {key: values})
    table = tables(describe(results))["paid"].query("Population == '007'")
    assert list(table[key.replace("_", " ")]) == list(map(str, values))
    said = [float(cell.split()[0]) for cell in table["Average loss"]]
    assert_allclose(said, mean_losses(results)["007"], rtol=1e-3)
    assert re.search(rf"^ *{values[1]} ", repr(results), re.M)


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
    content = describe(results)
    assert list(tables(content)["points"]["Failed runs"]) == ["0 of 10", f"{failed} of 10"]
    assert tables(content)["failures"]["Runs"].sum() == failed
    for text in (" ".join(content.lead), " ".join(repr(results).split())):
        assert f"initial rate of “a” = 4.5, where {failed} of 10 runs failed" in text
    marks = [line for line in axes(content)["who_pays_1"].get_lines() if line.get_label() == "runs failed"]
    assert [line.get_xdata()[0] for line in marks] == [4.5]
    assert axes(content)["relative_gap"].get_lines()[1].get_label().startswith(f"4.5 (only {10 - failed} run")


def test_intervals_are_promised_only_where_there_are_some(tmp_path):
    for replicates in (1, 2):
        results = hr.sweep(braess(sweep={"replicates": replicates, "vary": {RATE: [1, 2]}}), jobs=1)
        content = describe(results)
        words = [*(each.about for each in content.pictures), *(each.caption for each in content.listings)]
        assert ("95%" in "".join(words)) == ("95%" in repr(results)) == (replicates == 2)


def test_varied_files_show_only_as_much_of_their_folders_as_tells_them_apart(tmp_path):
    files = [tmp_path / "private" / year / "roads.csv" for year in ("2019", "2024", "unused")]
    for cost, file in enumerate(files):
        file.parent.mkdir(parents=True)
        file.write_text(f"from,to,cost\ns,t,x\ns,t,{cost}\n")
    results = swept(tmp_path / "out", {"network.file": list(map(str, files[:2]))}, network={"file": files[2]})
    page = text_of(results)
    assert "private" not in page
    assert {"2019/roads.csv", "2024/roads.csv"} <= set(cells(page, "points"))
    ticks = pictures_of(results)["who_pays_1"].get_xticklabels()
    assert [tick.get_text() for tick in ticks] == ["2019/roads.csv", "2024/roads.csv"]


@pytest.mark.filterwarnings("error")
def test_gaps_that_are_all_zero_are_in_view(tmp_path):
    network = {"edges": [{"from": "s", "to": "t", "cost": "x"}]}
    ax = pictures_of(swept(tmp_path, {RATE: [1, 2]}, network=network))["gap_map"]
    low, high = ax.get_ylim()
    assert all(0 < low < gap < high for gap in ax.get_lines()[0].get_ydata())
