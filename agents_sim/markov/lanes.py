"""Working on several models at once, each in its own *lane* of a vector register.

What would be one number is then `Lanes`, a number for each lane, and `where` takes the place of
`if`. With a single lane it is a plain float. The functions of numbers also take whole `vectors`.
Everything here is for kernels only.
"""

import math
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils

from agents_sim.compiled import inlined
from agents_sim.markov.instructions import (
    VectorType,
    cellwise,
    constant,
    instruction,
    lanes_type,
    llvm_function,
)

Lanes: TypeAlias = Any

_LN_2 = math.log(2)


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
    truths = lanes_type(like.lanes, types.boolean)

    def emit(builder: Any, value: Any, _like: Any) -> Any:
        value = builder.trunc(value, ir.IntType(like.lanes))
        if like.lanes == 1:
            return value
        return cgutils.pack_array(builder, [builder.bitcast(value, truths.register)])

    return truths, emit


def _exponent(builder: Any, number: Any) -> Any:
    shift, bias = (constant(number, ir.IntType(64), value) for value in (52, 1023))
    biased = builder.lshr(builder.bitcast(number, shift.type), shift)
    return builder.sitofp(builder.sub(biased, bias), number.type)


def _power_of_two(builder: Any, power: Any) -> Any:
    shift, bias = (constant(power, ir.IntType(64), value) for value in (52, 1023))
    biased = builder.add(builder.fptosi(power, shift.type), bias)
    return builder.bitcast(builder.shl(biased, shift), power.type)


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
