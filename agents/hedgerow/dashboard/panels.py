"""The four live pictures."""

import io
import threading
from typing import Any

from matplotlib.axes import Axes

from hedgerow.views import plots, style
from hedgerow.views.excerpts import event_rounds

SIZE, DOTS_PER_INCH = (6, 3.4), 120
_drawing = threading.Lock()  # Matplotlib's text layout is not safe across threads, and each tab has its own


def panels(results: Any, population: str) -> dict[str, Axes]:
    """Each picture by its title. The simplex is that of `population`."""
    info, (flows, simplex, gap, regret) = results.info, (style.lone_axes(SIZE) for _ in range(4))
    events = event_rounds(results)
    return {
        "Flows": plots.network(
            results.edges, info["positions"], free_flow_costs=info["free_flow_costs"], ax=flows
        ),
        "Agents in the simplex": plots.simplex(
            results.paths, population, strategies=results.strategies, ax=simplex
        ),
        "Potential gap": plots.mark_events(plots.potential_gap(results.rounds, ax=gap), events),
        "Average regret": plots.mark_events(
            plots.regret(results.regret, agents=results.agents, ax=regret), events
        ),
    }


def images(results: Any, population: str) -> dict[str, bytes]:
    with _drawing:
        return {title: _png(ax) for title, ax in panels(results, population).items()}


def _png(ax: Any) -> bytes:
    image = io.BytesIO()
    ax.figure.savefig(image, format="png", dpi=DOTS_PER_INCH, pil_kwargs={"compress_level": 1})
    return image.getvalue()
