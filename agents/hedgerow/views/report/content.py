"""What a report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    about: str  # what it shows. This is drawn under the title, so that the files say it too
    ax: Axes
    reading: str = ""  # what to look for, on the page alone


@dataclass(frozen=True)
class Listing:
    name: str  # of its file, if it is too long for the page
    title: str
    caption: str
    table: pd.DataFrame  # with the headers that the page shows
    flagged: pd.Series | None = None  # the rows to distrust


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    evidence: Sequence[Picture | Listing]


@dataclass(frozen=True)
class Content:
    headline: str
    source: str  # a few words that tell this report's figures from another's
    lead: list[str]
    cautions: list[str]
    sections: list[Section]
    verdict: str = ""

    @property
    def pictures(self) -> list[Picture]:
        return [each for section in self.sections for each in section.evidence if isinstance(each, Picture)]

    @property
    def listings(self) -> list[Listing]:
        return [each for section in self.sections for each in section.evidence if isinstance(each, Listing)]
