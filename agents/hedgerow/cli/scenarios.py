"""The commands that make and examine scenarios: init, fetch and check."""

from pathlib import Path
from typing import Annotated

import typer

from hedgerow.cli import examples
from hedgerow.cli.common import ScenarioFile, Settings, read_scenario
from hedgerow.errors import HedgerowError
from hedgerow.filenames import as_path

TEMPLATE = Path(__file__).with_name("template.toml")


def init(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help="The TOML file to write.")] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Write this example, and the files that it needs.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the examples.")] = False,
) -> None:
    """Write a commented scenario that runs as it is, or one of the examples."""
    if listing and (file or example is not None):
        raise typer.BadParameter("it writes nothing, so give it alone.", param_hint="--list")
    if listing:
        for name, each in examples.examples().items():
            print(f"{name:15}{examples.subject(each)}")
        print("\nNext: hedgerow init --example NAME")
        return
    if file is None and example is None:
        raise typer.BadParameter("give a file to write, --example NAME or --list.", param_hint="FILE")
    source = TEMPLATE if example is None else examples.find(example)
    file = as_path(file or source.name)
    if file.exists():
        raise HedgerowError(f"{file} already exists. Choose another name.")
    written = _write_new({file: source.read_bytes()} if example is None else examples.contents(source, file))
    print(f"Wrote {', '.join(map(str, written))}. Next: {examples.next_step(source, file)}")


def _write_new(contents: dict[Path, bytes]) -> list[Path]:
    """Write the files that are missing, or none if another is there with other contents."""
    for file, content in contents.items():
        if file.exists() and file.read_bytes() != content:
            raise HedgerowError(f"{file} already exists, and is not the example's. Choose another folder.")
    missing = [file for file in contents if not file.exists()]
    for file in missing:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("xb") as stream:
            stream.write(contents[file])
    return missing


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
