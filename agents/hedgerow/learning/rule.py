"""The one interface of learning rules, built-in or not."""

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
    "guard",  # the most that a log weight may fall in this step: α·guard·τ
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
    log_weights: tuple[str, ...]
    own_schedule: str | None
    multiplicative: bool
    bandit: bool

    @property
    def name(self) -> str:
        return self.update.__name__

    @property
    def built_in(self) -> bool:
        return getattr(sys.modules.get("hedgerow.learning.rules"), self.name, None) is self

    @property
    def log_weight_plane(self) -> int:
        """Which of its memories goes on holding ln π, or -1."""
        return self.memory.index(self.log_weights[0]) if self.log_weights else -1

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
    log_weights: Sequence[str] = (),
    own_schedule: str | None = None,
    multiplicative: bool = False,
    bandit: bool = False,
    **parameters: float,
) -> Any:
    """Make a learning rule of a function `update(agent)` that overwrites `agent.strategy`.

    The agent's own state starts at 0: `memory` names one number for each path, and `scalars` single
    numbers. `start(agent)` makes that state agree with `agent.strategy`: before round 1, after an
    assignment, and when the open paths change. Other keywords are parameters, with their defaults. An
    update that had to cut its step short returns a true value, which is counted.

    A rule states its own traits:

    - `log_weights`: the memories that `start` sets to ln π, the first of which goes on holding it
      up to a constant. Shares too small for a float then survive a change of paths.
    - `own_schedule`: the scalar that takes the place of aₜ, in a rule that tunes its own rate.
    - `multiplicative`: a share can only be multiplied, so 0 stays 0. Log weights imply it.
    - `bandit`: it learns from the one path that `agent.random` draws, so an agent who samples
      travels on that path.
    """
    if update is None:
        return lambda update: rule(
            update,
            start=start,
            memory=memory,
            scalars=scalars,
            log_weights=log_weights,
            own_schedule=own_schedule,
            multiplicative=multiplicative,
            bandit=bandit,
            **parameters,
        )
    for function in (update, start or _keep_memory):
        if not inspect.isfunction(getattr(function, "py_func", function)):
            raise HedgerowError(
                f"a rule and its start must be plain functions of the agent, got {function!r}. For Python"
                " objects, write a subclass of hr.Player."
            )
    by_path, single, logs = map(_names, (memory, scalars, log_weights))
    names = [*AGENT_FIELDS, "name", *by_path, *single, *parameters]
    for name in names:
        if names.count(name) > 1 or not name.isidentifier() or name.startswith("_"):
            raise HedgerowError(f'rule {update.__name__}: the name "{name}" cannot be used. Choose another.')
    if not (set(logs) <= set(by_path) and own_schedule in (None, *single)):
        raise HedgerowError(
            f"rule {update.__name__}: log_weights must be among its memory, and own_schedule among"
            " its scalars. Add them there."
        )
    traits = logs, own_schedule, multiplicative or bool(logs), bandit
    return Rule(update, start or _keep_memory, by_path, single, parameters, *traits)


def _names(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _keep_memory(agent: Agent) -> None:
    pass


def _unpickle(fields: bytes) -> Rule:
    return Rule(**pickle.loads(fields))
