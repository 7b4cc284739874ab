import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

import hedgerow as hr

SCENARIO = Path(__file__).parents[2] / "scenarios" / "fast_slow.toml"


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "hedgerow", "dashboard", SCENARIO, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            server.wait(60)
        finally:
            server.kill()


@pytest.fixture
def dashboard(page, address):
    page.goto(address)
    expect_round(page, "1")
    return page


def expect_round(page, pattern):
    expect(page.get_by_text(re.compile(f"^Round {pattern}$"))).to_be_visible()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, value):
    page.get_by_label(label).fill(value)
    page.get_by_label(label).press("Enter")


def test_play_pause_and_reset(dashboard):
    pictures = dashboard.locator(".v-card img")
    expect(pictures).to_have_count(4)
    before = [picture.get_attribute("src") for picture in pictures.all()]
    press(dashboard, "▶")
    expect_round(dashboard, r"([4-9]|\d\d+)")
    press(dashboard, "❚❚")
    expect(dashboard.get_by_role("button", name="Step")).to_be_enabled()
    for picture, source in zip(pictures.all(), before, strict=True):
        expect(picture).not_to_have_attribute("src", source)
    press(dashboard, "Reset")
    expect_round(dashboard, "1")


def test_changed_controls_give_the_tables_of_that_scenario(dashboard, tmp_path):
    press(dashboard, "Step")
    expect_round(dashboard, "2")
    enter(dashboard, "fast: rate", "0.25")
    dashboard.get_by_label("slow: rule").click(force=True)
    dashboard.get_by_role("option", name="projected").click()
    press(dashboard, "Reset")
    expect_round(dashboard, "1")
    press(dashboard, "Step")
    expect_round(dashboard, "2")
    with dashboard.expect_download() as download:
        press(dashboard, "Download CSVs")
    zipfile.ZipFile(download.value.path()).extractall(tmp_path)
    changes = {"rounds": 2, "populations.fast.rate.initial": 0.25, "populations.slow.rule": "projected"}
    pd.testing.assert_frame_equal(
        hr.load(tmp_path).regret, hr.run(hr.Scenario.load(SCENARIO, changes)).regret
    )


def test_a_bad_value_gives_a_message_and_the_page_lives_on(dashboard):
    enter(dashboard, "slow: decay", "-1")
    press(dashboard, "Reset")
    expect(dashboard.get_by_text("populations.slow.rate.decay: should be")).to_be_visible()
    enter(dashboard, "slow: decay", "1")
    press(dashboard, "Reset")
    expect_round(dashboard, "1")
    press(dashboard, "Step")
    expect_round(dashboard, "2")
