"""Eight pixels at a time: a vector type for numba kernels.

`Lanes` holds eight float32 and `Mask` eight booleans. The usual operators work on them, with scalars mixed
in freely. They lower to LLVM's portable vectors, so one kernel serves AVX and NEON. Unlike an automatically
vectorised loop, a kernel written this way can branch on a whole packet. All of it works only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.types.containers import StarArgTuple, UniTuple
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
ALL = 2**WIDTH - 1
"""The bits of a mask that is true in every lane."""

Lanes: TypeAlias = Any
Mask: TypeAlias = Any

_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_FLAGS = ir.VectorType(ir.IntType(1), WIDTH)
_INTEGERS = ir.VectorType(_INDEX, WIDTH)


def _vector_type(name: str, representation: Any) -> Any:
    kind = type(name, (types.Type,), {"__module__": __name__})
    globals()[name] = kind  # numba's disk cache pickles types by name.
    register_model(kind)(lambda manager, instance: models.PrimitiveModel(manager, instance, representation))
    return kind(name)


_lanes, _mask = _vector_type("_LanesType", _FLOATS), _vector_type("_MaskType", _FLAGS)


def _indices(values: Any) -> Any:
    chosen = list(values)
    return ir.Constant(ir.VectorType(_INDEX, len(chosen)), chosen)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A scalar in every lane; a vector as it is."""
    if kind in (_lanes, _mask):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    single = builder.insert_element(ir.Constant(_FLOATS, ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(single, single, _indices([0] * WIDTH))


def _operator(function: Any, operand: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Define a binary operator between two vectors, or a vector and a number."""

    def result_type(left: Any, right: Any) -> Any:
        return result if operand in (left, right) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    type_callable(function)(lambda _: result_type)
    vector = type(operand)
    for kinds in ((vector, vector), (vector, types.Number), (types.Number, vector)):
        lower_builtin(function, *kinds)(lower)


def _function(result: Any, emit: Callable[..., Any]) -> Any:
    """Define a function of one, two or three vectors or numbers."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    return intrinsic(lambda _, *operands: (result(StarArgTuple.from_types(operands)), lower))


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _choose(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _fold(comparison: str) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        for shift in (4, 2, 1):
            swapped = builder.shuffle_vector(value, value, _indices(lane ^ shift for lane in range(WIDTH)))
            value = _choose(comparison)(builder, value, swapped)
        return builder.extract_element(value, _INDEX(0))

    return emit


def _bits(builder: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))


def _define_operators() -> None:
    for name, code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
        for function in (getattr(operator, name), getattr(operator, f"i{name}")):
            _operator(function, _lanes, _lanes, lambda builder, a, b, code=code: getattr(builder, code)(a, b))
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        function = getattr(operator, name)
        _operator(function, _lanes, _mask, lambda builder, a, b, sign=sign: builder.fcmp_ordered(sign, a, b))
    _operator(operator.and_, _mask, _mask, lambda builder, a, b: builder.and_(a, b))
    _operator(operator.or_, _mask, _mask, lambda builder, a, b: builder.or_(a, b))


_define_operators()

splat = _function(_lanes, lambda _, value: value)
minimum = _function(_lanes, _choose("<"))
maximum = _function(_lanes, _choose(">"))
sqrt = _function(_lanes, lambda builder, value: _call(builder, "llvm.sqrt.v8f32", _FLOATS, value))
floor = _function(_lanes, lambda builder, value: _call(builder, "llvm.floor.v8f32", _FLOATS, value))
absolute = _function(_lanes, lambda builder, value: _call(builder, "llvm.fabs.v8f32", _FLOATS, value))
where = _function(_lanes, lambda builder, mask, yes, no: builder.select(mask, yes, no))
lowest = _function(types.float32, _fold("<"))
highest = _function(types.float32, _fold(">"))
bits = _function(types.int64, _bits)
"""The mask as a number, lane 0 in the lowest bit."""
count = _function(
    types.int64, lambda builder, mask: _call(builder, "llvm.ctpop.i64", ir.IntType(64), _bits(builder, mask))
)


def _ramp(_typing: Any) -> Any:
    """0, 1, ... 7."""
    return _lanes(), lambda *_: ir.Constant(_FLOATS, [float(lane) for lane in range(WIDTH)])


def _from_bits(_typing: Any, number: Any) -> Any:
    """The inverse of `bits`."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.bitcast(context.cast(builder, values[0], number, types.uint8), _FLAGS)

    return _mask(number), lower


def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A pointer to `array[index]`. Bounds are not checked, and a negative index does not wrap round."""
    kind, index_kinds = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    parts = zip(cgutils.unpack_tuple(builder, values[1]), index_kinds, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    return cgutils.get_item_pointer(context, builder, kind, array, index)


def _address(context: Any, builder: Any, signature: Any, values: Any, length: int) -> Any:
    """A pointer to `length` elements from `array[index]` on."""
    pointer = _element(context, builder, signature, values)
    return builder.bitcast(pointer, ir.VectorType(pointer.type.pointee, length).as_pointer())


def _item(_typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` for a tuple, without the test for a negative index, which triples its cost."""
    return array.dtype(array, index), lambda *call: call[1].load(_element(*call))


def _put(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Likewise, `array[index] = value`."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        stored = context.cast(builder, values[2], value, array.dtype)
        builder.store(stored, _element(context, builder, signature, values))

    return types.none(array, index, value), lower


def _load(_typing: Any, array: Any, index: Any) -> Any:
    """Eight elements of a float32 array, from the tuple `index` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, WIDTH), align=1)

    return (_lanes(array, index), lower) if array.dtype == types.float32 else None


def _store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write eight elements of a float32 array from the tuple `index` on."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        fenced = _fenced(builder, values[2])  # Else LLVM may make a masked store, which is very slow on AMD.
        builder.store(fenced, _address(context, builder, signature, values, WIDTH), align=1)

    return (types.none(array, index, lanes), lower) if array.dtype == types.float32 else None


def _fenced(builder: Any, value: Any) -> Any:
    """The same vector, at no cost, but LLVM merges nothing before it with anything after it."""
    fenced = _call(builder, "llvm.arithmetic.fence.v8f32", _FLOATS, builder.bitcast(value, _FLOATS))
    return builder.bitcast(fenced, value.type)


def _has_avx2(context: Any) -> bool:
    return "+avx2" in context.codegen().magic_tuple()[2]


def _rough_sqrt(_typing: Any, lanes: Any) -> Any:
    """The root of positive numbers, to 1 part in 2,700, in a third of the time."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if _has_avx2(context):
            return builder.fmul(values[0], _call(builder, "llvm.x86.avx.rsqrt.ps.256", _FLOATS, values[0]))
        return _call(builder, "llvm.sqrt.v8f32", _FLOATS, values[0])

    return _lanes(lanes), lower


def _packed(context: Any, builder: Any, first: Any, second: Any) -> Any:
    """Two vectors of int32 clipped to int16, or of int16 to uint8: their first halves, then their second."""
    count, width = first.type.count, first.type.element.width
    name, low, high = ("packssdw", -(2**15), 2**15 - 1) if width == 32 else ("packuswb", 0, 255)
    narrow = ir.VectorType(ir.IntType(width // 2), 2 * count)
    if _has_avx2(context):  # LLVM does not find this instruction in the lines below.
        return _call(builder, f"llvm.x86.avx2.{name}", narrow, first, second)
    order = (part * count // 2 + lane for part in (0, 2, 1, 3) for lane in range(count // 2))
    both = builder.shuffle_vector(first, second, _indices(order))
    for comparison, limit in ((">", low), ("<", high)):
        limits = ir.Constant(both.type, [limit] * 2 * count)
        both = builder.select(builder.icmp_signed(comparison, both, limits), both, limits)
    return builder.trunc(both, narrow)


def _store_pixels(_typing: Any, image: Any, index: Any, channels: Any) -> Any:
    """Write three channels as eight interleaved uint8 pixels, rounded down and clipped."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        levels = cgutils.unpack_tuple(builder, values[2])
        red, green, blue = (builder.fptosi(each, _INTEGERS) for each in levels)
        shorts = _packed(context, builder, red, green), _packed(context, builder, blue, blue)
        octets = _packed(context, builder, *shorts)
        order = [channel * 4 + lane for lane in range(4) for channel in range(3)] + [0] * 4
        halves = builder.shuffle_vector(octets, octets, _indices(order + [16 + each for each in order]))
        halves = _fenced(builder, halves)
        pixels = builder.shuffle_vector(halves, halves, _indices([*range(12), *range(16, 28)]))
        builder.store(pixels, _address(context, builder, signature, values, 3 * WIDTH), align=1)

    return types.none(image, index, channels), lower


def _gather_pairs(_typing: Any, array: Any, places: Any) -> Any:
    """The element of a flat float32 array that each lane names, and the one after it."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        whole = builder.fptosi(values[1], _INTEGERS)
        halves = []
        for lanes in ((0, 1, 4, 5), (2, 3, 6, 7)):  # The order in which one shuffle can part the pairs.
            pairs = ir.Constant(ir.VectorType(ir.DoubleType(), len(lanes)), ir.Undefined)
            for slot, lane in enumerate(lanes):
                first = builder.gep(data, [builder.extract_element(whole, _INDEX(lane))])
                pair = builder.load(builder.bitcast(first, ir.DoubleType().as_pointer()), align=1)
                pairs = builder.insert_element(pairs, pair, _INDEX(slot))
            halves.append(builder.bitcast(pairs, _FLOATS))
        orders = (_indices(lane + second for lane in (0, 2, 8, 10, 4, 6, 12, 14)) for second in (0, 1))
        parted = [builder.shuffle_vector(*halves, order) for order in orders]
        return context.make_tuple(builder, signature.return_type, parted)

    return (UniTuple(_lanes, 2)(array, places), lower) if array.dtype == types.float32 else None


def _lowest_bit(_typing: Any, number: Any) -> Any:
    """The position of the lowest bit that is set."""

    def lower(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return number(number), lower


ramp, from_bits, lowest_bit = intrinsic(_ramp), intrinsic(_from_bits), intrinsic(_lowest_bit)
load, store, store_pixels = intrinsic(_load), intrinsic(_store), intrinsic(_store_pixels)
rough_sqrt = intrinsic(_rough_sqrt)
item, put, gather_pairs = intrinsic(_item), intrinsic(_put), intrinsic(_gather_pairs)
