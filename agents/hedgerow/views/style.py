"""What all plots share: colours, axes, legends and users' names. It leaves rcParams alone."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours for colour-blind readers, without their yellow, which is faint on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
INK, GREY, FAINT = "#222222", "#808080", "#E6E6E6"
DASHES: tuple[Any, ...] = ("-", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
COLOUR_MAP = "viridis"
SIZE = (6.8, 3.8)  # inches
LONGEST_NAME = 28


def axes(ax: Axes | None = None) -> Axes:
    """The given Axes, or those of a new pyplot figure, with a light frame and grid."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", color=GREY, labelsize="small")
    ax.grid(color=FAINT, linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def lone_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Axes on a figure that pyplot does not know, so that it needs no window and no closing."""
    return Figure(figsize=size, layout="constrained").add_subplot()


def colours(populations: Iterable[Any]) -> dict[str, str]:
    """A colour for each name in order of appearance, which every table shares. Later ones are grey.

    A categorical column goes by its categories, so that its colours survive filtering.

    >>> colours(["fast", "slow", "fast"])
    {'fast': '#0072B2', 'slow': '#D55E00'}
    """
    if isinstance(populations, pd.Series):
        populations = populations.cat.categories if populations.dtype == "category" else populations.unique()
    names = dict.fromkeys(map(str, populations))
    return {name: PALETTE[number] if number < len(PALETTE) else GREY for number, name in enumerate(names)}


def text(name: object) -> str:
    r"""A user's name, such that Matplotlib neither typesets it as mathematics nor hides it from a legend.

    >>> print(text("$x$"), ascii(text("_slow")))
    \$x\$ '\u200b_slow'
    """
    shown, half = " ".join(str(name).split()), LONGEST_NAME // 2
    if len(shown) > LONGEST_NAME:
        shown = f"{shown[: half - 1]}…{shown[-half:]}"
    return ("\N{ZERO WIDTH SPACE}" if shown.startswith("_") else "") + shown.replace("$", r"\$")


def legend(ax: Axes, title: str | None = None) -> None:
    """A legend of everything labelled, beside the Axes, where it hides no data."""
    if entries := dict(zip(*reversed(ax.get_legend_handles_labels()), strict=True)):
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "borderaxespad": 0}
        look: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}
        ax.legend(entries.values(), entries, title=title, frameon=False, **beside, **look)


def save(figure: Any, file: Path, format: str | None = None, dpi: int = 200) -> None:
    """Write a PNG, or a PDF with the TrueType fonts that journals ask for. Neither holds a date."""
    format = format or file.suffix[1:]
    with mpl.rc_context({"pdf.fonttype": 42}):
        figure.savefig(
            file, format=format, dpi=dpi, metadata={"CreationDate": None} if format == "pdf" else {}
        )
