"""The one interface of learning rules, built-in or not."""

import functools
import pickle
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from hedgerow.compiled.fingerprint import fingerprint_of
from hedgerow.errors import HedgerowError
from hedgerow.learning.compiler import AGENT_FIELDS, Agent, compile_rule
from hedgerow.learning.crowd import Crowd

_KERNELS: dict[str, tuple[Any, int]] = {}  # by fingerprint


@dataclass(frozen=True)
class Rule:
    """A way to learn. Make one with `rule`."""

    update: Callable[[Agent], Any] = field(compare=False)
    start: Callable[[Agent], None] = field(compare=False)
    memory: tuple[str, ...]
    parameters: Mapping[str, float] = field(compare=False)
    fingerprint: str = field(repr=False)

    @property
    def name(self) -> str:
        return self.update.__name__

    def compiled(self, crowd: Crowd) -> tuple[Any, int]:
        """The kernel that applies this rule to blocks of a crowd, and its entry point."""
        if self.fingerprint not in _KERNELS:
            _KERNELS[self.fingerprint] = compile_rule(self, crowd)
        return _KERNELS[self.fingerprint]

    def __reduce__(self) -> tuple:
        """The decorator takes the function's name, so plain pickle could not find the function."""
        if self.update.__module__.startswith("hedgerow."):
            return pkgutil.resolve_name, (f"{self.update.__module__}:{self.name}",)
        return _unpickle, (cloudpickle.dumps(vars(self)),)


def rule(
    update: Callable | None = None,
    /,
    *,
    start: Callable[[Agent], None] | None = None,
    memory: Sequence[str] = (),
    **parameters: float,
) -> Any:
    """Make a learning rule of a function `update(agent)` that overwrites `agent.strategy`.

    `memory` names the rule's own state, each name one number for each path, at first 0.
    `start(agent)` makes the memory agree with `agent.strategy`: before round 1, after an assignment,
    and when the open paths change. Other keywords are parameters, with their defaults. An update
    that had to cut its step short returns a true value, which is counted.
    """
    if update is None:
        return functools.partial(rule, start=start, memory=memory, **parameters)
    memory = (memory,) if isinstance(memory, str) else tuple(memory)
    if taken := {*AGENT_FIELDS, "name"} & {*memory, *parameters} | {*memory} & {*parameters}:
        raise HedgerowError(f'rule {update.__name__}: the name "{min(taken)}" is taken. Choose another.')
    start = start or _keep_memory
    return Rule(update, start, memory, parameters, fingerprint_of(memory, tuple(parameters), update, start))


def _keep_memory(agent: Agent) -> None:
    pass


def _unpickle(fields: bytes) -> Rule:
    return Rule(**pickle.loads(fields))
