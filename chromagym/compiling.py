"""A shorter way through numba's compiler, which halves the wait on first use.

Left alone, numba takes a function that a kernel calls all the way to machine code, anew for each literal
argument and each kind of caller, and resolves the type of every `+` several times over. Here such a function
is translated once for its types, and only the kernel that Python calls is optimised and made into machine
code. This is the one file that leans on numba's internals. Other users of numba in the process are untouched.
"""

import contextlib
import functools
import gc
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import llvmlite.binding as llvm
from numba.core import caching, codegen, compiler, registry, typed_passes, types, untyped_passes
from numba.core.runtime import rtsys
from numba.core.targetconfig import ConfigStack
from numba.core.types.misc import VarArg
from numba.extending import lower_builtin, type_callable

from chromagym import first_use

_FOR_ARRAY_OWNERS = {
    untyped_passes.InlineClosureLikes,  # Comprehensions.
    typed_passes.NopythonRewrites,  # Array expressions.
    typed_passes.IRLegalization,  # Where each array is released.
}
"""Passes that a function which allocates nothing does without."""
_FUNCTION: Any = types.BaseFunction
_resolve_call = _FUNCTION.get_call_type
_resolved: dict[Any, tuple[Any, Any]] = {}


class Kernel(registry.CPUDispatcher):  # type: ignore[misc]
    """A function that Python calls. Kernels that call it get the version that `link` has registered."""

    def __init__(self, function: Callable[..., Any], options: Mapping[str, Any]) -> None:
        super().__init__(function, {}, dict(options), _Compiler)
        with contextlib.suppress(RuntimeError):  # No writable folder: compile on every start.
            self._cache = _Cache(function)

    @property
    def _numba_type_(self) -> Any:
        return self.typingctx.resolve_value_type(self.py_func)


def link(function: Callable[..., Any], options: Mapping[str, Any]) -> None:
    """Let kernels call `function`. They must give every argument: defaults are for Python."""
    target, parameters = registry.cpu_target, inspect.signature(function)

    @functools.cache
    def translated(*kinds: Any) -> tuple[Any, Any, Any]:
        flags = target.options.parse_as_flags(compiler.Flags(), options)
        flags.no_compile = flags.no_cpython_wrapper = True
        pipeline = _Compiler(target.typing_context, target.target_context, None, kinds, None, flags, {})
        result = pipeline.compile_extra(function)
        return result.signature, result.fndesc, result.library

    @functools.wraps(function)
    def typer(*kinds: Any, **named: Any) -> Any:
        return translated(*parameters.bind(*kinds, **named).args)[0]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, descriptor, library = translated(*signature.args)
        context.add_linking_libs([library])
        return context.call_internal(builder, descriptor, signature, values)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, VarArg(types.Any))(lower)


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        first_use.report()
        kind = _Part if self.state.flags.no_compile else _Library
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _hurrying():
            return super().compile_extra(function)

    def define_pipelines(self) -> Any:
        [pipeline] = super().define_pipelines()
        if not self.state.flags.nrt:
            pipeline.passes = [each for each in pipeline.passes if each[0] not in _FOR_ARRAY_OWNERS]
        return [pipeline]


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Just enough to tidy a function before it is linked. The full pipeline follows anyway."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = llvm.create_new_function_pass_manager()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.add_instruction_combine_pass()
                passes.add_simplify_cfg_pass()
                passes.add_refprune_pass()
                passes.run(function, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = llvm.Linkage.internal  # LLVM may then drop the arguments it leaves unused.
        super()._optimize_final_module()


class _Part(_Library):
    """Code that is only ever linked into a kernel."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """As numba's, but for importing all that it can compile, which takes a third of a second."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@contextlib.contextmanager
def _hurrying() -> Iterator[None]:
    """Remember calls' types, and put off collecting garbage. numba's lock keeps other compilers out."""
    resolve, was_collecting = _FUNCTION.get_call_type, gc.isenabled()
    _FUNCTION.get_call_type = _resolve_call_once
    gc.disable()
    try:
        yield
    finally:
        _FUNCTION.get_call_type = resolve
        if was_collecting:
            gc.enable()


def _resolve_call_once(function: Any, context: Any, kinds: Any, named: Any) -> Any:
    flags = ConfigStack.top_or_none()
    # Code that counts references must not be mixed with code that does not.
    key = function, tuple(kinds), tuple(dict(named).items()), flags and flags.nrt
    if key not in _resolved:
        signature = _resolve_call(function, context, kinds, named)
        _resolved[key] = signature, function.get_impl_key(signature)
    signature, function._impl_keys[signature.args] = _resolved[key]
    return signature
