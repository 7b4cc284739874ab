"""A kernel for each rule, which is always the rule's code as it now stands; and words for its failures."""

import inspect
import re
import secrets
import traceback
from contextlib import nullcontext
from typing import Any

import numba
from numba.core.registry import cpu_target

from hedgerow.compiled.adoption import is_foreign
from hedgerow.compiled.cache import is_cached, source_digest
from hedgerow.compiled.callbacks import Callback
from hedgerow.compiled.fingerprint import Survey, fingerprint
from hedgerow.compiled.jit import DEBUGGING, configured, kernel
from hedgerow.compiled.names import home
from hedgerow.compiled.record import entry_point
from hedgerow.engine.application import IN_TURN, TOGETHER, NoDistributionError, for_numba, for_python
from hedgerow.engine.crowd import Crowd
from hedgerow.engine.watchdog import WATCHDOG
from hedgerow.errors import HedgerowError
from hedgerow.learning.rule import Rule

Compiled = tuple[Any, int]  # a kernel and its entry point

_KERNELS: dict[tuple, Compiled] = {}
_KEPT: list[Any] = []  # values that are known by their id, which no other may then take


def compile_rule(rule: Rule, crowd: Crowd) -> int:
    """The entry point of the kernel that applies a rule, as its code and globals now stand, to blocks."""
    survey = None if rule.built_in else Survey(_content(rule))
    identity = (rule,) if survey is None or DEBUGGING else (survey.digest, *map(id, _unknown(survey)))
    key = (*identity, numba.typeof(crowd))
    if key not in _KERNELS:
        _KERNELS[key] = _make(rule, crowd, survey or Survey(_content(rule)))
    crowd.entry_points[rule] = _KERNELS[key][1]
    return crowd.entry_points[rule]


def why_failed(rule: Rule, crowd: Crowd) -> str:
    """Words for the latest failure of a rule's kernel."""
    error = crowd.raised.pop(crowd.entry_points.get(rule, 0), None)
    if error is None:
        return f"the rule {rule.name} failed."
    if not isinstance(error, Exception):
        raise error  # Ctrl-C, in a rule that runs as Python
    if isinstance(error, NoDistributionError):
        cause = (
            f". Its {error} must leave shares that are not negative or NaN and sum to 1 (see hr.normalise)."
        )
    else:
        cause = f"{_place(error)} with {type(error).__name__}: {error}".rstrip(": .") + "."
    if isinstance(error, IndexError):
        cause += " It must index only paths that exist, and stay within its own arrays."
    advice = "" if DEBUGGING else " To step through it in Python, set NUMBA_DISABLE_JIT=1."
    return f"the rule {rule.name} failed{cause}{advice}"


def _place(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__) if DEBUGGING else []
    return f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""


def _content(rule: Rule) -> tuple:
    return rule.update, rule.start, rule.memory, rule.scalars, tuple(rule.parameters), rule.built_in


def _unknown(survey: Survey) -> list[Any]:
    """What may bring in code that the digest does not cover."""
    return survey.unread + [value for value in survey.met if is_foreign(value)]


def _make(rule: Rule, crowd: Crowd, survey: Survey) -> Compiled:
    homes = sorted({home(value) for value in survey.met})
    if any(module in ("random", "_random") or module.startswith("numpy.random") for module in homes):
        raise HedgerowError(f"the rule {rule.name} draws numbers that no seed would fix. Use agent.random.")
    if DEBUGGING and not rule.built_in:
        callback = Callback(for_python(rule), int, int, int, int, float)
        return callback, callback.address
    unknown = _unknown(survey)
    _KEPT.extend(unknown)
    ours = [source_digest(module) for module in homes if module.startswith("hedgerow.")]
    name = secrets.token_hex(16) if unknown else fingerprint([survey.digest, *ours])
    if not rule.built_in:
        WATCHDOG.arm()
        cpu_target.target_context.refresh()  # its cached code may call on any part of Numba
    with nullcontext() if rule.built_in else configured("BOUNDSCHECK", 1):
        return _compile(rule, crowd, name, not unknown, _ways(survey))


def _ways(survey: Survey) -> tuple:
    """The lanes to try. `print` compiles for eight agents at a time, but then fails."""
    codes = filter(inspect.iscode, survey.met)
    return (IN_TURN,) if any("print" in code.co_names for code in codes) else (TOGETHER, IN_TURN)


def _compile(rule: Rule, crowd: Crowd, name: str, cached: bool, ways: tuple) -> Compiled:
    """For eight agents at a time or, if the rule needs plain numbers, for one."""
    examples = crowd, 0, 0, 0, 0, 1.0

    def kernel_for(lanes: tuple) -> Any:
        return kernel(for_numba(rule, lanes, f"rule_{name}_{len(lanes)}"), cached=cached)

    for lanes in ways:
        try:
            if lanes == TOGETHER and not rule.built_in and is_cached(kernel_for(IN_TURN), *examples):
                continue  # that was tried before
            compiled = kernel_for(lanes)
            return compiled, entry_point(compiled, *examples)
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
    ours = r"/numba/|hedgerow/(?:compiled|engine|learning)/"
    places = re.findall(rf'File "(?!\S*(?:{ours})).*", line \d+', message)
    return " ".join([*(line[:200] for line in lines[:1]), *(f"({place})" for place in places[:1])])
