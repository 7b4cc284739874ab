"""Turning a rule, written for one agent, into a kernel that updates a block of them."""

import inspect
import re
from collections import namedtuple
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from hedgerow.compiled.fingerprint import fingerprint_of, reached
from hedgerow.compiled.jit import helper, inline, kernel, source_digest
from hedgerow.compiled.lanes import WIDTH, Value, anyone, as_word
from hedgerow.compiled.record import entry_point
from hedgerow.compiled.rows import checked, read_only, rows
from hedgerow.engine.crowd import Crowd, block_at, unrolled
from hedgerow.errors import HedgerowError
from hedgerow.learning.draws import draw, uniform
from hedgerow.learning.rule import AGENT_FIELDS, Agent, Rule

TOLERANCE = 1e-6  # of a strategy's sum
START = 0  # the round in which a rule's kernel calls `start` instead of `update`


_KERNELS: dict[str, tuple[Any, int]] = {}  # by fingerprint


def compile_rule(rule: Rule, crowd: Crowd) -> tuple[Any, int]:
    """The kernel that applies a rule, as its code and globals now stand, to blocks; and its entry point."""
    used = reached(rule.update, rule.start, rule.memory, rule.scalars, tuple(rule.parameters))
    fingerprint = fingerprint_of([*used, len(rule.memory), source_digest("hedgerow.learning.rules")])
    if fingerprint not in _KERNELS:
        if any(map(_draws, used)):
            raise HedgerowError(
                f"the rule {rule.name} draws numbers that no seed would fix. Use agent.random."
            )
        _KERNELS[fingerprint] = _compile(rule, crowd, fingerprint, cached=not any(map(_opaque, used)))
    return _KERNELS[fingerprint]


def why_failed(rule: Rule, crowd: Crowd) -> str:
    """Words for the latest failure of a rule's kernel."""
    return (
        f"the rule {rule.name} failed. It must leave a strategy that is not negative"
        " or NaN and sums to 1 (see hr.normalise), and index only paths that exist."
    )


def start_block(rule_kernel: Any, crowd: Crowd, block: int) -> bool:
    """Run a rule's `start` for one block, and say whether it did its job."""
    try:
        rule_kernel(crowd, block, 0, 0, START, 0.0)
    except IndexError:
        return False
    return True


def _home(value: Any) -> str:
    """The module that a function, a method or a class comes from."""
    return getattr(value, "__module__", None) or type(getattr(value, "__self__", None)).__module__


def _draws(value: Any) -> bool:
    return _home(value) in ("random", "_random") or _home(value).startswith("numpy.random")


def _opaque(value: Any) -> bool:
    """Whether a value may bring in code that the fingerprint does not cover, as a compiled helper does."""
    unread = inspect.isclass(value) or type(value).__module__.startswith("numba")
    return inspect.ismodule(value) or (unread and _home(value).split(".")[0] not in ("hedgerow", "numpy"))


def _compile(rule: Rule, crowd: Crowd, fingerprint: str, cached: bool) -> tuple[Any, int]:
    """For eight agents at a time or, if the rule needs plain numbers, for one."""
    for lanes in ((None,), tuple(range(WIDTH))):
        name = f"rule_{fingerprint}_{len(lanes)}"
        compiled = kernel(_specialise(rule, lanes, name), fingerprint=name, cached=cached)
        try:
            return compiled, entry_point(compiled, crowd, 0, 0, 0, 0, 1.0)
        except Exception as error:  # Numba reports some things that it cannot compile with Python's errors
            complaint = _complaint(str(error))
    raise HedgerowError(
        f"Numba cannot compile the rule {rule.name}: {complaint}\nAn agent's strategy, loss and memory are"
        " not NumPy arrays: use them a path at a time, as in agent.loss[p], and never write to the loss."
    )


