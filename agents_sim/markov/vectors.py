"""One number for each state, held in the processor's vector registers.

`as_rows` puts the state count into an array's dtype. Numba compiles a kernel for each dtype, so
one source is specialised for each state count: loops over states unroll and `Vector` arithmetic
becomes vector instructions. Everything here but `as_rows` and `empty_rows` is for kernels only.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from agents_sim.arrays import Array, Floats
from agents_sim.compiled import inlined

Rows: TypeAlias = Array
Vector: TypeAlias = Any


def as_rows(array: Floats) -> Rows:
    """View the last axis of a contiguous array as rows that a kernel can `load` and `store`."""
    return array.view(_row_dtype(array.shape[-1]))[..., 0]


def empty_rows(shape: int | tuple[int, ...], states: int) -> Rows:
    return np.empty(shape, _row_dtype(states))


@cache
def _row_dtype(states: int) -> np.dtype[np.void]:
    return np.dtype([("cells", np.float64, (states,))])


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, size: int) -> None:
        self.size = size
        self.llvm = ir.VectorType(ir.DoubleType(), size)
        super().__init__(name=f"Vector{size}")


register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def _instruction(typer: Callable[..., Any]) -> Callable[..., Any]:
    return intrinsic(typer)  # type: ignore[no-any-return]


@_instruction
def load(_: Any, row: Any) -> Any:
    vector = _VectorType(row.size // 8)

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(values[0], vector.llvm.as_pointer()), align=8)

    return vector(row), emit


@_instruction
def store(_: Any, row: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        builder.store(values[1], builder.bitcast(values[0], vector.llvm.as_pointer()), align=8)

    return types.void(row, vector), emit


@_instruction
def filled(_: Any, like: Any, number: Any) -> Any:
    """A vector of the size of `like` with `number` in every cell."""

    def emit(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        cell = context.cast(builder, values[1], number, types.float64)
        first = builder.insert_element(like.llvm(ir.Undefined), cell, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.size)(None))

    return like(like, number), emit


@_instruction
def larger(_: Any, left: Any, right: Any) -> Any:
    """The greater of each pair of cells."""

    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return left(left, right), emit


@_instruction
def _cell(_: Any, vector: Any, index: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(vector, index), emit


def _define_arithmetic(operation: Callable[[Any, Any], Any], opcode: str) -> None:
    """Define `vector op vector` and `vector op number`."""

    @_instruction
    def cellwise(_: Any, left: Any, right: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            return getattr(builder, opcode)(*values, flags=("contract",))

        return left(left, right), emit

    def implement(left, right):  # type: ignore[no-untyped-def]
        if not isinstance(left, _VectorType):
            return None
        if left == right:
            return lambda left, right: cellwise(left, right)
        return lambda left, right: cellwise(left, filled(left, right))

    overload(operation)(implement)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
overload(operator.getitem)(
    lambda vector, index: (
        (lambda vector, index: _cell(vector, index)) if isinstance(vector, _VectorType) else None
    )
)


@overload(len)  # type: ignore[untyped-decorator]
def _length(vector):  # type: ignore[no-untyped-def]
    if not isinstance(vector, _VectorType):
        return None
    size = vector.size
    return lambda vector: size


@inlined
def total(vector: Vector) -> float:
    result: float = vector[0]
    for state in range(1, len(vector)):
        result += vector[state]
    return result


@inlined
def times(vector: Vector, matrix: Rows) -> Vector:
    """`vector @ matrix`."""
    result = load(matrix[0]) * vector[0]
    for state in range(1, len(vector)):
        result = load(matrix[state]) * vector[state] + result
    return result


@inlined
def add_to(row: Any, vector: Vector) -> None:
    store(row, load(row) + vector)
