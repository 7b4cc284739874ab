"""What each population paid from one restart to the next, and how soon it came back.

Averages begin afresh at a restart and count every round, so the last recorded row of a period is
exact up to its round. Average regret times the period's length is its total regret, and what a
round adds to that falls as a population adapts to the change that began the period.
"""

from typing import Any

import pandas as pd

from hedgerow.views.setting import same_trips

KEYS = ["run", "start", "population"]
FIGURES = ["round", "mass", "loss", "average_loss", "average_regret"]
MEASURES = {"average_loss": "average loss", "average_regret": "average regret"}
ROUNDING = 1e-9  # of a loss. Less than this is no difference


def with_growth(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of `populations` that have a `run` and their period's `start`, with two more columns.

    `growth` is what the round added to the total regret, if the round before is known.
    `level` is the growth at which a population is back, if the period began with a setback.
    """
    rows = rows.reindex(columns=KEYS + FIGURES)
    age = rows["round"] - rows["start"] + 1
    totals = pd.DataFrame({"age": age, "regret": rows["average_regret"] * age})
    steps = totals - totals.groupby([rows[key] for key in KEYS], observed=True).shift(fill_value=0)
    growth = steps["regret"].where(steps["age"] == 1)
    setback = (age == 1) & (rows["start"] > 1) & (growth > ROUNDING * rows["loss"].abs())
    level = growth.where(setback).groupby([rows["run"], rows["start"]]).transform("max") / 10
    return rows.assign(growth=growth, level=level)


def by_period(rows: pd.DataFrame) -> pd.DataFrame:
    """Of the rows of `with_growth`, each population's last in each period, with two more columns.

    `watched` is how many of the period's first rounds were recorded without a break. `away` is how
    many of those passed before the population was back to stay, and is empty where there is no `level`.
    """
    keys = [rows[key] for key in KEYS]
    elapsed = rows["round"] - rows["start"]
    unbroken = elapsed == elapsed.groupby(keys, observed=True).cumcount()
    watched = unbroken.groupby(keys, observed=True).transform("sum")
    above = (elapsed + 1).where(unbroken & (rows["growth"] > rows["level"]), 0)
    away = above.groupby(keys, observed=True).transform("max")
    rows = rows.assign(watched=watched, away=away.where(rows["level"].notna()))
    rows.loc[rows["average_regret"].abs() < ROUNDING * rows["loss"], "average_regret"] = 0.0
    return rows.drop_duplicates(KEYS, keep="last").dropna(subset="average_regret")


def measure(info: dict[str, Any], periods: pd.DataFrame) -> str:
    """The column that compares populations: loss on the same trips, and otherwise regret."""
    alike = same_trips(info["scenario"]) and not drivers_changed(info)
    return "average_loss" if alike and periods["average_loss"].notna().all() else "average_regret"


def drivers_changed(info: dict[str, Any]) -> bool:
    """Whether a run's drivers were changed by hand, or some were removed."""
    if info["kind"] != "run":
        return False
    last = info["last_round"]
    removed = last.get("removed") or last["game_since"] > info["stages"][-1]["round"]
    return bool(info.get("players_changed") or removed)


def told(periods: Any) -> list[int]:
    """The periods that get a sentence: before, during and after an incident, and the last."""
    numbers = sorted(set(periods))
    return sorted({*numbers[:3], *numbers[-1:]})


def span(start: int, last: int) -> str:
    return f"rounds {start:,} to {last:,}" if last > start else f"round {start:,}"
