"""Observed play as steps: an agent's strategy, the losses that it saw, and its next strategy."""

from collections.abc import Mapping

import pandas as pd

from hedgerow.errors import HedgerowError

ROUNDING = 0.021  # how far from 1 the probabilities that people typed may sum


def transitions(strategies: pd.DataFrame, paths: pd.DataFrame, delays: Mapping[str, int]) -> pd.DataFrame:
    """A row for each agent, round and path in use: probability, `next` probability and `excess` loss.

    The excess is over the cheapest path, in use or not. Both probabilities sum to 1 over a step's rows,
    which undoes the shrinking when a new path joins in the next round.
    """
    _check_strategies(strategies)
    roads = [key for key in ("population", "path") if key in strategies and key in paths]
    losses = _losses(paths, roads)
    steps = _with_next(strategies)
    delay = steps["population"].map(delays).fillna(0).astype(int) if delays else 0
    steps = _with_losses(steps.assign(seen=(steps["round"] - delay).clip(lower=1)), losses, roads)
    steps["excess"] = steps["loss"] - steps.groupby(["agent", "round"])["loss"].transform("min")
    steps = steps[(steps["probability"] > 0) & steps["loss"].notna()]
    totals = steps.groupby(["agent", "round"])[["probability", "next"]].transform("sum")
    steps = steps.assign(**(steps[["probability", "next"]] / totals))[totals["next"] > 0]
    return steps.sort_values(["agent", "round"], kind="stable")


def _check_strategies(strategies: pd.DataFrame) -> None:
    totals = strategies.groupby(["agent", "round"])["probability"].transform("sum")
    faults = {
        "{path} is listed twice. Give each agent a name of its own, and each path one row.": (
            strategies.duplicated(["agent", "round", "path"])
        ),
        "{path} has the probability {probability}. Give a number from 0 to 1.": (
            ~strategies["probability"].between(0, 1 + ROUNDING)
        ),
        "the probabilities sum to {total:.6g}. Make them sum to 1.": (totals - 1).abs() > ROUNDING,
    }
    for message, faulty in faults.items():
        _refuse(
            strategies.assign(total=totals)[faulty], "strategies: agent {agent}, round {round}: " + message
        )


def _losses(paths: pd.DataFrame, roads: list[str]) -> pd.DataFrame:
    losses = paths[["round", *roads, "loss"]].drop_duplicates()
    _refuse(losses[losses.duplicated(["round", *roads])], "paths: {path} has two losses in round {round}.")
    return losses


def _with_next(strategies: pd.DataFrame) -> pd.DataFrame:
    """The rounds whose next is there too. A path that is then left out has probability 0."""
    later = strategies[["agent", "path"]].assign(
        round=strategies["round"] - 1, next=strategies["probability"]
    )
    steps = strategies.merge(later[["agent", "round"]].drop_duplicates())
    if steps.empty:
        raise HedgerowError(
            "strategies: no agent has two rounds in a row. Set record.strategies = true and record.every = 1."
        )
    return steps.merge(later, how="left").fillna({"next": 0.0})


def _with_losses(steps: pd.DataFrame, losses: pd.DataFrame, roads: list[str]) -> pd.DataFrame:
    """Add the losses of the round that was seen. A path that closes in the next round gets none."""
    seen = losses.rename(columns={"round": "seen"})
    steps = steps[steps["seen"].isin(seen["seen"])].merge(seen, how="left", indicator="found")
    if steps.empty:
        raise HedgerowError("paths: it has none of the rounds that strategies has.")
    unseen = (steps["found"] == "left_only") & (steps["seen"] < steps["round"])  # a path found since then
    steps = steps[~unseen.groupby([steps["agent"], steps["round"]]).transform("any")]
    used = steps[steps["probability"] > 0]
    _refuse(
        used[used["found"] == "left_only"],
        "paths: {path} has no row in round {seen}, when agent {agent} used it. Is it spelled alike?",
    )
    _refuse(
        used[used["loss"].isna() & (used["seen"] == used["round"])],
        "paths: {path} has an empty loss in round {seen}, when agent {agent} used it. Fill it in.",
    )
    closed = losses[losses["loss"].isna()]
    steps = steps.merge(closed[roads].assign(round=closed["round"] - 1, closing=True), how="left")
    return steps.assign(loss=steps["loss"].where(steps["closing"].isna()))


def _refuse(faulty: pd.DataFrame, message: str) -> None:
    if len(faulty):
        raise HedgerowError(message.format(**faulty.head(1).to_dict("records")[0]))
