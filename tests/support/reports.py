"""Small scenarios to report on, and ways to read a report's page."""

import html
import re
import tomllib

import hedgerow as hr
from hedgerow.views.report import write_report

NAME = "<b>$x$ & co"
TRIP = {"origin": "s", "destination": "t"}


def braess(**keys):
    populations = {NAME: TRIP | {"agents": 7, "start": "random"}, "007": TRIP}
    return hr.Scenario(**{"rounds": 20, "network": {"name": "braess"}, "populations": populations} | keys)


def scenario_in(page):
    return hr.Scenario(
        **tomllib.loads(html.unescape(re.search('<pre id="scenario">(.*)</pre>', page, re.S)[1]))
    )


def page_of(results):
    return write_report(results).read_text(encoding="utf-8")


def cells(page, table):
    """The cells of one table, headers first."""
    rows = re.search(f'id="table-{table}".*?</table>', page, re.S)[0]
    return [html.unescape(cell) for cell in re.findall(r"<t[dh](?: [^>]*)?>(.*?)</t[dh]>", rows)]


def tables(content):
    return {listing.name: listing.table for listing in content.listings}


def axes(content):
    return {picture.name: picture.ax for picture in content.pictures}
