"""Play scenarios/study_cities.toml, and give the figures and numbers that lead docs/study-rates.md.

Usage: python analysis/study_cities.py [RESULTS_FOLDER [OUTPUT_FOLDER]]

The cities are read from $HEDGEROW_DATA/tntp if that is set, and otherwise from data/.
"""

import os
import sys
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow.runs.sweeps.intervals import half_width
from hedgerow.views import style

ROOT = Path(__file__).resolve().parents[1]
FILE, TRIPS, EDGE = "network.file", "populations.*.trips", "events.0.edge"
START, NOISE = "populations.*.start", "populations.*.noise.std"
RULE, RATIO, SHARE = (f"populations.fast.{key}" for key in ("rule", "rate.initial", "share"))
CITIES = {"SiouxFalls": "Sioux Falls", "Anaheim": "Anaheim"}
# Averages restart with the incident and at its end, so a period's last day holds its own mean.
PERIODS = {
    ("uniform", 100): "cold start",
    ("equilibrium", 100): "before",
    ("equilibrium", 130): "incident",
    ("equilibrium", 160): "after",
}
POINT = ["city", "period", "noise", "learner", "share"]
TENTHS = {"populations.slow.rate.initial": 0.1, RATIO: 1}
HEADLINE = {RULE: "hedge", RATIO: 10}
CHECKS: dict[str, dict[str, Any]] = {
    "as studied": {},
    "guard on": {"guard": 5},
    "constant rates": {**TENTHS, "populations.*.rate.decay": 0},  # those of day 100
    "wary of new paths": {**TENTHS, "loss_scale": 2.074},  # a tenth of ρ too, so the steps are the same
    "no discovery": {"populations.*.paths": "equilibrium"},
    "projected": {"populations.slow.rule": "projected", RULE: "projected"},
    "bold self-tuners": {RULE: "adahedge", RATIO: 1, "populations.fast.rate.decay": 0},  # the same steps
    **{f"road {a}-{b}": {EDGE: [f"{a}>{b}", f"{b}>{a}"]} for a, b in ((9, 10), (15, 19), (18, 20))},
}
DAYS = {
    "cold start": "100 days from cold",
    "before": "the 100 days before",
    "incident": "the incident",
    "after": "the 30 days after",
    "both": "incident and after",
}
USUAL = ("cold start", "incident", "after", "both")
PICTURES = {
    "slow_extra": ("How much longer a slow learner's trips take than a fast one's", USUAL),
    "city_extra": ("The city's total travel time, above equilibrium", ("cold start", "before", *USUAL[1:3])),
    "tuner_extra": ("A lone self-tuning driver's trip time, against the better of slow and fast", USUAL),
}


def city_of(file: str | Path) -> str:
    return Path(file).name.partition("_")[0]


def data_file(given: str | Path) -> str:
    city, shared = city_of(given), os.environ.get("HEDGEROW_DATA")
    file = (Path(shared, "tntp", city) if shared else ROOT / "data") / Path(given).name
    if not file.exists():
        sys.exit(f"{file} is missing. Run `hedgerow fetch {city}` in {ROOT}, or correct HEDGEROW_DATA.")
    return str(file.resolve())


def varied(scenario: hr.Scenario, values: dict[str, Any]) -> hr.Scenario:
    return scenario.replace({"sweep.vary": {**scenario.sweep.vary, **values}})


def load_study() -> hr.Scenario:
    study = hr.Scenario.load(ROOT / "scenarios/study_cities.toml")
    files = {key: [data_file(file) for file in study.sweep.vary[key]] for key in (FILE, TRIPS)}
    return varied(study, files).replace({key: each[0] for key, each in files.items()})


def equilibrium_costs(study: hr.Scenario) -> dict[tuple[str, int], float]:
    """The total cost at equilibrium, by city and by the last day of each period."""
    costs = {}
    for values in zip(*(study.sweep.vary[key] for key in (FILE, TRIPS, EDGE)), strict=True):
        city = study.replace(dict(zip((FILE, TRIPS, EDGE), values, strict=True)))
        for day in (100, 130, 160):
            edges = hr.solve(city, round=day).edges
            costs[city_of(values[0]), day] = edges.flow @ edges.cost
    return costs


def measure(study: hr.Scenario, results: Any) -> pd.DataFrame:
    """A row for each run and period: each population's mean trip time, and the city's."""
    if len(results.failures):
        sys.exit(results.failures.error.iloc[0])
    times = results.populations.pivot(index=["run", "round"], columns="population", values="average_loss")
    rows = results.rounds[["run", "round", "average_total_cost"]]
    settings = results.runs[["run", "replicate", FILE, START, NOISE, RULE, RATIO, SHARE]]
    rows = rows.join(times, on=["run", "round"]).merge(settings, on="run")
    rows["period"] = [PERIODS.get(key) for key in zip(rows[START], rows["round"], strict=True)]
    rows = rows.dropna(subset="period")
    costs = equilibrium_costs(study)
    return rows.assign(
        city=[CITIES[city_of(file)] for file in rows[FILE]],
        noise=rows[NOISE],
        learner=rows[RATIO].map("{:g}× as fast".format).where(rows[RULE] == "hedge", "self-tuning"),
        share=100 * rows[SHARE],
        cost=rows.average_total_cost,
        ideal=[costs[city_of(file), day] for file, day in zip(rows[FILE], rows["round"], strict=True)],
    )[[*POINT, "replicate", "slow", "fast", "tuner", "cost", "ideal"]]


