"""Results in a few lines of text. A run's summary comes from run.json alone, so no table is read."""

import textwrap
from typing import Any

WIDTH = 100
SHOWN = 12  # populations
NAME_WIDTH = 28
GAPS = ("relative", "potential", "average_potential")
FIGURES = {
    "mass": "mass",
    "loss": "loss",
    "average_regret": "average regret",
    "discounted_regret": "discounted regret",
    "regret_bound": "its bound",
}


def summarise_run(results: Any) -> str:
    info = results.info
    blocks = [
        [*textwrap.wrap(info["verdict"]["sentence"], WIDTH), *_gaps(info), *_guarded(info["guarded_steps"])],
        _populations(info["last_round"]["populations"]),
        _guarantees(info["verdict"]["guarantees"]),
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def _gaps(info: dict[str, Any]) -> list[str]:
    last, rounds = info["last_round"], info["rounds_played"]
    relative, now, average = (_number(last[f"{kind}_gap"]) for kind in GAPS)
    gaps = f"relative gap {relative}, V − V* {now} ({average} at the average)"
    lines = [f"Round {rounds:,}: {gaps}, total cost {_number(last['total_cost'], 6)}."]
    if last["game_since"] > 1:
        lines.append(f"All this is of the latest game, from round {last['game_since']:,} on.")
    return lines


def _guarded(count: int) -> list[str]:
    return [f"A guard cut {count:,} step(s) short. A lower rate avoids that."] if count else []


def _populations(populations: dict[str, dict[str, Any]]) -> list[str]:
    """All of them in order or, if there are many, those with the least and the most average regret."""
    names, hidden = list(populations), len(populations) - SHOWN
    if hidden > 0:
        names.sort(key=lambda name: populations[name]["average_regret"] or 0.0)
        del names[SHOWN // 2 : -SHOWN // 2]
    rows = [[_short(name), *(_number(populations[name][key], 4) for key in FIGURES)] for name in names]
    lines = _aligned([["Population", *FIGURES.values()], *rows])
    if hidden > 0:
        lines.insert(1 + SHOWN // 2, f"… {hidden:,} more, by average regret")
    return lines + ["Compare populations by average regret: discounting depends on the rate."] * (
        len(names) > 1
    )


def _guarantees(guarantees: list[dict[str, Any]]) -> list[str]:
    rows = [[each["name"], _number(each["measured"]), _number(each["bound"])] for each in guarantees]
    reasons = [("" if each["applies"] else "does not apply: ") + each["reason"] for each in guarantees]
    lines = _aligned([["Guarantee", "measured", "bound"], *rows])
    return [lines[0], *(f"{line}  {reason}" for line, reason in zip(lines[1:], reasons, strict=True))]


def _aligned(rows: list[list[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]


def _number(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}g}"


def _short(name: str) -> str:
    return name if len(name) <= NAME_WIDTH else name[: NAME_WIDTH - 1] + "…"


def summarise_solution(solution: Any) -> str:
    info = solution.info
    ending = "" if info["converged"] else ", where progress stalled"
    kind = "Social optimum" if info["social"] else "Equilibrium"
    lines = [
        f"{kind} at a relative gap of {solution.relative_gap:.2g}{ending}.",
        f"Potential {solution.potential:.13g}, total cost {solution.total_cost:.13g}.",
    ]
    if info["social"]:
        lines.append(f"Price of anarchy {solution.price_of_anarchy:.10g}.")
    return "\n".join(lines)
