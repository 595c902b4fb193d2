"""One number for each state, held in the processor's vector registers.

A `Vector` may serve several models at once, each in a *lane* of its own. What would be one number
is then `Lanes`, a number for each lane, and `where` takes the place of `if`. With a single lane,
`Lanes` is a plain float.

An array of `Rows` has the counts of states and lanes in its dtype. Numba compiles a kernel for
each dtype, so one source is specialised for each: loops over states unroll and arithmetic becomes
vector instructions. Everything here but `as_rows` and `empty_rows` is for kernels only.
"""

import math
import operator
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined
from agents_sim.markov.instructions import (
    VectorType,
    cellwise,
    constant,
    define_operator,
    instruction,
    llvm_function,
)

Rows: TypeAlias = Array
Vector: TypeAlias = Any
Lanes: TypeAlias = Any

_CACHE_LINE = 64
_LN_2 = math.log(2)


def as_rows(array: Floats) -> Rows:
    """View the last axis of a contiguous array as rows that a kernel can `load` and `store`."""
    return array.view(_row_dtype(array.shape[-1], 1))[..., 0]


def empty_rows(shape: tuple[int, ...], states: int, lanes: int = 1) -> Rows:
    dtype = _row_dtype(states, lanes)
    if dtype.itemsize < _CACHE_LINE:
        return np.empty(shape, dtype)
    # A register that straddles two cache lines takes twice as long to load or store.
    memory = np.empty(math.prod(shape) * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % _CACHE_LINE)


@cache
def _row_dtype(states: int, lanes: int) -> np.dtype[np.void]:
    return np.dtype([("cells", np.float64, (states, lanes))])


def _lanes_type(lanes: int, cell: Any = types.float64) -> Any:
    return cell if lanes == 1 else VectorType(1, lanes, cell)


def _places(builder: Any, row: Any, vector: VectorType) -> list[Any]:
    first = builder.bitcast(row, vector.register.as_pointer())
    return [cgutils.gep(builder, first, register) for register in range(vector.llvm.count)]


@instruction
def load(row: Any) -> Any:
    vector = VectorType(*row.typeof("cells").shape)
    return vector, lambda builder, row: cgutils.pack_array(
        builder, [builder.load(place, align=8) for place in _places(builder, row, vector)]
    )


@instruction
def store(row: Any, vector: Any) -> Any:
    def emit(builder: Any, row: Any, value: Any) -> None:
        for register, place in enumerate(_places(builder, row, vector)):
            builder.store(builder.extract_value(value, register), place, align=8)

    return types.void, emit


@instruction
def store_state(row: Any, state: Any, lanes: Any) -> Any:
    def emit(builder: Any, row: Any, at: Any, value: Any) -> None:
        place = cgutils.gep(builder, builder.bitcast(row, value.type.as_pointer()), at)
        builder.store(value, place, align=8)

    return types.void, emit


@instruction
def _of_state(vector: Any, state: Any) -> Any:
    def emit(builder: Any, value: Any, at: Any) -> Any:
        if vector.lanes == 1:
            return builder.extract_element(builder.extract_value(value, 0), at)
        # Once the loop over states is unrolled, the optimiser removes this trip through memory.
        place = cgutils.gep(builder, cgutils.alloca_once_value(builder, value), 0, at)
        return cgutils.pack_array(builder, [builder.load(place)])

    return _lanes_type(vector.lanes), emit


@instruction
def of_lane(lanes: Any, lane: Any) -> Any:
    if not isinstance(lanes, VectorType):
        return lanes, lambda _builder, value, _lane: value
    return lanes.cell, lambda builder, value, at: builder.extract_element(
        builder.extract_value(value, 0), at
    )


@instruction
def as_bits(truths: Any) -> Any:
    """A bit for each lane, so that the result is 0 unless some lane is true."""

    def emit(builder: Any, value: Any) -> Any:
        if isinstance(truths, VectorType):
            value = builder.bitcast(builder.extract_value(value, 0), ir.IntType(truths.lanes))
        return builder.zext(value, ir.IntType(32))

    return types.uint32, emit


@instruction
def from_bits(bits: Any, like: Any) -> Any:
    """The inverse of `as_bits`, for the lanes of the vector `like`."""
    truths = _lanes_type(like.lanes, types.boolean)

    def emit(builder: Any, value: Any, _like: Any) -> Any:
        value = builder.trunc(value, ir.IntType(like.lanes))
        if like.lanes == 1:
            return value
        return cgutils.pack_array(builder, [builder.bitcast(value, truths.register)])

    return truths, emit


@instruction
def local_copy(matrices: Any, count: Any) -> Any:
    """The first `len(count)` matrices, copied to the stack.

    Nothing else can point there, so the compiler is free to keep them in registers.
    """
    vector = VectorType(*matrices.dtype.typeof("cells").shape)

    def emit(builder: Any, value: Any, _count: Any) -> Any:
        array = builder.context.make_array(matrices)(builder.context, builder, value)
        rows, size = len(count) * vector.states, matrices.dtype.size
        room = builder.bitcast(
            cgutils.alloca_once(builder, ir.ArrayType(vector.llvm, rows)), array.data.type
        )
        cgutils.raw_memcpy(builder, room, array.data, cgutils.intp_t(rows), size)
        shape = map(cgutils.intp_t, (len(count), vector.states))
        array.data, array.shape = room, cgutils.pack_array(builder, [*shape])
        return array._getvalue()

    return matrices, emit


def _exponent(builder: Any, number: Any) -> Any:
    shift, bias = (constant(number, ir.IntType(64), value) for value in (52, 1023))
    biased = builder.lshr(builder.bitcast(number, shift.type), shift)
    return builder.sitofp(builder.sub(biased, bias), number.type)


def _power_of_two(builder: Any, power: Any) -> Any:
    shift, bias = (constant(power, ir.IntType(64), value) for value in (52, 1023))
    biased = builder.add(builder.fptosi(power, shift.type), bias)
    return builder.bitcast(builder.shl(biased, shift), power.type)


define_operator(operator.getitem, _of_state)
filled = cellwise(lambda _builder, _like, number: number)
where = cellwise(ir.IRBuilder.select)
larger = cellwise(lambda builder, *pair: builder.select(builder.fcmp_ordered(">", *pair), *pair))
smaller = cellwise(lambda builder, *pair: builder.select(builder.fcmp_ordered("<", *pair), *pair))
multiply_add = cellwise(llvm_function("fmuladd"))
square_root = cellwise(llvm_function("sqrt"))
_logarithm = cellwise(llvm_function("log"))
exponent = cellwise(_exponent)
"""floor(log2(number)), read from its bits."""
power_of_two = cellwise(_power_of_two)


@inlined
def scaled_log(number: Lanes, power: Lanes) -> Lanes:
    """log(number * 2**power), to the same last bit however the two share the magnitude."""
    own = exponent(number)
    return multiply_add(own + power, _LN_2, _logarithm(number * power_of_two(0 - own)))


@inlined
def total(vector: Vector) -> Lanes:
    result = vector[0]
    for state in range(1, len(vector)):
        result = result + vector[state]
    return result


@inlined
def times(vector: Vector, matrix: Rows) -> Vector:
    """`vector @ matrix`."""
    result = load(matrix[0]) * vector[0]
    for state in range(1, len(vector)):
        result = multiply_add(load(matrix[state]), vector[state], result)
    return result


@inlined
def add_to(row: Any, vector: Vector) -> None:
    store(row, load(row) + vector)
