"""A sweep, or a fit of rates, in a few lines of text."""

from typing import Any

SHOWN, FAILURES_SHOWN = 12, 3  # points, and failed runs
GAPS = ("potential_gap", "relative_gap")


def varied_keys(results: Any) -> list[str]:
    return list(results.info["scenario"]["sweep"]["vary"])


def summarise_sweep(results: Any) -> str:
    info, keys = results.info, list(results.info["scenario"]["sweep"]["vary"])
    runs, points = info["runs"], info["points"]
    lines = [f"{runs:,} run(s): {points:,} point(s), with {runs // points:,} replicate(s)."]
    if "runs" in results.names:
        lines += ["", "In the last round, averaged over replicates:", _points(results.runs, keys)]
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


def _points(runs: Any, keys: list[str]) -> str:
    means = runs.groupby(runs["run"] - runs["replicate"]).agg(
        dict.fromkeys(keys, "first") | dict.fromkeys(GAPS, "mean")
    )
    means.columns = [key.removeprefix("populations.") for key in means.columns]
    return means.to_string(index=False, max_rows=SHOWN, max_colwidth=24, float_format="{:.3g}".format)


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
