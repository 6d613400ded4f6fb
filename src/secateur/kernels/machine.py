"""Single processor instructions that Numba does not emit unasked. Each Python body states the meaning."""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.extending import intrinsic

from secateur.kernels.jit import CHECKS_BOUNDS, Floats, Ints, at, step


def add_four(cells: Floats, index: int, values: tuple[float, float, float, float]) -> None:
    """Add four numbers to four neighbouring cells."""
    for lane in range(4):
        cells[at(index + lane)] += values[lane]


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit of a word that is not zero."""
    return (int(word) & -int(word)).bit_length() - 1


def copy_four(words: Ints, source: int, target: int) -> None:
    """Copy four neighbouring 64-bit words, counting through the whole array."""
    for word in range(4):
        words[divmod(target + word, words.shape[1])] = words[divmod(source + word, words.shape[1])]


def prefetch(array: Any, index: int) -> None:
    """Start fetching an element that will soon be read. The index may be out of range."""


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        data = context.make_array(array)(context, builder, arguments[0]).data
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [byte], ir.FunctionType(ir.VoidType(), [byte, *[whole] * 3])
        )
        builder.call(hint, [builder.bitcast(builder.gep(data, [arguments[1]]), byte), whole(0), whole(3), whole(1)])

    return types.none(array, types.int64), emit


def _quad_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), ir.VectorType(ir.DoubleType(), 4).as_pointer())


def _copy_four(_: Any, words: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_quad_at(context, builder, words, arguments[0], index) for index in arguments[1:])
        builder.store(builder.load(source, align=8), target, align=8)

    return types.none(words, types.int64, types.int64), emit


def _add_four(_: Any, cells: Any, index: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _quad_at(context, builder, cells, arguments[0], arguments[1])
        addend = ir.Constant(ir.VectorType(ir.DoubleType(), 4), None)
        for lane in range(4):
            value = builder.extract_value(arguments[2], lane)
            addend = builder.insert_element(addend, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)

    return types.none(cells, types.int64, values), emit


def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


def _instruction(meaning: Any, emitter: Any) -> Any:
    compiled = intrinsic(emitter)
    compiled.py_func = meaning
    return compiled


if not config.DISABLE_JIT:
    # An instruction would write out of range unnoticed, so the Python bodies serve when bounds are checked.
    add_four = step(add_four) if CHECKS_BOUNDS else _instruction(add_four, _add_four)
    copy_four = step(copy_four) if CHECKS_BOUNDS else _instruction(copy_four, _copy_four)
    lowest_bit = _instruction(lowest_bit, _lowest_bit)
    prefetch = _instruction(prefetch, _prefetch)
