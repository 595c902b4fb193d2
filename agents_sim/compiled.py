"""How kernels are compiled, and how their work is shared among threads."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, cached_property, partial, update_wrapper
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")
Width: TypeAlias = Sized

CACHE_LINE = 64
# Waking a thread takes about a tenth of this.
_NANOSECONDS_WORTH_A_TASK = 500_000
_TASKS_PER_THREAD = 8
_THREAD_NAME = "agents-sim-kernels"


class _Kernel:
    """Defers importing Numba to the first call, so that checking a scenario stays instant."""

    def __init__(self, function: Callable[..., Any], *, inline: bool) -> None:
        self._function = function
        self._inline = inline
        update_wrapper(self, function)

    @cached_property
    def _dispatcher(self) -> Any:
        import numba

        dispatcher = numba.njit(
            forceinline=self._inline,
            no_cpython_wrapper=self._inline,
            no_cfunc_wrapper=True,
            nogil=True,
            error_model="numpy",
            fastmath={"contract"},  # The other flags assume that nothing is infinite.
            _nrt=False,  # Kernels never allocate, so they need not count references.
        )(self._function)
        if not self._inline:
            # With nowhere to write, compile in each process.
            with suppress(RuntimeError, AttributeError):
                dispatcher.enable_caching()
                # Numba watches a kernel's own file alone, and not those of what it calls.
                index = dispatcher._cache._cache_file
                index._source_stamp = index._source_stamp, _helpers_digest()
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """Numba's hook for typing a value, which lets one kernel call another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        if self._inline:
            raise TypeError(f"only a kernel can call {self._function.__name__}")
        return self._dispatcher(*arguments)


@cache
def _helpers_digest() -> str:
    """Of every module from which a kernel can take code."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    helpers = (source for source in sources if b"@inlined" in source or b"llvmlite" in source)
    return hashlib.sha256(b"".join(helpers)).hexdigest()


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. A kernel works in arrays that its caller made."""
    return cast(Function, _Kernel(function, inline=False))


def inlined(function: Function) -> Function:
    """Mark a helper that is compiled into each kernel that calls it."""
    return cast(Function, _Kernel(function, inline=True))


class _Prefetch(_Kernel):
    @cached_property
    def _dispatcher(self) -> Any:
        from llvmlite import ir
        from numba import extending, njit, types

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            array = context.make_array(signature.args[0])(context, builder, values[0])
            row = context.cast(builder, values[1], signature.args[1], types.intp)
            start, word = builder.bitcast(array.data, ir.IntType(8).as_pointer()), ir.IntType(32)
            address = builder.gep(
                start, [builder.mul(row, builder.extract_value(array.strides, 0))]
            )
            kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
            hint = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
            for offset in range(0, getattr(signature.args[0].dtype, "size", 1), CACHE_LINE):
                line = builder.gep(address, [word(offset)])
                builder.call(hint, [line, word(0), word(2), word(1)])  # To read, soon, as data.

        instruction = extending.intrinsic(lambda _, rows, row: (types.void(rows, row), emit))
        return njit(forceinline=True, _nrt=False)(lambda rows, row: instruction(rows, row))


@partial(_Prefetch, inline=True)
def _prefetch(rows: Sized, row: int) -> None:
    """Start to bring a row, or all of a record, into the processor's cache."""


@inlined
def look_ahead(rows: Any, indices: Any, at: int, distance: int = 24) -> None:
    """In a loop over `rows[indices[at]]`, fetch the row that will soon be wanted."""
    _prefetch(rows, indices[min(at + distance, len(indices) - 1)])


@contextmanager
def when_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` the first time that a kernel is not found in the cache."""
    from numba.core import event

    tell_once = cache(tell)

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            tell_once()

        on_end = on_start

    with event.install_listener("numba:compile", Listener()):
        yield


@cache
def width(outcomes: int) -> Width:
    """Something whose `len` a kernel loops over.

    A tuple's length is part of its type, so loops over the usual two outcomes are unrolled. All
    other widths share one more compilation.
    """
    return (0, 1) if outcomes == 2 else np.arange(outcomes)


def spread(work: Callable[[int, int], None], items: int, nanoseconds: float) -> None:
    """Call `work(first, stop)` over `range(items)`, on several threads if it takes that long.

    Items must be independent, so that the result is the same on any number of threads.
    """
    if not items:
        return
    worth = int(nanoseconds / _NANOSECONDS_WORTH_A_TASK)
    tasks = min(items, worth)
    # A task that waited for tasks of its own could wait for ever.
    if tasks < 2 or _threads() == 1 or threading.current_thread().name.startswith(_THREAD_NAME):
        work(0, items)
        return
    # More tasks than threads even out the load, but each costs a turn at Python's lock.
    rounds = min(max(worth // (_threads() * _TASKS_PER_THREAD), 1), _TASKS_PER_THREAD)
    tasks = min(tasks, _threads() * rounds)
    cuts = [items * task // tasks for task in range(tasks + 1)]
    list(_pool().map(lambda cut: work(*cut), pairwise(cuts)))


def in_background(work: Callable[[], Result]) -> Future[Result]:
    return _pool().submit(work)


def _threads() -> int:
    import numba

    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_threads(), thread_name_prefix=_THREAD_NAME)


if hasattr(os, "register_at_fork"):  # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
