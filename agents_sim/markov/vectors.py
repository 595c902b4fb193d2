"""One number for each state, held in the processor's vector registers.

An array of `Rows` has the counts of states and `lanes` in its dtype. Numba compiles a kernel for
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
from agents_sim.compiled import CACHE_LINE, inlined
from agents_sim.markov.instructions import (
    VectorType,
    define_operator,
    instruction,
    lanes_type,
)
from agents_sim.markov.lanes import Lanes, multiply_add

Rows: TypeAlias = Array
Vector: TypeAlias = Any


def as_rows(array: Floats) -> Rows:
    """View the last axis of a contiguous array as rows that a kernel can `load` and `store`."""
    return array.view(_row_dtype(array.shape[-1], 1))[..., 0]


def empty_rows(shape: tuple[int, ...], states: int, lanes: int = 1) -> Rows:
    dtype = _row_dtype(states, lanes)
    if dtype.itemsize < CACHE_LINE:
        return np.empty(shape, dtype)
    # A register that straddles two cache lines takes twice as long to load or store.
    memory = np.empty(math.prod(shape) * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % CACHE_LINE)


@cache
def _row_dtype(states: int, lanes: int) -> np.dtype[np.void]:
    return np.dtype([("cells", np.float64, (states, lanes))])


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

    return lanes_type(vector.lanes), emit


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


define_operator(operator.getitem, _of_state)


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
