"""What a report is made of."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from matplotlib.axes import Axes


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    caption: str
    ax: Axes


@dataclass(frozen=True)
class Listing:
    title: str
    caption: str
    table: pd.DataFrame


@dataclass(frozen=True)
class Content:
    headline: str
    sentence: str
    facts: dict[str, Any]
    pictures: Iterable[Picture]
    listings: list[Listing]
    scenario: dict[str, Any]
    notes: list[str] = field(default_factory=list)