def summarise(ratios: pd.DataFrame, by: list[pd.Series]) -> pd.DataFrame:
    """Per cent above 1: the mean over replicates, and half the width of its 95% interval."""
    groups = (100 * (ratios - 1)).groupby(by, sort=False)
    errors = groups.std().apply(lambda spread: half_width(spread.to_numpy(), groups.size().to_numpy()))
    return groups.mean().join(errors.add_suffix("_error")).reset_index()


def findings(rows: pd.DataFrame) -> pd.DataFrame:
    each_run = [key for key in (*POINT, "replicate") if key != "period"]
    both = rows[rows.period.isin(["incident", "after"])].groupby(each_run, sort=False).mean(numeric_only=True)
    rows = pd.concat([rows, both.reset_index().assign(period="both")], ignore_index=True)
    ratios = {
        "slow_extra": rows.slow / rows.fast,
        "tuner_extra": rows.tuner / rows[["slow", "fast"]].min(axis=1),
        "city_extra": rows.cost / rows.ideal,
    }
    return summarise(pd.DataFrame(ratios), [rows[key] for key in POINT])


def play(study: hr.Scenario, folder: Path | None = None) -> pd.DataFrame:
    """Runs without noise are all alike, so they are played once."""
    quiet, noisy = (varied(study, {NOISE: [std]}) for std in study.sweep.vary[NOISE])
    sweeps = {"quiet": quiet.replace({"sweep.replicates": 1}), "noisy": noisy}
    played = [
        hr.sweep(each, folder and folder / name, jobs=1, overwrite=True) for name, each in sweeps.items()
    ]
    return findings(pd.concat([measure(study, results) for results in played]))


def play_check(study: hr.Scenario, changes: dict[str, Any]) -> pd.DataFrame:
    """Sioux Falls again with one thing changed, where a tenth are fast and where all are."""
    settings = {key: study.sweep.vary[key][0] for key in (FILE, TRIPS, EDGE)} | HEADLINE | changes
    held = {key: [value] for key, value in settings.items() if key in study.sweep.vary}
    return play(varied(study.replace(settings), held | {SHARE: [0.1, 1]}))


def play_longer(study: hr.Scenario) -> pd.DataFrame:
    """What the slow pay over the incident and 100 days after it, from daily times and not from averages."""
    settings = HEADLINE | {START: "equilibrium", NOISE: max(study.sweep.vary[NOISE]), SHARE: 0.1}
    longer = study.replace({"rounds": 230, "record.every": 1})
    results = hr.sweep(varied(longer, {key: [value] for key, value in settings.items()}), jobs=1)
    times = results.populations.query("round > 100").pivot_table("loss", "run", "population", observed=True)
    cities = results.runs.set_index("run")[FILE].map(city_of)
    return summarise(pd.DataFrame({"slow_extra": times.slow / times.fast}), [cities])


def draw_curves(ax: Axes, rows: pd.DataFrame, value: str) -> None:
    """The noisy runs set the scale."""
    for learner, colour in style.colours(rows.learner).items():
        noisy = rows[(rows.learner == learner) & (rows.noise > 0)]
        mean, error = noisy[value], noisy[f"{value}_error"]
        ax.plot(noisy.share, mean, "o-", markersize=3, color=colour, label=learner)
        ax.fill_between(noisy.share, mean - error, mean + error, color=colour, alpha=0.15, linewidth=0)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.set_ymargin(0.15)
    ax.set_ylim(ax.get_ylim())
    for learner, colour in style.colours(rows.learner).items():
        quiet = rows[(rows.learner == learner) & (rows.noise == 0)]
        ax.plot(quiet.share, quiet[value], ":", color=colour)


def draw_grid(found: pd.DataFrame, value: str) -> Figure:
    title, periods = PICTURES[value]
    figure = Figure(figsize=(12, 5.8), layout="constrained")
    for city, row in zip(CITIES.values(), figure.subplots(2, 4, sharex=True), strict=True):
        for period, ax in zip(periods, row, strict=True):
            draw_curves(style.axes(ax), found[(found.city == city) & (found.period == period)], value)
            ax.set_title(f"{city}: {DAYS[period]}", size=10)
        row[0].set_ylabel("%")
    for ax in row:
        ax.set_xlabel("Share of fast learners (%)")
    key = "Lines: with noise, and the 95% interval over seeds. Dotted: without noise, cut off at the frame."
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, title=key, frameon=False
    )
    figure.suptitle(title)
    return figure


def report(found: pd.DataFrame, index: list[str], columns: list[str]) -> None:
    for value, (title, _) in PICTURES.items():
        errors = found[f"{value}_error"].map(" ± {:.2f}".format, na_action="ignore").fillna("")
        cells = found.assign(cell=found[value].map("{:.2f}".format) + errors)
        print(title, cells.pivot(index=index, columns=columns, values="cell").to_string(), sep="\n")


def draw(found: pd.DataFrame, figures: Path) -> None:
    figures.mkdir(parents=True, exist_ok=True)
    for value in PICTURES:
        shown = found[found.learner != "self-tuning"] if value == "tuner_extra" else found
        style.save(draw_grid(shown, value), figures / f"study_{value}.png", dpi=90)


def main(results: Path = ROOT / "results", figures: Path = ROOT / "docs/figures") -> None:
    study = load_study()
    found = play(study, results / "study_cities")
    report(found, POINT[:-1], ["share"])
    draw(found, figures)
    print("Checks on Sioux Falls")
    checks = [play_check(study, changes).assign(check=name) for name, changes in CHECKS.items()]
    report(pd.concat(checks), ["period", "check"], ["noise", "share"])
    print("The incident and 100 days after", play_longer(study).round(2).to_string(index=False), sep="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
