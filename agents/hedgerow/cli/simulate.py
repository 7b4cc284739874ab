"""The commands run and solve."""

from typing import Annotated

import typer

from hedgerow.cli.common import (
    FileFormat,
    Out,
    Overwrite,
    Resume,
    ScenarioFile,
    Settings,
    output_folder,
    progress_bar,
    read_scenario,
    resumable,
)


def run(
    file: ScenarioFile,
    out: Out = None,
    settings: Settings = None,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="At most. [default: all cores]")
    ] = None,
    file_format: FileFormat = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a scenario, write its tables and print a summary.

    Raise rounds and add --resume to extend a finished run.
    """
    scenario, folder = read_scenario(file, settings), output_folder(file, out, resume)
    from hedgerow.runs import run as runner

    with resumable(folder), progress_bar("rounds") as progress:
        results = runner.run(
            scenario,
            folder,
            threads=threads,
            format=file_format,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"{results}\n\nTables are in {folder}. For figures: hedgerow report {folder}")


def solve(
    file: ScenarioFile,
    out: Out = None,
    settings: Settings = None,
    gap: Annotated[float, typer.Option(help="The relative gap to reach.")] = 1e-10,
    social: Annotated[
        bool, typer.Option("--social", help="Find the social optimum and the price of anarchy.")
    ] = False,
    round: Annotated[
        int, typer.Option(min=1, metavar="N", help="Solve the game that events have made by then.")
    ] = 1,
    overwrite: Overwrite = False,
) -> None:
    """Find the equilibrium, without any learning."""
    from hedgerow.runs import solve as solving

    solution, folder = (
        solving.solve(read_scenario(file, settings), gap, social=social, round=round),
        output_folder(file, out),
    )
    solution.save(folder, overwrite=overwrite)
    print(f"{solution}\n\nTables are in {folder}.")
