"""64-byte vectors for numba kernels: 8 lanes of float64 or 16 of float32.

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

DOUBLES = 8
SINGLES = 16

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
def add_quads(_: Any, array: Any, offsets: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """For each lane i of 8, add (a[i], b[i], c[i], d[i]) to the four elements at offsets[i]."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        places = builder.fptosi(values[1], ir.VectorType(ir.IntType(64), DOUBLES))
        for odd in 0, 1:
            zipped = [lane + side for lane in range(odd, DOUBLES, 2) for side in (0, DOUBLES)]
            front = _shuffle(builder, values[2], values[3], zipped)
            back = _shuffle(builder, values[4], values[5], zipped)
            for at in range(0, DOUBLES, 2):
                quad = _shuffle(builder, front, back, [at, at + 1, at + 8, at + 9])
                offset = builder.extract_element(places, _INDEX(at + odd))
                address = _address(context, builder, array, values[0], offset, quad.type)
                builder.store(builder.fadd(builder.load(address, align=8), quad), address, align=8)

    return types.void(array, offsets, a, b, c, d), emit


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
