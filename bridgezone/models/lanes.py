"""16, 32 or 64 floats as one numba value, which LLVM maps to the machine's SIMD registers.

A network's rows are too short for automatic vectorisation to pay, because its overlap checks and
remainder loops cost more than the work. `+` and `*` work lane by lane, on two such values or with a
float32 on the right.

numba does not see edits to this file in the kernels that use it: delete their `__pycache__`.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

LANES = 16
_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
# Callers omit an intrinsic's first parameter, which numba's type hints don't know.
intrinsic: Any = extending.intrinsic


class _LanesType(types.Type):
    def __init__(self, count: int) -> None:
        self.vector = ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes{count}")


_lanes = _LanesType(LANES)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _pointer(context: Any, builder: Any, kind: Any, arguments: Any, vector: Any) -> Any:
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, arguments[1:3])
    return builder.bitcast(first, vector.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT, len(order))(order))


def _repeated(builder: Any, value: Any, count: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INT(0))
    return _shuffled(builder, first, [0] * count)


def _masked(context: Any, builder: Any, signature: Any, arguments: Any, access: str) -> Any:
    """LLVM's masked load or store, of the lanes that lie within the matrix's row."""
    value = arguments[3]
    count, matrix = (
        value.type.count,
        context.make_array(signature.args[0])(context, builder, arguments[0]),
    )
    room = builder.trunc(builder.sub(builder.extract_value(matrix.shape, 1), arguments[2]), _INT)
    places = ir.VectorType(_INT, count)(list(range(count)))
    mask = builder.icmp_signed("<", places, _repeated(builder, room, count))
    where = [_pointer(context, builder, signature.args[0], arguments, value.type), _INT(4), mask]
    operands = [*where, value] if access == "load" else [value, *where]
    result = value.type if access == "load" else ir.VoidType()
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    name = f"llvm.masked.{access}.v{count}f32.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


@intrinsic
def load(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, of a contiguous float32 matrix. No bounds check."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, matrix, arguments, _VECTOR), align=4)

    return _lanes(matrix, types.intp, types.intp), build


@intrinsic
def load_like(typing: Any, like: Any, matrix: Any, row: Any, column: Any) -> Any:
    """As `load`, with the number of lanes that `widest_dividing` chose."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = signature.return_type.vector
        return builder.load(_pointer(context, builder, matrix, arguments[1:], vector), align=4)

    return _LanesType(LANES * like.count)(like, matrix, types.intp, types.intp), build


def widest_dividing(width: int) -> tuple[bool, ...]:
    """The most lanes that divide `width`, as a tuple with an item for each LANES of them.

    A tuple's length is part of its type, so a kernel that is given it is compiled for that number.
    """
    return (True,) * math.gcd(width // LANES, 4)


@intrinsic
def store(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[3], _pointer(context, builder, matrix, arguments, value.vector), align=4
        )

    return types.void(matrix, types.intp, types.intp, value), build


@intrinsic
def load_part(typing: Any, matrix: Any, row: Any, column: Any, rest: Any) -> Any:
    """As `load`, as wide as `rest`, from which it takes the lanes that are past the row's end."""
    return rest(matrix, types.intp, types.intp, rest), partial(_masked, access="load")


@intrinsic
def store_part(typing: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """The reverse of `load_part`."""

    def build(*call: Any) -> None:
        _masked(*call, access="store")  # type: ignore[misc]

    return types.void(matrix, types.intp, types.intp, value), build


def _zeros(count: int) -> Any:
    kind = _LanesType(count)
    return intrinsic(lambda typing: (kind(), lambda *_: kind.vector(None)))


zeros, double_zeros, quadruple_zeros = _zeros(LANES), _zeros(2 * LANES), _zeros(4 * LANES)


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        while half := vector.type.count // 2:
            low, high = (_shuffled(builder, vector, [*range(i, i + half)]) for i in (0, half))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INT(0))

    return types.float32(value), build


@intrinsic
def slopes(typing: Any, value: Any, negative_slope: Any) -> Any:
    """A leaky ReLU's derivative: 1 in the positive lanes and `negative_slope` in the rest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = value.vector
        positive = builder.fcmp_ordered(">", arguments[0], vector(None))
        rest = _repeated(builder, arguments[1], vector.count)
        return builder.select(positive, vector([1.0] * vector.count), rest)

    return value(value, types.float32), build


@intrinsic
def rectified(typing: Any, value: Any) -> Any:
    """A ReLU, which passes NaN on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = value.vector(None)
        return builder.select(builder.fcmp_ordered("<", arguments[0], zero), zero, arguments[0])

    return value(value), build


@intrinsic
def gated(typing: Any, value: Any, gate: Any) -> Any:
    """`value` in the lanes where `gate` is positive, and 0 in the rest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = value.vector(None)
        return builder.select(builder.fcmp_ordered(">", arguments[1], zero), arguments[0], zero)

    return value(value, value), build


@intrinsic
def transpose_tile(typing: Any, matrix: Any, row: Any, column: Any, out: Any) -> Any:
    """Copies the LANES × LANES tile at `matrix[row, column]`, turned, to `out[column, row]`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def line(kind: Any, array: Any, first: Any, step: int, start: Any) -> Any:
            place = (array, builder.add(first, first.type(step)), start)
            return _pointer(context, builder, kind, place, _VECTOR)

        source, i, j, target = arguments
        lines = [builder.load(line(matrix, source, i, k, j), align=4) for k in range(LANES)]
        half = LANES // 2
        zips = [[n + k // 2 + k % 2 * LANES for k in range(LANES)] for n in (0, half)]
        # Each perfect shuffle moves one bit of an entry's row number into its column number.
        for _ in range(half.bit_length()):
            lines = [
                builder.shuffle_vector(lines[k], lines[k + half], ir.VectorType(_INT, LANES)(order))
                for k in range(half)
                for order in zips
            ]
        for k, values in enumerate(lines):
            builder.store(values, line(out, target, j, k, i), align=4)

    return types.void(matrix, types.intp, types.intp, out), build


@intrinsic
def floats_at(typing: Any, address: Any) -> Any:
    """A pointer, for `numba.carray`."""
    pointer = types.CPointer(types.float32)
    return pointer(types.int64), lambda context, builder, _, arguments: builder.inttoptr(
        arguments[0], context.get_value_type(pointer)
    )


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first, second = arguments[0], _repeated(builder, arguments[1], left.vector.count)
            return getattr(builder, instruction)(first, second, flags=("contract",))

        return left(left, right if right == left else types.float32), build

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the annotations
        return (lambda left, right: apply(left, right)) if isinstance(left, _LanesType) else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
