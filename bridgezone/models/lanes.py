"""Sixteen floats as one numba value, which LLVM maps to the machine's SIMD registers.

A network's rows are too short for automatic vectorisation to pay, because its overlap checks and
remainder loops cost more than the work. `+` and `*` work lane by lane, on two such values or with a
float32 on the right.

numba does not see edits to this file in the kernels that use it: delete their `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
# Callers omit an intrinsic's first parameter, which numba's type hints don't know.
intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(first, _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(order))(order))


def _repeated(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * LANES)


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, of a contiguous float32 matrix. No bounds check."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=4)

    return _lanes(matrix, types.intp, types.intp), build


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=4)

    return types.void(matrix, types.intp, types.intp, _lanes), build


@intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR(None)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            low, high = (_shuffled(builder, vector, [*range(i, i + half)]) for i in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_lanes), build


@intrinsic
def slopes(typing: Any, value: Any, negative_slope: Any) -> Any:
    """A leaky ReLU's derivative: 1 in the positive lanes and `negative_slope` in the rest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positive = builder.fcmp_ordered(">", arguments[0], _VECTOR(None))
        return builder.select(positive, _VECTOR([1.0] * LANES), _repeated(builder, arguments[1]))

    return _lanes(_lanes, types.float32), build


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments[0], _repeated(builder, arguments[1])
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return _lanes(_lanes, right if right == _lanes else types.float32), build

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if left == _lanes else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
