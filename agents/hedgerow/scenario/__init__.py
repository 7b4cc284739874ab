"""What to simulate: a scenario's keys, and how they are read, checked and changed."""

from hedgerow.scenario.scenario import Scenario

__all__ = ["Scenario"]
