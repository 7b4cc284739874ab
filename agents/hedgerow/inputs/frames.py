"""A DataFrame as text, so that a scenario holds its own copy and run.json can repeat it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar


@dataclass(frozen=True)
class Frame:
    """A DataFrame's cells as CSV. Text cannot be changed, and costs little to share, pickle and compare."""

    csv: str = field(repr=False)
    name: ClassVar[str] = "a DataFrame"

    @classmethod
    def of(cls, data: Any) -> "Frame":
        """The copy of a DataFrame or a Series. Its index comes first, unless that only counts the rows."""
        import pandas as pd

        data = data.to_frame(data.name or "mass") if data.ndim == 1 else data
        data = pd.DataFrame(data.loc[:, [title != "geometry" for title in data.columns]])
        data = data.set_axis(data.columns.get_level_values(-1), axis=1)
        square = len(data) == len(data.columns)
        counts = not square and any(axis.equals(pd.RangeIndex(len(axis))) for axis in data.axes)
        labelled = any(name is not None for name in data.index.names)
        repeated = set(data.index.names) <= set(data.columns)
        return cls(data.to_csv(index=not repeated and (labelled or not counts), lineterminator="\r\n"))

    def __str__(self) -> str:
        return "the DataFrame"


def is_frame(value: Any) -> bool:
    """Whether this is a pandas DataFrame or Series, without importing pandas."""
    return hasattr(value, "to_csv") and hasattr(value, "iloc")
