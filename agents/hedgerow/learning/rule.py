"""The one interface of learning rules, built-in or not, and their compilation."""

import functools
import hashlib
import inspect
import pickle
import pkgutil
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

import cloudpickle
import numpy as np
from numba.core.errors import NumbaError

from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, Value, anyone, as_word
from hedgerow.compiled.record import entry_point
from hedgerow.compiled.rows import checked, rows
from hedgerow.errors import HedgerowError
from hedgerow.learning.crowd import Crowd
from hedgerow.learning.draws import draw, uniform

Agent = Any
"""What a rule is given: the fields below, then its memory and its parameters by name."""

AGENT_FIELDS = (
    "paths",  # how many are open
    "strategy",  # [path]: π, to be overwritten
    "loss",  # [path]: the observed losses, which are shared and must not be written
    "rate",  # η
    "step",  # α = η/ρ
    "round",
    "loss_scale",  # ρ
    "guard",  # the most that a log weight may fall in a step
    "random",  # uniform on [0, 1), new for each agent and round
)
START = 0  # the round in which a rule's kernel calls `start` instead of `update`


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
            _KERNELS[self.fingerprint] = _compile(self, crowd)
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
    identity = repr((memory, tuple(parameters), _essence(update, set()), _essence(start, set())))
    return Rule(update, start, memory, parameters, hashlib.sha256(identity.encode()).hexdigest()[:16])


def _keep_memory(agent: Agent) -> None:
    pass


def _unpickle(fields: bytes) -> Rule:
    return Rule(**pickle.loads(fields))


def _essence(value: Any, seen: set[Any], names: Sequence[str] = ()) -> Any:
    """All that Numba would freeze into code that uses this value, so that an edit misses the cache."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [_essence(item, seen, names) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts, seen)
    if not (inspect.isfunction(value) or inspect.ismodule(value)) or (value, tuple(names)) in seen:
        return getattr(value, "__name__", None) or repr(value)
    seen.add((value, tuple(names)))
    if inspect.ismodule(value):
        return value.__name__, [
            _essence(vars(value)[name], seen, names) for name in names if name in vars(value)
        ]
    names = _names(value.__code__)
    used = [value.__globals__[name] for name in names if name in value.__globals__]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return _essence((value.__code__, value.__defaults__, *used, *enclosed), seen, names)


def _names(code: CodeType) -> list[str]:
    inner = (
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    )
    return [*code.co_names, *inner]


_KERNELS: dict[str, tuple[Any, int]] = {}


def _compile(rule: Rule, crowd: Crowd) -> tuple[Any, int]:
    """Compile for eight agents at a time or, if the rule needs plain numbers, for one."""
    for lanes in ((None,), tuple(range(WIDTH))):
        compiled = _specialise(rule, lanes)
        try:
            return compiled, entry_point(compiled, crowd, 0, 0, 0, 0, 1.0)
        except NumbaError as error:
            complaint = "\n".join(line for line in str(error).splitlines()[1:14] if line.strip())
    raise HedgerowError(
        f"Numba cannot compile the rule {rule.name}. Mend it, or subclass Player.\n{complaint}"
    )


def _specialise(rule: Rule, lanes: tuple) -> Any:
    """A copy of `_apply` whose globals hold this rule. Numba could not cache a closure."""
    name = f"{rule.name}_{rule.fingerprint}_{len(lanes)}".strip("<").replace(">", "")
    bindings = {
        "_View": namedtuple("Agent", (*AGENT_FIELDS, *rule.memory, *rule.parameters)),
        "_update": helper(rule.update, forceinline=True),
        "_start": helper(rule.start),
        "_memories": _tuple_maker(_memory, len(rule.memory)),
        "_parameters": _tuple_maker(_parameter, len(rule.parameters)),
        "_LANES": lanes,
    }
    function = FunctionType(_apply.__code__, globals() | bindings, name)
    function.__qualname__ = name
    return kernel(function, fingerprint=name)


_View: Any = None
_update: Any = None
_start: Any = None
_memories: Any = None
_parameters: Any = None
_LANES: tuple = ()


def _apply(crowd: Crowd, number: int, loss_row: int, loss_stride: int, t: int, schedule: float) -> None:
    """Update one block. A tile's losses are `loss_stride` rows after those of the tile before."""
    block = crowd.blocks[number]
    paths, first_tile, first_row = block.paths, block.tile, block.row
    parameters, pace = _parameters((crowd, block.method)), schedule / crowd.loss_scale
    for level in range(block.depth):
        tile, row = first_tile + level, first_row + level * paths
        for lane in _LANES:
            strategy = checked(rows(crowd.strategy, row, paths), lane)
            loss = checked(rows(crowd.scratch, loss_row + level * loss_stride, paths), lane)
            rate = checked(rows(crowd.rate, tile, 1), lane)[0]
            random = uniform(draw(as_word(checked(rows(crowd.stream, tile, 1), lane)[0]), np.uint64(2 * t)))
            fields = (
                paths,
                strategy,
                loss,
                rate * schedule,
                rate * pace,
                t,
                crowd.loss_scale,
                crowd.guard,
                random,
            )
            agent = _View(*(fields + _memories((crowd, row, paths, lane)) + parameters))
            if t == START:
                _start(agent)
            else:
                _count_guarded(_update(agent), crowd, tile, lane)


def _tuple_maker(item: Any, count: int) -> Any:
    """A compiled function of `place` that gives (item(0, place), …, item(count − 1, place))."""
    if count == 0:
        return inline(lambda place: ())
    before = _tuple_maker(item, count - 1)
    return inline(lambda place: before(place) + (item(count - 1, place),))  # noqa: RUF005


@inline
def _memory(index: int, place: tuple) -> Any:
    crowd, row, paths, lane = place
    return checked(rows(crowd.memory, index * len(crowd.strategy) + row, paths), lane)


@inline
def _parameter(index: int, place: tuple) -> float:
    crowd, method = place
    return crowd.parameters[method, index]


@inline
def _count_guarded(cut: Value, crowd: Crowd, tile: int, lane: int | None) -> None:
    if cut is not None and anyone(cut):
        checked(rows(crowd.guarded, tile, 1), lane)[0] += cut * checked(rows(crowd.present, tile, 1), lane)[0]
