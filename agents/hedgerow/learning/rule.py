"""The one interface of learning rules, built-in or not."""

import functools
import inspect
import pickle
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from hedgerow.errors import HedgerowError

Agent = Any
"""What a rule is given: the fields below, then its memory and its parameters by name."""

AGENT_FIELDS = (
    "paths",  # how many are open
    "strategy",  # [path]: π, to be overwritten
    "loss",  # [path]: the observed losses, which are shared and must not be written
    "rate",  # η
    "base_rate",  # factor · initial: η without its schedule
    "step",  # α = η/ρ
    "round",
    "loss_scale",  # ρ
    "guard",  # the most that a log weight may fall in a step
    "random",  # uniform on [0, 1), new for each agent and round
)


@dataclass(frozen=True, eq=False)
class Rule:
    """A way to learn. Make one with `rule`."""

    update: Callable[[Agent], Any]
    start: Callable[[Agent], None]
    memory: tuple[str, ...]
    scalars: tuple[str, ...]
    parameters: Mapping[str, float]

    @property
    def name(self) -> str:
        return self.update.__name__

    @property
    def built_in(self) -> bool:
        return getattr(sys.modules.get("hedgerow.learning.rules"), self.name, None) is self

    def __reduce__(self) -> tuple:
        """The decorator takes the function's name, so plain pickle could not find the function."""
        if self.built_in:
            return pkgutil.resolve_name, (f"{self.update.__module__}:{self.name}",)
        return _unpickle, (cloudpickle.dumps(vars(self)),)


def rule(
    update: Callable | None = None,
    /,
    *,
    start: Callable[[Agent], None] | None = None,
    memory: Sequence[str] = (),
    scalars: Sequence[str] = (),
    **parameters: float,
) -> Any:
    """Make a learning rule of a function `update(agent)` that overwrites `agent.strategy`.

    The agent's own state starts at 0: `memory` names one number for each path, and `scalars` single
    numbers. `start(agent)` makes that state agree with `agent.strategy`: before round 1, after an
    assignment, and when the open paths change. Other keywords are parameters, with their defaults. An
    update that had to cut its step short returns a true value, which is counted.
    """
    if update is None:
        return functools.partial(rule, start=start, memory=memory, scalars=scalars, **parameters)
    for function in (update, start or _keep_memory):
        if not inspect.isfunction(getattr(function, "py_func", function)):
            raise HedgerowError(
                f"a rule and its start must be plain functions of the agent, got {function!r}. For Python"
                " objects, write a subclass of hr.Player."
            )
    by_path, single = ((names,) if isinstance(names, str) else tuple(names) for names in (memory, scalars))
    names = [*AGENT_FIELDS, "name", *by_path, *single, *parameters]
    for name in names:
        if names.count(name) > 1 or not name.isidentifier() or name.startswith("_"):
            raise HedgerowError(f'rule {update.__name__}: the name "{name}" cannot be used. Choose another.')
    return Rule(update, start or _keep_memory, by_path, single, parameters)


def _keep_memory(agent: Agent) -> None:
    pass


def _unpickle(fields: bytes) -> Rule:
    return Rule(**pickle.loads(fields))
