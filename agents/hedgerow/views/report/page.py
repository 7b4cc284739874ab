"""Writing a report and its figures into a folder of results."""

import base64
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import tomli_w

from hedgerow.errors import HedgerowError
from hedgerow.results.folder import Folder
from hedgerow.views import style
from hedgerow.views.report.content import Content, Picture
from hedgerow.views.report.of_run import describe_run
from hedgerow.views.report.of_sweep import describe_sweep

PAGE, FIGURES, FORMATS = "report.html", "figures", ("png", "pdf")
MOST_ROWS = 40  # of a table on the page
DESCRIBERS = {"run": describe_run, "sweep": describe_sweep}


def write_report(results: Any) -> Path:
    """Write the page and the figures beside these stored results, and return the page."""
    if results.info["kind"] not in DESCRIBERS:
        raise HedgerowError(f"{results.folder} holds a {results.info['kind']}. Give a run or a sweep.")
    with Folder(results.folder) as folder:
        content = DESCRIBERS[results.info["kind"]](results)
        folder.claim([PAGE, *(_file(each, format) for each in content.pictures for format in FORMATS)])
        images = {picture.name: _save(folder, picture) for picture in content.pictures}
        with folder.replacing(PAGE) as file:
            file.write_text(_render(results, content, images), encoding="utf-8")
    return folder.path / PAGE


def _file(picture: Picture, format: str) -> str:
    return f"{FIGURES}/{picture.name}.{format}"


def _save(folder: Folder, picture: Picture) -> str:
    """Write the picture's files, and return the PNG in base 64."""
    (folder.path / FIGURES).mkdir(exist_ok=True)
    for format in FORMATS:
        with folder.replacing(_file(picture, format)) as file:
            style.save(picture.ax.figure, file, format)
    return base64.b64encode((folder.path / _file(picture, "png")).read_bytes()).decode()


def _render(results: Any, content: Content, images: dict[str, str]) -> str:
    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.filters["shown"] = _shown
    files = list(results.info["inputs"])
    return templates.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).render(
        **vars(content),
        name=results.folder.resolve().name,
        info=results.info,
        images=images,
        colours=style.colours(results.info["scenario"]["populations"]),
        toml=tomli_w.dumps(_for_sharing(content.scenario, files)),
        inputs={_for_sharing(file, files): digest for file, digest in results.info["inputs"].items()},
        most_rows=MOST_ROWS,
    )


def _shown(value: Any) -> str:
    """A value as a cell shows it.

    >>> [_shown(value) for value in (True, 12000, 0.123456, 7480225.3, None, "007")]
    ['yes', '12,000', '0.1235', '7,480,225', '', '007']
    """
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if not pd.api.types.is_number(value):
        return "" if value is None else str(value).replace(" ± ", "\xa0±\xa0")
    return "" if pd.isna(value) else f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def _for_sharing(value: Any, files: list[str]) -> Any:
    """Settings without the folder that their files were in, and without nulls, which TOML lacks."""
    if isinstance(value, Mapping):
        return {key: _for_sharing(item, files) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_for_sharing(item, files) for item in value if item is not None]
    if isinstance(value, str) and value.startswith(tuple(files)):
        return os.path.relpath(value, os.path.commonpath([Path(file).parent for file in files]))
    return value
