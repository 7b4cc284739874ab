"""Results in a few lines of text."""

from typing import Any

SHOWN = 12  # populations


def summarise_run(results: Any) -> str:
    last, populations = results.rounds.iloc[-1], results.populations
    lines = [
        f"{int(last['round']):,} rounds. Relative gap {last.relative_gap:.3g}, potential gap {last.potential_gap:.3g}.",
        populations[populations["round"] == last["round"]]
        .drop(columns="round")
        .to_string(index=False, max_rows=SHOWN),
    ]
    if results.info["guarded_steps"]:
        lines.append(f"{results.info['guarded_steps']:,} steps were cut short by a guard.")
    return "\n".join(lines)


def summarise_solution(solution: Any) -> str:
    info = solution.info
    ending = "" if info["converged"] else ", where progress stalled"
    lines = [
        f"{'Social optimum' if info['social'] else 'Equilibrium'} at a relative gap of {solution.relative_gap:.2g}{ending}.",
        f"Potential {solution.potential:.13g}, total cost {solution.total_cost:.13g}.",
    ]
    if info["social"]:
        lines.append(f"Price of anarchy {solution.price_of_anarchy:.10g}.")
    return "\n".join(lines)
