from nbclient import NotebookClient
from nbformat import v4

CELL = """
import hedgerow as hr
drivers = {"origin": "s", "destination": "t", "noise": {"std": 0.1}, "rate": lambda t: 1 / t}
scenario = hr.Scenario(rounds=9, network={"name": "pigou"}, populations={"a": drivers})
scenario = scenario.replace({"sweep.replicates": 4})
hr.sweep(scenario, jobs=2).rounds.equals(hr.sweep(scenario, jobs=1).rounds)
"""


def test_workers_start_from_a_notebook_and_take_its_lambdas(tmp_path):
    notebook = NotebookClient(v4.new_notebook(cells=[v4.new_code_cell(CELL)]), timeout=600).execute(
        cwd=tmp_path
    )
    assert notebook.cells[0].outputs[-1]["data"]["text/plain"] == "True"
