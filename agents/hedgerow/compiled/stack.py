"""Scratch space in a kernel's own frame, so that nothing is allocated or shared."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def stack_of(size: int) -> Any:
    """A function that gives a kernel room for so many triples of floats."""
    triple = types.UniTuple(types.float64, 3)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(triple), size=size)

    return intrinsic(lambda typing_context: (types.CPointer(triple)(), generate))
