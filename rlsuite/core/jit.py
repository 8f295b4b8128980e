"""All compiling, and a disk cache that cannot serve stale code.

- `kernel` marks a function that compiled code may call. It allocates nothing and returns scalars.
- `jit` makes a function that Python calls. It may allocate, and frees the GIL.
- `compiled` gives the bare entry point for one set of argument types.
- `bind` fixes a kernel's arguments, for calls that are made once a step.
"""

import contextlib
import dis
import functools
import gc
import hashlib
import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import intrinsic, register_jitable

from rlsuite.core.fingerprint import CodeDigest

F = TypeVar("F", bound=Callable[..., Any])

_SCALARS = {bool, int, float}
_entry_points: dict[Any, Callable[..., Any]] = {}
_kernels: set[Any] = set()
_compiling = threading.RLock()
_this_thread = threading.local()


class _Code(JITCodeLibrary):  # type: ignore[misc]
    """Compiled code. Numba's own sets up a pipeline of passes for every mere declaration."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration and "cpython" not in function.name:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _EntryCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class _Inlinable(_Code):
    """A kernel's code, which is neither optimised nor assembled until it has been inlined.

    Optimised on its own, its loops would be laid out for unknown lengths and never unrolled.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
        self._final_module = self._get_module_for_linking()  # Keep one copy.


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = library = _Inlinable(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result = super().compile_extra(function)
        library.finalize()
        # Numba finds a callee's code by its entry point, which any distinct built-in can stand for.
        entry_point = result.__sizeof__
        result.target_context.insert_user_function(entry_point, result.fndesc, [library])
        return result._replace(entry_point=entry_point, type_annotation=None, metadata=None)


def kernel(function: F) -> F:
    """Let compiled code inline `function`, which stays a plain Python function."""
    _refuse_global_generators(function)
    options = {"forceinline": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    vars(function)["is_kernel"] = True
    _kernels.add(function)
    return cast(F, register_jitable(pipeline_class=_KernelCompiler, **options)(function))


def _refuse_global_generators(function: Callable[..., Any]) -> None:
    if "random" not in function.__code__.co_names:
        return
    for first, second in itertools.pairwise(dis.get_instructions(function)):
        named = function.__globals__.get(first.argval) if first.opname == "LOAD_GLOBAL" else None
        if named is random or named is np.random or (named is np and second.argval == "random"):
            raise ValueError(
                f"{function.__name__} draws from a global generator, which ignores the seed. Use "
                "its rng, with uniform, below or normal from rlsuite.core.rng."
            )


def jit(function: F) -> F:
    """Return `function` compiled on its first call with each set of argument types."""

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return compiled(function, args, allocates=True)(*args)

    return cast(F, call)


def compiled(
    function: Callable[..., Any], args: tuple[Any, ...], *, allocates: bool = False
) -> Callable[..., Any]:
    """Return the entry point of `function` for arguments of the same types as `args`.

    The entry point frees the GIL, checks no types and cannot be pickled.
    """
    key = (function, allocates, _type_key(args))
    if key not in _entry_points:
        signature = tuple(numba.typeof(arg) for arg in args)
        _entry_points[key] = _compile(function, signature, nogil=True, _nrt=allocates)
    return _entry_points[key]


def bind(function: Callable[..., Any], *args: Any) -> Callable[[], Any]:
    """Return a call of the kernel `function` on `args` that costs about 0.1 microseconds.

    Numba converts each array on each call. Here the arguments are converted once and kept in
    native form; values pass in and out through the arrays. The result cannot be pickled.
    """
    key = (function, "bound", _type_key(args))
    if key not in _entry_points:
        layout = numba.typeof(args)

        def call(address: int) -> Any:
            return function(*_load(address, layout))

        _entry_points[key] = _compile(call, (numba.intp,), _nrt=False)
    native = np.empty(_words(args), np.int64)
    address = native.ctypes.data
    compiled(_keep, (address, args))(address, args)
    bound = functools.partial(_entry_points[key], address)
    vars(bound)["keeps_alive"] = (native, args)
    return bound


def work_clock() -> float:
    """Return a time in seconds that stands still while this thread compiles or loads code."""
    return time.perf_counter() - getattr(_this_thread, "compile_seconds", 0.0)


def _compile(function: Any, signature: tuple[Any, ...], **options: Any) -> Callable[..., Any]:
    options.update(error_model="numpy", no_cfunc_wrapper=True)
    options.update(boundscheck=bool(numba.config.BOUNDSCHECK))
    began = work_clock()
    digest = CodeDigest(function, signature, sorted(options.items()))
    for reached in digest.functions:
        if vars(reached).get("is_kernel") and reached not in _kernels:
            kernel(reached)  # A user's kernel, sent to this process by value.
    name = hashlib.sha256(digest.text.encode()).hexdigest()[:20]
    clone = FunctionType(
        function.__code__, function.__globals__, function.__name__, None, function.__closure__
    )
    # The name picks the cache file, so each version and signature has a file of its own.
    clone.__qualname__ = f"{function.__name__}_{name}"
    with _compiling, _no_collecting():
        dispatcher = numba.njit(pipeline_class=_EntryCompiler, **options)(clone)
        if digest.all_ours:
            with contextlib.suppress(RuntimeError):  # No folder is writable.
                dispatcher._cache = _Cache(clone)
        entry_point: Callable[..., Any] = dispatcher.compile(signature)
    _this_thread.compile_seconds = time.perf_counter() - began
    return entry_point


@contextlib.contextmanager
def _no_collecting() -> Iterator[None]:
    """Put off garbage collection, which would take a sixth of the time of compiling."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Cache(FunctionCache):  # type: ignore[misc]
    """A cache file that holds one signature, and whose failures only cost a compilation."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return codegen.magic_tuple()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)


def _type_key(value: Any) -> Any:
    """Tell apart what `numba.typeof` tells apart, many times faster."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        order = flags.c_contiguous or (flags.f_contiguous and "F")
        return value.dtype, value.ndim, order, flags.writeable
    if isinstance(value, tuple):
        return type(value), *[type(v) if type(v) in _SCALARS else _type_key(v) for v in value]
    return type(value)


def _words(value: Any) -> int:
    """Return an upper bound on the 8-byte words in the native form of `value`."""
    if isinstance(value, tuple):
        return 1 + sum(map(_words, value))
    return 5 + 2 * value.ndim if isinstance(value, np.ndarray) else 2


def _keep(address: int, args: tuple[Any, ...]) -> None:
    _store(address, args)


def _store_natively(typing_context: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], builder.inttoptr(args[0], args[1].type.as_pointer()))
        return context.get_dummy_value()

    return numba.void(address, value), generate


def _load_natively(typing_context: Any, address: Any, layout: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        return builder.load(builder.inttoptr(args[0], pointer))

    return numba.core.typing.signature(layout.instance_type, address, layout), generate


def _with_size(typing_context: Any, array: Any, size: Any) -> Any:
    """Tell the compiler a flat array's length, unless `size` is negative."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        unknown = builder.icmp_signed("<", args[1], args[1].type(0))
        view.nitems = builder.select(unknown, view.nitems, args[1])
        view.shape = builder.insert_value(view.shape, view.nitems, 0)
        return view._getvalue()

    return array(array, numba.intp), generate


def _select(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """Choose between two values without a branch, for conditions that cannot be predicted."""
    kind = typing_context.unify_types(chosen, other)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = builder.select(*args)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return kind(numba.boolean, kind, kind), generate


select = intrinsic(_select)
with_size = intrinsic(_with_size)
_store = intrinsic(_store_natively)
_load = intrinsic(_load_natively)
