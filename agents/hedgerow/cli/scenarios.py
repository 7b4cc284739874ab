"""The commands that make and examine scenarios: init, fetch and check."""

from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli.common import ScenarioFile, Settings, read_scenario
from hedgerow.errors import HedgerowError


def init(file: Annotated[Path, typer.Argument(metavar="FILE", help="The TOML file to write.")]) -> None:
    """Write a commented scenario that runs as it is."""
    if file.exists():
        raise HedgerowError(f"{file} already exists. Choose another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(Path(__file__).with_name("template.toml").read_bytes())
    print(f"Wrote {file}. Next: hedgerow run {file}")


def fetch(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Such as SiouxFalls, Anaheim or Chicago-Sketch.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put it.")] = Path("data"),
) -> None:
    """Download a public TNTP network, and write a scenario for it."""
    from hedgerow.inputs import fetch as public

    print(public.TERMS)
    scenario = public.fetch(name, out)
    print(f"\nNext: hedgerow run {scenario}")


def check(file: ScenarioFile, settings: Settings = None) -> None:
    """Validate a scenario, and print its sizes, loss scale, step limits and footprint."""
    from hedgerow.runs.check import check_scenario

    print(check_scenario(read_scenario(file, settings)))
