"""The verdict's outcomes in plain words."""

from collections import Counter
from collections.abc import Iterable

from hedgerow.views.words.wording import listed

# What traffic did: in a word or two, and in full.
OUTCOMES = {
    "converged": ("settled", "settled at an equilibrium, where no driver gains by changing route"),
    "approaching": ("still settling", "had not settled yet, but was getting closer to an equilibrium"),
    "restricted": (
        "settled, some held",
        "settled as far as it could, since some drivers are held to their routes",
    ),
    "average_converged": (
        "settled on average",
        "kept swinging between routes, though its average over time settled",
    ),
    "noise_floor": ("kept moving by noise", "settled as far as it could while chance kept it moving"),
    "cycling": ("swinging", "did not settle, but kept swinging between routes"),
    "false_equilibrium": (
        "stuck without better routes",
        "got stuck, because drivers lack better routes that the network has",
    ),
    "stalled": ("stalled", "all but stopped changing, though drivers could still gain by changing route"),
    "undecided": ("undecided", "had not clearly settled, and the run does not show whether it would"),
}


def in_short(outcome: str) -> str:
    return OUTCOMES[outcome][0]


def in_full(outcome: str) -> str:
    return OUTCOMES[outcome][1]


def tally(outcomes: Iterable[str]) -> str:
    """
    >>> tally(["cycling", "converged", "converged"])
    '2 settled and 1 swinging'
    """
    counts = Counter(outcomes).most_common()
    return listed((f"{times:,} {in_short(outcome)}" for outcome, times in counts), most=len(OUTCOMES))
