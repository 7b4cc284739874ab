"""Turning a rule, written for one agent, into a kernel that updates a block of them."""

import re
from collections import namedtuple
from collections.abc import Callable
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np
from numba.core.errors import NumbaError

from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, Value, anyone, as_word
from hedgerow.compiled.record import entry_point
from hedgerow.compiled.rows import checked, rows
from hedgerow.errors import HedgerowError
from hedgerow.learning.crowd import Crowd, block_at, unrolled
from hedgerow.learning.draws import draw, uniform

if TYPE_CHECKING:
    from hedgerow.learning.rule import Rule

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


def compile_rule(rule: "Rule", crowd: Crowd) -> tuple[Any, int]:
    """Compile for eight agents at a time or, if the rule needs plain numbers, for one."""
    for lanes in ((None,), tuple(range(WIDTH))):
        try:
            return _linked(*_specialise(rule, lanes), crowd)
        except NumbaError as error:
            complaint = "\n".join(line for line in str(error).splitlines()[1:14] if line.strip())
    raise HedgerowError(
        f"Numba cannot compile the rule {rule.name}. Mend it, or subclass Player.\n{complaint}"
    )


def _specialise(rule: "Rule", lanes: tuple) -> tuple[Callable, str]:
    """Copies of the kernels below, whose globals hold this rule. Numba could not cache a closure."""
    name = re.sub(r"\W", "", f"{rule.name}_{rule.fingerprint}_{len(lanes)}")
    namespace = globals() | {
        "_View": namedtuple("Agent", (*AGENT_FIELDS, *rule.memory, *rule.parameters)),
        "_update": helper(_adopted(rule.update), forceinline=True),
        "_start": helper(_adopted(rule.start)),
        "_memories": _tuple_maker(_memory, len(rule.memory)),
        "_parameters": _tuple_maker(_parameter, len(rule.parameters)),
        "_LANES": lanes,
    }

    def copy(function: Callable) -> Callable:
        bound = FunctionType(function.__code__, namespace)
        bound.__qualname__ = name + function.__name__
        return bound

    for function in (_agent, _update_block):
        namespace[function.__name__] = helper(copy(function), forceinline=True)
    return copy(_apply), name


def _linked(function: Callable, name: str, crowd: Crowd) -> tuple[Any, int]:
    compiled = kernel(function, fingerprint=name)
    try:
        return compiled, entry_point(compiled, crowd, 0, 0, 0, 0, 1.0)
    except ImportError:  # the cached code names the module of a user's helper, which cannot be imported
        compiled = kernel(function, cached=False)
        return compiled, entry_point(compiled, crowd, 0, 0, 0, 0, 1.0)


def _adopted(function: Any) -> Callable:
    """The function as if defined here. Numba imports a cached function's module, which may not exist."""
    function = getattr(function, "py_func", function)
    scope = function.__globals__ | {"__name__": __name__}
    return FunctionType(function.__code__, scope, None, function.__defaults__, function.__closure__)


_View: Any = None
_update: Any = None
_start: Any = None
_memories: Any = None
_parameters: Any = None
_LANES: tuple = ()


def _apply(crowd: Crowd, number: int, loss_row: int, loss_stride: int, t: int, schedule: float) -> None:
    """Start or update one block. A tile's losses are `loss_stride` rows after those of the tile before."""
    block = block_at(crowd, number)
    if t != START:
        unrolled(_update_block, block.paths, (crowd, block, loss_row, loss_stride, t, schedule))
        return
    for level in range(block.depth):
        for lane in _LANES:
            _start(_agent(crowd, block, block.paths, level, lane, loss_row, t, schedule))


def _update_block(paths: int, arguments: tuple) -> None:
    crowd, block, loss_row, loss_stride, t, schedule = arguments
    for level in range(block.depth):
        for lane in _LANES:
            cut = _update(
                _agent(crowd, block, paths, level, lane, loss_row + level * loss_stride, t, schedule)
            )
            _count_guarded(cut, crowd, block.tile + level, lane)


def _agent(
    crowd: Crowd, block: Any, paths: int, level: int, lane: Any, loss_row: int, t: int, schedule: float
) -> Agent:
    tile, row = block.tile + level, block.row + level * paths
    strategy = checked(rows(crowd.strategy, row, paths), lane)
    loss = checked(rows(crowd.scratch, loss_row, paths), lane)
    rate = checked(rows(crowd.rate, tile, 1), lane)[0]
    random = uniform(draw(as_word(checked(rows(crowd.stream, tile, 1), lane)[0]), np.uint64(2 * t)))
    step = rate * (schedule / crowd.loss_scale)
    fields = (paths, strategy, loss, rate * schedule, step, t, crowd.loss_scale, crowd.guard, random)
    return _View(*(fields + _memories((crowd, row, paths, lane)) + _parameters((crowd, block.method))))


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
