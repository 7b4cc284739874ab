"""The commands sweep and fit."""

import signal
import sys
from typing import Annotated, Literal

import typer

from hedgerow.cli.common import (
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


def sweep(
    file: ScenarioFile,
    out: Out = None,
    settings: Settings = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Local workers. [default: as many as help]")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, as in tcp://host:8786.")
    ] = None,
    file_format: Annotated[
        Literal["csv", "parquet"] | None, typer.Option("--format", help="[default: csv]")
    ] = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Run every combination in the scenario's [sweep], with its replicates.

    If a run fails, the others go on, and the exit status is 1.
    """
    scenario, folder = read_scenario(file, settings), output_folder(file, out, resume)
    from hedgerow.sweeps import driver

    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with resumable(folder), progress_bar("runs") as progress:
        results = driver.sweep(
            scenario,
            folder,
            jobs=jobs,
            cluster=cluster,
            format=file_format,
            resume=resume,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"{results}\n\nTables are in {folder}. For figures: hedgerow report {folder}")
    if results.info["failed_runs"]:
        raise typer.Exit(1)
