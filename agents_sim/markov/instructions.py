"""Teaches Numba a type that lives in vector registers. `vectors` and `lanes` build on it."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

Emitter = Callable[..., Any]
_INDEX = ir.IntType(32)
_CELLS = {types.float64: ir.DoubleType(), types.boolean: ir.IntType(1)}


class VectorType(types.Type):  # type: ignore[misc]
    """A number or a truth value for each state and lane.

    It is made of registers: one across the lanes for each state or, with a single lane, one across
    the states.
    """

    def __init__(self, states: int, lanes: int, cell: Any = types.float64) -> None:
        self.states, self.lanes, self.cell = states, lanes, cell
        width, registers = (lanes, states) if lanes > 1 else (states, 1)
        self.register = ir.VectorType(_CELLS[cell], width)
        self.llvm = ir.ArrayType(self.register, registers)
        super().__init__(name=f"Vector({states}, {lanes}, {cell})")


register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def lanes_type(lanes: int, cell: Any = types.float64) -> Any:
    return cell if lanes == 1 else VectorType(1, lanes, cell)


def instruction(typer: Callable[..., tuple[Any, Emitter]]) -> Callable[..., Any]:
    """Define a function for kernels.

    `typer` takes the types of the arguments. It returns the type of the result, and a function
    that writes the code, given an LLVM builder and the arguments.
    """

    def define(_: Any, *arguments: Any) -> Any:
        def write(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
            builder.context = context
            return emit(builder, *cgutils.unpack_tuple(builder, values[0]))

        result, emit = typer(*arguments)
        return result(types.StarArgTuple.from_types(arguments)), write

    define.__name__ = typer.__name__
    return intrinsic(define)  # type: ignore[no-any-return]


def cellwise(emit: Emitter, result: Any = types.float64) -> Callable[..., Any]:
    """Define a function of matching cells, which broadcasts as NumPy does."""

    def typer(*kinds: Any) -> tuple[Any, Emitter]:
        vectors = [kind for kind in kinds if isinstance(kind, VectorType)]
        widest = max(vectors, key=lambda kind: kind.states, default=None)

        def emit_each(builder: Any, *values: Any) -> Any:
            operands = [
                _registers(builder, value, kind, widest)
                for value, kind in zip(values, kinds, strict=True)
            ]
            results = [emit(builder, *registers) for registers in zip(*operands, strict=True)]
            return cgutils.pack_array(builder, results) if widest else results[0]

        return VectorType(widest.states, widest.lanes, result) if widest else result, emit_each

    return instruction(typer)


def llvm_function(name: str) -> Emitter:
    """Call one of LLVM's own functions, on numbers or on vectors."""

    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else "f64"
        signature = ir.FunctionType(kind, [kind] * len(values))
        function = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, values)

    return emit


def constant(like: Any, element: Any, number: float) -> Any:
    """A constant with as many cells as the LLVM value `like`."""
    if not isinstance(like.type, ir.VectorType):
        return element(number)
    return ir.VectorType(element, like.type.count)([number] * like.type.count)


def define_operator(operation: Callable[..., Any], function: Callable[..., Any]) -> None:
    def implement(left, right):  # type: ignore[no-untyped-def]
        if isinstance(left, VectorType) or isinstance(right, VectorType):
            return lambda left, right: function(left, right)
        return None

    overload(operation)(implement)


def _registers(builder: Any, value: Any, kind: Any, widest: VectorType | None) -> list[Any]:
    """The value, repeated to match each register of `widest`."""
    if isinstance(kind, types.Integer):
        value = builder.context.cast(builder, value, kind, types.float64)
    if widest is None:
        return [value]
    if isinstance(kind, VectorType):
        registers: list[Any] = cgutils.unpack_tuple(builder, value)
    else:
        first = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
        zeros = ir.VectorType(_INDEX, widest.register.count)(None)
        registers = [builder.shuffle_vector(first, first, zeros)]
    return registers * int(widest.llvm.count // len(registers))


def _define_operators() -> None:
    # No operator fuses with another, so a lane's rounding is the same however many there are.
    numeric = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
    for name, opcode in numeric.items():
        define_operator(getattr(operator, name), cellwise(getattr(ir.IRBuilder, opcode)))
    for name in ("and_", "or_"):
        logic = cellwise(getattr(ir.IRBuilder, name), types.boolean)
        define_operator(getattr(operator, name), logic)
    for name, sign in {"lt": "<", "gt": ">", "ge": ">=", "eq": "=="}.items():
        compare = cellwise(
            lambda builder, *pair, sign=sign: builder.fcmp_ordered(sign, *pair), types.boolean
        )
        define_operator(getattr(operator, name), compare)


def _length(vector):  # type: ignore[no-untyped-def]
    if not isinstance(vector, VectorType):
        return None
    states = vector.states
    return lambda vector: states


_define_operators()
overload(len)(_length)
