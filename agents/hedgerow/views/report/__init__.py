"""One offline HTML page about a run or a sweep. It reads the scenario as data, and so runs no user's code."""

from hedgerow.views.report.page import write_report

__all__ = ["write_report"]
