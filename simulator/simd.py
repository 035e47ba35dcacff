"""64-byte vectors for numba kernels: 16 lanes of float32.

The compiler vectorises loops as short as one row of microphones or bands poorly, so the hot
kernels spell their vectors out. LLVM lowers them to whatever the processor has. Offsets count
elements of a C-contiguous array, and are not checked.

numba's cache does not notice an edit here: delete `__pycache__` after one.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from echonlos import jit

SINGLES = 16
HALF = 8

kernel = jit.kernel(error_model="numpy", fastmath={"contract", "nsz"})
"""Compiles a kernel that may fuse multiplications and additions, but never reorders them."""

intrinsic: Any = extending.intrinsic  # Its types ask for the first argument, which numba gives.

_INDEX = ir.IntType(32)


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 512 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes)
    )


def _widen(context: Any, builder: Any, value: Any, kind: Any, vector: _Vector) -> Any:
    """`value` itself if it is a vector, or else a vector with it in every lane."""
    if isinstance(kind, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    scalar = context.cast(builder, value, kind, vector.dtype)
    return _shuffle(
        builder, builder.insert_element(blank, scalar, _INDEX(0)), blank, [0] * vector.lanes
    )


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector that starts at `offset`."""
    vector = _Vector(array.dtype)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        to = context.get_value_type(vector)
        return builder.load(_address(context, builder, array, values[0], values[1], to), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Write a vector, or a number in every lane, at `offset`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        wide = _widen(context, builder, values[2], value, _Vector(array.dtype))
        address = _address(context, builder, array, values[0], values[1], wide.type)
        builder.store(wide, address, align=4)

    return types.void(array, types.intp, value), emit


def _lanewise(name: str) -> Any:
    @intrinsic
    def function(_: Any, vector: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
            kind = values[0].type
            full_name = f"llvm.{name}.v{vector.lanes}f{vector.dtype.bitwidth}"
            signature = ir.FunctionType(kind, [kind])
            return builder.call(
                cgutils.get_or_insert_function(builder.module, signature, full_name), values
            )

        return vector(vector), emit

    return function


sqrt = _lanewise("sqrt")
floor = _lanewise("floor")


@intrinsic
def where_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `test` is above zero, `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = [
            _widen(context, builder, *both, test)
            for both in zip(values, signature.args, strict=True)
        ]
        positive = builder.fcmp_ordered(">", wide[0], ir.Constant(wide[0].type, None))
        return builder.select(positive, wide[1], wide[2])

    return test(test, then, otherwise), emit


@intrinsic
def any_positive(_: Any, vector: Any) -> Any:
    """Whether any lane is above zero."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        positive = builder.fcmp_ordered(">", values[0], ir.Constant(values[0].type, None))
        bits = ir.IntType(vector.lanes)
        return builder.icmp_unsigned("!=", builder.bitcast(positive, bits), bits(0))

    return types.boolean(vector), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        total = values[0]
        while (half := total.type.count // 2) > 0:
            parts = (_shuffle(builder, total, total, [*range(at, at + half)]) for at in (0, half))
            total = builder.fadd(*parts)
        return builder.extract_element(total, _INDEX(0))

    return vector.dtype(vector), emit


@intrinsic
def halves(_: Any, first: Any, second: Any) -> Any:
    """The lower halves of two vectors, side by side. A number stands for a vector of itself."""
    vector = _Vector(types.float32)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low, high = (
            _widen(context, builder, value, kind, vector)
            for value, kind in zip(values, signature.args, strict=True)
        )
        return _shuffle(builder, low, high, [*range(HALF), *range(SINGLES, SINGLES + HALF)])

    return vector(first, second), emit


@intrinsic
def upper_twice(_: Any, vector: Any) -> Any:
    """The upper half, in both halves."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _shuffle(builder, values[0], values[0], [*range(HALF, SINGLES)] * 2)

    return vector(vector), emit


@intrinsic
def two_lanes(_: Any, vector: Any, index: Any) -> Any:
    """Lane 2 * `index` in all the lower half, and the next lane in all the upper half."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        couples = builder.bitcast(values[0], ir.VectorType(ir.DoubleType(), HALF))
        couple = builder.extract_element(couples, values[1])
        couple = builder.bitcast(couple, ir.VectorType(ir.FloatType(), 2))
        return _shuffle(builder, couple, couple, [0] * HALF + [1] * HALF)

    return vector(vector, types.intp), emit


@intrinsic
def store_quads(_: Any, array: Any, offset: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Write a[i], b[i], c[i] and d[i] side by side, for each lane i in turn."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values[0], values[1], values[2].type)
        for half in 0, 1:
            lanes = [half * HALF + at + k for at in range(HALF) for k in (0, SINGLES)]
            front, back = (_shuffle(builder, values[at], values[at + 1], lanes) for at in (2, 4))
            for part in 0, 1:
                lanes = [part * HALF + at + k for at in (0, 2, 4, 6) for k in (0, 1, 16, 17)]
                target = builder.gep(address, [_INDEX(2 * half + part)])
                builder.store(_shuffle(builder, front, back, lanes), target, align=4)

    return types.void(array, types.intp, a, b, c, d), emit


@intrinsic
def store_places(_: Any, array: Any, offset: Any, rows: Any, columns: Any) -> Any:
    """Write the sums of `rows`, of 32-bit integers, and `columns`, of whole floats."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        places = builder.add(values[2], builder.fptosi(values[3], values[2].type))
        address = _address(context, builder, array, values[0], values[1], places.type)
        builder.store(places, address, align=4)

    return types.void(array, types.intp, rows, columns), emit


@intrinsic
def add_quad(_: Any, array: Any, offset: Any, source: Any, at: Any) -> Any:
    """Add the four numbers at `at` in `source` to those at `offset` in `array`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        quad = ir.VectorType(ir.FloatType(), 4)
        target = _address(context, builder, array, values[0], values[1], quad)
        origin = _address(context, builder, source, values[2], values[3], quad)
        added = builder.load(origin, align=4)
        builder.store(builder.fadd(builder.load(target, align=4), added), target, align=4)

    return types.void(array, types.intp, source, types.intp), emit


def _define_operator(symbols: tuple[Any, ...], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return getattr(builder, instruction)(
                _widen(context, builder, values[0], left, vector),
                _widen(context, builder, values[1], right, vector),
                flags=("contract",),
            )

        return vector(left, right), emit

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares annotations too
        if isinstance(left, _Vector) or isinstance(right, _Vector):
            return lambda left, right: apply(left, right)
        return None

    for symbol in symbols:
        overload(symbol)(choose)


_define_operator((operator.add, operator.iadd), "fadd")
_define_operator((operator.sub, operator.isub), "fsub")
_define_operator((operator.mul, operator.imul), "fmul")
_define_operator((operator.truediv,), "fdiv")
