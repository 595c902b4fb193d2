"""Eight experts side by side in one vector register. All of this is for kernels only.

`Lanes` are in single precision, unlike the vectors of `markov`, which halves a track's memory and
time. They take +, -, * and / with each other and with numbers.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from agents_sim.arrays import Array
from agents_sim.compiled import inlined
from agents_sim.markov.instructions import instruction

Lanes: TypeAlias = Any
LANES = 8

_REGISTER = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_INDICES = ir.VectorType(_INDEX, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _REGISTER))


@instruction
def fetch(row: Any) -> Any:
    return _LANES, lambda builder, at: builder.load(_address(builder, row, at), align=4)


@instruction
def put(row: Any, lanes: Any) -> Any:
    def emit(builder: Any, at: Any, value: Any) -> None:
        builder.store(value, _address(builder, row, at), align=4)

    return types.void, emit


@instruction
def alike(number: Any) -> Any:
    """The same number in every lane."""
    return _LANES, lambda builder, value: _as_register(builder.context, builder, number, value)


@instruction
def larger(left: Any, right: Any) -> Any:
    return _LANES, lambda builder, *pair: builder.select(builder.fcmp_ordered(">", *pair), *pair)


@instruction
def picked(lanes: Any, indices: Any) -> Any:
    """`lanes[indices]`. With indices that come as floats, LLVM keeps it to one instruction."""

    def emit(builder: Any, value: Any, at: Any) -> Any:
        sources, result = builder.fptosi(at, _INDICES), value
        for lane in map(_INDEX, range(LANES)):
            cell = builder.extract_element(value, builder.extract_element(sources, lane))
            result = builder.insert_element(result, cell, lane)
        return result

    return _LANES, emit


@instruction
def of_lane(lanes: Any, lane: Any) -> Any:
    return types.float32, lambda builder, value, at: builder.extract_element(value, at)


@instruction
def summed(lanes: Any) -> Any:
    def emit(builder: Any, sums: Any) -> Any:
        for half in (4, 2, 1):
            partners = _INDICES([lane ^ half for lane in range(LANES)])
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
        return builder.extract_element(sums, _INDEX(0))

    return types.float32, emit


@inlined
def power(row: Array, exponent: int) -> Lanes:
    """For bases from 0 to 1. Tiny floats are slow, so the result stops short of 0."""
    base, least = fetch(row), alike(1e-9)
    result = base if exponent & 1 else alike(1)
    while exponent > 1:
        base, exponent = larger(base * base, least), exponent >> 1
        result = larger(result * (base if exponent & 1 else alike(1)), least)
    return result


def _address(builder: Any, kind: Any, row: Any) -> Any:
    data = builder.context.make_array(kind)(builder.context, builder, row).data
    return builder.bitcast(data, _REGISTER.as_pointer())


def _as_register(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _LANES:
        return value
    cell = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_REGISTER(None), cell, _INDEX(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _define(operation: Callable[[Any, Any], Any], opcode: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        typed = zip(signature.args, values, strict=True)
        operands = [_as_register(context, builder, kind, value) for kind, value in typed]
        return getattr(builder, opcode)(*operands, flags=("contract",))

    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(operation, *kinds)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
