"""The page: Mesa's controls in the sidebar, and the pictures beside them."""

import solara
from mesa.visualization import SolaraViz
from mesa.visualization.utils import update_counter

from hedgerow.dashboard.controls import controls
from hedgerow.dashboard.live import LiveModel
from hedgerow.dashboard.panels import images
from hedgerow.dashboard.server import served
from hedgerow.results.results import Results

GRID = "display: grid; grid-template-columns: repeat(auto-fit, minmax(max(24rem, 40%), 1fr)); gap: 1rem"


@solara.component
def Page() -> None:
    scenario = served["settings"]
    model: solara.Reactive[LiveModel] = solara.use_reactive(solara.use_memo(lambda: LiveModel(**served), []))
    name = f"hedgerow: {scenario.source.name}" if scenario.source else "hedgerow"
    solara.Title(name)
    SolaraViz(model, model_params=served | controls(scenario), name=name)
    Views(model.value)


@solara.component
def Views(model: LiveModel) -> None:
    update_counter.get()  # so that each step draws this again
    names = list(served["settings"].populations)
    population = solara.use_reactive(names[0])
    if model.problem:
        solara.Error(f"{model.problem} Change the controls, and press Reset.")
        return
    results = model.results()
    with solara.Row(gap="2rem", style="align-items: center; flex-wrap: wrap; padding: 0 1rem"):
        Status(results)
        solara.Select("Population in the simplex", names, population, style="max-width: 14rem")
        solara.FileDownload(model.archive, "results.zip", label="Download CSVs")
    Pictures(images(results, population.value))


@solara.component
def Status(results: Results) -> None:
    last = results.rounds.iloc[-1]
    with solara.Column(gap="0", style="flex: 1"):
        solara.Text(f"Round {last['round']:,.0f}", style="font-size: 1.6rem; font-weight: 600")
        solara.Text(f"Relative gap {last['relative_gap']:.3g}. Changed parameters take effect on Reset.")


@solara.component
def Pictures(pictures: dict[str, bytes]) -> None:
    with solara.Div(style=GRID):
        for title, image in pictures.items():
            with solara.Card(subtitle=title, margin=0, elevation=1):
                solara.Image(image, width="100%")