def _complaint(message: str) -> str:
    """The cause, and the user's line, from among Numba's many."""
    lines = [
        line.strip() for line in message.splitlines() if line.strip() and not line.startswith("Failed in")
    ]
    places = re.findall(r'File "(?!\S*(?:/numba/|/hedgerow/(?:compiled|learning)/)).*", line \d+', message)
    return " ".join([lines[0][:200], *(f"({place})" for place in places[:1])])


def _specialise(rule: Rule, lanes: tuple, name: str) -> Callable:
    """Copies of the kernels below, whose globals hold this rule. Numba could not cache a closure."""
    namespace = globals() | {
        "_View": namedtuple("Agent", (*AGENT_FIELDS, *rule.memory, *rule.scalars, *rule.parameters)),
        "_update": helper(_adopted(rule.update), forceinline=True),
        "_start": helper(_adopted(rule.start)),
        "_memories": _tuple_maker(_memory, len(rule.memory + rule.scalars)),
        "_parameters": _tuple_maker(_parameter, len(rule.parameters)),
        "_LANES": lanes,
        "_FIRST_SCALAR": len(rule.memory),
        "_TRUSTED": rule.built_in,
    }

    def copy(function: Callable) -> Callable:
        bound = FunctionType(function.__code__, namespace)
        bound.__qualname__ = name + function.__name__
        return bound

    for function in (_agent, _update_block):
        namespace[function.__name__] = helper(copy(function), forceinline=True)
    return copy(_apply)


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
_FIRST_SCALAR = 0
_TRUSTED = False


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
            agent = _agent(crowd, block, paths, level, lane, loss_row + level * loss_stride, t, schedule)
            _count_guarded(_update(agent), crowd, block.tile + level, lane)
            if not _TRUSTED and _is_broken(agent.strategy):
                raise ValueError


def _agent(
    crowd: Crowd, block: Any, paths: int, level: int, lane: Any, loss_row: int, t: int, schedule: float
) -> Agent:
    tile, row = block.tile + level, block.row + level * paths
    strategy = checked(rows(crowd.strategy, row, paths), lane)
    loss = read_only(checked(rows(crowd.scratch, loss_row, paths), lane))
    rate = checked(rows(crowd.rate, tile, 1), lane)[0]
    random = uniform(draw(as_word(checked(rows(crowd.stream, tile, 1), lane)[0]), np.uint64(2 * t)))
    step = rate * (schedule / crowd.loss_scale)
    fields = (paths, strategy, loss, rate * schedule, rate, step, t, crowd.loss_scale, crowd.guard, random)
    return _View(
        *(fields + _memories((crowd, row, paths, lane, _FIRST_SCALAR)) + _parameters((crowd, block.method)))
    )


def _tuple_maker(item: Any, count: int) -> Any:
    """A compiled function of `place` that gives (item(0, place), …, item(count − 1, place))."""
    if count == 0:
        return inline(lambda place: ())
    before = _tuple_maker(item, count - 1)
    return inline(lambda place: before(place) + (item(count - 1, place),))  # noqa: RUF005


@inline
def _memory(index: int, place: tuple) -> Any:
    crowd, row, paths, lane, first_scalar = place
    return checked(
        rows(crowd.memory, index * len(crowd.strategy) + row, paths if index < first_scalar else 1), lane
    )


@inline
def _parameter(index: int, place: tuple) -> float:
    crowd, method = place
    return crowd.parameters[method, index]


@inline
def _count_guarded(cut: Value, crowd: Crowd, tile: int, lane: int | None) -> None:
    if cut is not None and anyone(cut != 0):
        checked(rows(crowd.guarded, tile, 1), lane)[0] += (cut != 0) * checked(
            rows(crowd.present, tile, 1), lane
        )[0]


@inline
def _is_broken(strategy: Any) -> bool:
    return anyone(((abs(strategy.sum() - 1.0) <= TOLERANCE) & (strategy.min() >= -1e-15)) == 0)
