"""The commands report and dashboard."""

from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.common import ScenarioFile, Settings, read_scenario


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of a run or a sweep.")],
) -> None:
    """Write one offline page, DIR/report.html, and its figures as PNG and PDF."""
    from hedgerow.results.results import load

    results = load(folder)
    from hedgerow.views.report import write_report

    print(f"Wrote {write_report(results)}. Its figures are in {folder / 'figures'}.")


def dashboard(
    file: ScenarioFile,
    settings: Settings = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free one.")] = 8765,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="There is no login: whoever reaches it can use the page.")
    ] = "127.0.0.1",
) -> None:
    """Watch a scenario in a browser, and change its roads and drivers as it plays."""
    from hedgerow.dashboard.server import serve

    serve(read_scenario(file, settings), host, port)
