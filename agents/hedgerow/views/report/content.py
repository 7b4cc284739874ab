"""What a report is made of, and the parts that the reports of runs and of sweeps share."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hedgerow.views import setting
from hedgerow.views.curves import event_letters
from hedgerow.views.report.figures import Picture
from hedgerow.views.words import number

MOST_ROWS = 2000  # on the page. A longer table is also written as a file
HALF_PAGE = 46  # letters across a table that fits a phone, or beside a figure
LONG = 24  # letters in a cell, beyond which it may break anywhere
NUMERIC = re.compile(r"([-+\d.,e%± \xa0]|of|closed)*")
ROUND = "A round is like a day: drivers choose their routes, see what they cost, and learn."
GAP = (
    "The relative gap is the fraction of their losses that drivers would save on the cheapest"
    " routes. It is 0 at an equilibrium."
)
REGRET = "what a driver paid a round beyond the one route that would have been best throughout"
BACK = (
    "A population is back in the round from which none adds more to its regret than a tenth of what the"
    " period's first round added to any population's. That shows only while every round is recorded."
)
COMPARING = (
    "On the same trips, populations can be compared by their average loss. On any trips, they can"
    f" be compared by their average regret: {REGRET}. A driver who is given a few routes is held"
    " only against those."
)


@dataclass(frozen=True)
class Listing:
    name: str  # of its file, if it is too long for the page
    title: str
    caption: str
    table: pd.DataFrame  # with the headers that the page shows
    flagged: pd.Series | None = None  # the rows to distrust

    def layout(self) -> dict[str, Any]:
        """The first rows as text, and how the page is to set them."""
        table = self.table.head(MOST_ROWS)
        columns = [list(map(cell, column)) for _, column in table.items()]
        longest = [max(map(len, column), default=0) for column in columns]
        words = [max(map(len, header.split()), default=0) for header in table]
        letters = [max(pair) + 2 for pair in zip(longest, words, strict=True)]
        broken = sum(min(each, LONG) for each in letters)
        return {
            "headers": list(table),
            "rows": list(zip(*columns, strict=True)),
            "numeric": [all(map(NUMERIC.fullmatch, column)) for column in columns],
            "long": [each > LONG for each in longest],
            "flagged": [False] * len(table) if self.flagged is None else list(self.flagged),
            "wide": sum(letters) > HALF_PAGE,  # so a phone shows each row as a card
            "crowded": broken > 2 * HALF_PAGE or max(words) > LONG,  # so paper breaks its words
        }


Evidence = Iterator[Picture | Listing]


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

    @property
    def evidence(self) -> list[Picture | Listing]:
        return [each for section in self.sections for each in section.evidence]

    @property
    def pictures(self) -> list[Picture]:
        return [each for each in self.evidence if isinstance(each, Picture)]

    @property
    def listings(self) -> list[Listing]:
        return [each for each in self.evidence if isinstance(each, Listing)]


def cell(value: Any) -> str:
    """A value as a table shows it.

    >>> [cell(value) for value in (12000, 0.123456, 7480225.3, None, "007")]
    ['12,000', '0.1235', '7,480,225', '-', '007']
    """
    if isinstance(value, str):
        return value.replace(" ± ", " ±\xa0")
    return number(None if pd.isna(value) else value, 4)


def populations_listing(scenario: dict[str, Any]) -> Listing:
    shared, own = setting.population_settings(scenario)
    caption = f"For all, {text}." if (text := setting.settings_text(shared)) else ""
    table = own.rename(columns=str.capitalize).reset_index(names="Population")
    return Listing("populations", "Populations", caption, table)


def changes_listing(changes: list[setting.Change], caption: str = "") -> Listing:
    rounds = [change.round for change in changes]
    table = pd.DataFrame({"From round": rounds, "Change": [change.words for change in changes]})
    if letters := event_letters(setting.event_labels(changes)):
        table.insert(0, "Mark", [letters.get(t, "") for t in rounds])
    return Listing("changes", "Changes", caption, table)
