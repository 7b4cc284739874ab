from pathlib import Path

from playwright.sync_api import expect

import hedgerow as hr
from hedgerow.views.report import write_report


def test_the_report_shows_its_figures_alone_and_fits_a_phone(page, tmp_path):
    results = hr.run(hr.Scenario.load(Path(__file__).parents[2] / "scenarios" / "fast_slow.toml"), tmp_path)
    page.set_viewport_size({"width": 390, "height": 800})
    page.set_content(write_report(results).read_text(encoding="utf-8"))
    expect(page.get_by_text(results.verdict["sentence"])).to_be_in_viewport()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 10
    assert page.evaluate("document.documentElement.scrollWidth") == 390
