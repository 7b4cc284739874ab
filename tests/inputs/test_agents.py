"""Tables of agents, and of their starts."""

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr
from hedgerow.inputs.agents import read_agents, read_starts
from hedgerow.inputs.sources import Frame

NAN = np.nan
KNOWN = ["fast", "slow", "all", "a"]
DRIVERS = """\
agent,population,origin,destination,mass,initial,age,count
Zoë,fast,s,t,2.5,,3,7
Ann,slow,s,t,1,1,1,7
'=Bo,fast,,b,,0.5,,7
"""
STARTS = """\
round,agent,path,probability
1,7,s>a>t,1
9,7,s>a>t,0.25
9,8,s>b>t,1
9,7,s>b>t,0.75
"""


@pytest.fixture
def fails(write):
    def fails(reader, text, message):
        with pytest.raises(hr.HedgerowError, match=f"a.csv: {message}"):
            reader(write("a.csv", text), "fast", KNOWN)

    return fails


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "Agent age and mass\npopulation,all\n\n" + text.replace("\n", "\n,,\n"),
        lambda text: text.replace(",", ";").replace(".", ",").replace("agent", "AGENT"),
    ],
)
def test_a_population_reads_its_own_rows_and_columns(write, saved):
    agents = read_agents(write("a.csv", saved(DRIVERS)), "fast", KNOWN)
    assert agents.names == ["Zoë", "=Bo"]
    numbers = [agents.numbers[name] for name in ("mass", "initial", "decay", "noise", "age")]
    np.testing.assert_array_equal(numbers, [[2.5, NAN], [NAN, 0.5], [NAN] * 2, [NAN] * 2, [3, NAN]])
    assert (agents.origins, agents.destinations) == (["s", ""], ["t", "b"])


def test_a_dataframes_empty_row_is_an_agent_and_no_other_column_is_its_mass():
    agents = read_agents(Frame.of(pd.DataFrame({"initial": [1, NAN, 2], "trips": [5, NAN, 5]})), "all", KNOWN)
    np.testing.assert_array_equal(
        [agents.numbers["initial"], agents.numbers["mass"]], [[1, NAN, 2], [NAN] * 3]
    )
    assert agents.place(2) == "the DataFrame: row 2"


def test_fitted_rates_and_a_runs_strategies_go_in_as_they_stand():
    drivers = {"origin": "s", "destination": "t", "agents": 2, "rate": {"initial": 0.8, "decay": 0}}
    keys = {"network": {"name": "braess"}, "record": {"strategies": True}}
    results = hr.run(hr.Scenario(rounds=9, populations={"a": drivers}, **keys))
    agents = read_agents(Frame.of(hr.fit_rates(results)), "a", KNOWN)
    assert [*agents.numbers["initial"], *agents.numbers["decay"]] == pytest.approx([0.8, 0.8, 0, 0], abs=1e-6)
    starts = read_starts(Frame.of(results.strategies), "a", KNOWN)
    assert starts.names == agents.names
    assert starts.probabilities.tolist() == results.strategies.query("round == 9").probability.tolist()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2.5", "-2.5", "line 2: mass is negative. Give 0 or more"),
        ("0.5", "inf", "line 4: initial must be finite"),
        (",3,", ",2.5,", "line 2: age counts rounds"),
        ("'=Bo", "Zoë", 'line 4: the agent "Zoë" is on line 2 too'),
        ("'=Bo", "Zoe\u0308", 'line 4: the agent "Zoë" is on line 2 too'),
        ("fast", "slow", 'no row has the population "fast"'),
        ("Bo,fast", "Bo,fsat", 'line 4: .* no population "fsat". Correct .* remove .* "fast"'),
        ("Ann,slow", "Ann,", 'line 3: "population" is missing'),
        ("'=Bo", "Total", 'line 4: "Total" looks like a row of sums'),
        (DRIVERS, "1,2\n3,4", "no column is titled .* add a row of titles"),
    ],
)
def test_a_bad_agent_names_its_row(fails, old, new, message):
    fails(read_agents, DRIVERS.replace(old, new), message)


@pytest.mark.parametrize(
    ("ends", "message"), [(",c,", 'the network has no node "c"'), ("b,b,", ".*are the same")]
)
def test_a_bad_trip_names_its_row(fails, ends, message):
    def read(file, *_):
        drivers = {name: {"agents": file, "origin": "s"} for name in ("fast", "slow")}
        hr.solve(hr.Scenario(network={"name": "braess"}, populations=drivers))

    fails(read, DRIVERS.replace(",b,", ends), f"line 4: {message}")


@pytest.mark.parametrize("key", ["agents", "start"])
def test_a_row_of_a_population_that_the_scenario_lacks_is_refused(write, key):
    def run(rows):
        drivers = {"origin": "s", "destination": "t", "agents": 1, key: write("a.csv", rows)}
        populations = {"fast": drivers, "slow": drivers}
        return hr.run(hr.Scenario(rounds=1, network={"name": "braess"}, populations=populations))

    rows = "agent,population,path,probability\n1,fast,s>a>t,1\n2,slow,s>b>t,1\n"
    assert run(rows).agents.population.tolist() == ["fast", "slow"]
    with pytest.raises(hr.HedgerowError, match=r'a\.csv: line 4: .* no population "slwo"'):
        run(rows + "3,slwo,s>b>t,1\n")


def test_a_no_break_space_in_a_name_is_a_space(write):
    file = write("a.csv", "agent,path,probability\nAnn\xa0Lee,s>t,1")
    assert read_agents(file, "all", KNOWN).names == read_starts(file, "all", KNOWN).names == ["Ann Lee"]


def test_a_start_is_the_last_round(write):
    starts = read_starts(write("a.csv", STARTS), "all", KNOWN)
    assert (starts.names, starts.agents.tolist()) == (["7", "8"], [0, 1, 0])
    assert starts.paths == ["s>a>t", "s>b>t", "s>b>t"]
    assert starts.probabilities.tolist() == [0.25, 1, 0.75]
    assert starts.place(1).endswith("a.csv: line 4")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0.7", 'line 3: the probabilities of the agent "7" sum to 0.95. Make them'),
        ("0.75", "", "line 5: probability must be"),
        ("0.75", "75", "line 5: probability must be"),
        ("7,s>b", "7,s>a", "line 5: .* s>a>t on line 3 too"),
        ("9,8", ",8", "line 4: round must be"),
    ],
)
def test_a_bad_start_names_its_row(fails, old, new, message):
    fails(read_starts, STARTS.replace(old, new), message)
