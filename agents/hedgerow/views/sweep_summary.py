"""A sweep, or a fit of rates, in a few lines of text."""

from typing import Any

import numpy as np
import pandas as pd

from hedgerow.views.excerpts import matching

SHOWN, FAILURES_SHOWN, MOST_POPULATIONS = 12, 3, 4  # the first is of points
FINAL = ["relative_gap", "potential_gap", "average_potential_gap", "total_cost"]


def varied_keys(results: Any) -> list[str]:
    return list(results.info["scenario"]["sweep"]["vary"])


def summarise_sweep(results: Any) -> str:
    info, keys = results.info, varied_keys(results)
    runs, points = info["runs"], info["points"]
    lines = [f"{runs:,} run(s): {points:,} point(s), with {runs // points:,} replicate(s)."]
    if "runs" in results.names:
        lines += [
            "",
            "Means in the last round. Regret is average regret, ± its 95% interval over runs.",
            _points(results, keys),
        ]
    if info["loss_scale_moves"]:
        lines += [
            "",
            "The game changes between points, and the loss scale ρ with it, so equal rates are not"
            " equal steps. Set loss_scale to a number to pin it.",
        ]
    if info["failed_runs"]:
        failures = results.failures.head(FAILURES_SHOWN).itertuples()
        lines += ["", f"{info['failed_runs']:,} run(s) failed, and are in the table `failures`:"]
        lines += [f"  run {each.run} (seed {each.seed}): {each.error}" for each in failures]
    return "\n".join(lines)


def short_key(key: str) -> str:
    return key.removeprefix("populations.").removeprefix("*.")


def final_points(results: Any) -> pd.DataFrame:
    """Each point's varied keys, last round and mean figures in it."""
    runs, keys = results.runs, varied_keys(results)
    how = dict.fromkeys([*keys, "round"], "first") | dict.fromkeys(FINAL, "mean")
    return runs.groupby(runs["run"] - runs["replicate"]).agg(how)


def final_regrets(results: Any, points: pd.DataFrame) -> pd.DataFrame:
    """The summary's rows for each population's average regret in these points' last rounds."""
    return matching(
        results, "summary", points[[*varied_keys(results), "round"]].assign(metric="average_regret")
    )


def with_regrets(points: pd.DataFrame, regrets: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The points, with a column of "mean ± half its interval" for each of the first few populations."""
    for name in regrets["population"].unique()[:MOST_POPULATIONS]:
        own = regrets[regrets["population"] == name].drop_duplicates([*keys, "round"])
        own = points[[*keys, "round"]].merge(own, how="left")
        cells = [
            f"{row.mean:.3g}" + (f" ± {row.high - row.mean:.2g}" if row.runs > 1 else "")
            for row in own.itertuples()
        ]
        points = points.assign(**{f"regret of {name}": cells})
    return points


def _points(results: Any, keys: list[str]) -> str:
    points = final_points(results)
    shown = points.iloc[spaced(len(points), SHOWN)]
    table = with_regrets(shown, final_regrets(results, shown), keys).drop(columns=["round", *FINAL[1:]])
    text = table.rename(columns=short_key).to_string(
        index=False, max_colwidth=24, float_format="{:.3g}".format
    )
    return text + (f"\n({len(shown)} of {len(points):,} points)" if len(shown) < len(points) else "")


def spaced(count: int, most: int) -> np.ndarray:
    """At most so many of the numbers below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def summarise_rates(rates: Any) -> str:
    fitted = rates[rates["note"] == ""]
    lines = [f"Identified the rates of {len(fitted):,} of {len(rates):,} agent(s)."]
    if len(fitted):
        groups = fitted.groupby(fitted.get("population", lambda _: "all"), sort=False)
        medians = groups[["initial", "decay", "divergence"]].median().rename_axis("population").reset_index()
        lines += [
            "",
            "Medians:",
            medians.to_string(index=False, max_rows=SHOWN, float_format="{:.6g}".format),
        ]
    notes = rates["note"][rates["note"] != ""].value_counts()
    return "\n".join(lines + [f"Not identified for {count:,}: {note}." for note, count in notes.items()])
