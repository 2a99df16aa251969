"""Writing LLVM's vector code as Python expressions.

A kernel is a function of a `Code` and its arguments. It runs once, while compiling, and what it
does with `Value`s and `Array`s is what the machine code will do. So Python's `range` and `if`
unroll and choose beforehand, and `code.range` and `code.when` loop and choose at run time.

Numba's own loops keep no vectors in registers, and take ten times as long to compile.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

# Floats are always taken 16 at a time, so that sums run in one order on every processor.
LANES = 16
I8, I16, I32, I64 = map(ir.IntType, (8, 16, 32, 64))
F32 = ir.FloatType()

# libm takes no vectors, so exponentials and activations are approximated here.
LOG2_E = 1.4426950408889634
# Least-squares fits, lowest power first: 2**x within ±0.5, and (Φ(x) - 0.5) / x in x² within ±4.
_POWER = (1.0, 0.69314686, 0.24022238, 0.055508932, 0.0096717165, 0.0013218682)
_PHI = (
    *(0.39774217, -0.064399338, 0.0087015618, -0.00080077663),
    *(4.6706156e-05, -1.5406533e-06, 2.1731088e-08),
)


def _operator(of_integers: str, of_floats: str = "", *, swapped: bool = False) -> Any:
    def apply(self: "Value", other: Any) -> "Value":
        first, second = self.code.alike(*((other, self) if swapped else (self, other)))
        method = getattr(self.code.builder, of_floats if first.element == F32 else of_integers)
        return Value(self.code, method(first.llvm, second.llvm))

    return apply


class Value:
    """A number or a vector in the compiled code. Beside a vector, a number fills every lane."""

    def __init__(self, code: "Code", llvm: Any) -> None:
        self.code, self.llvm = code, llvm
        self.lanes: int = getattr(llvm.type, "count", 1)
        self.element = getattr(llvm.type, "element", llvm.type)

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swapped=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", swapped=True)
    __floordiv__, __and__, __lshift__ = _operator("sdiv"), _operator("and_"), _operator("shl")

    def __lt__(self, other: Any) -> "Value":
        first, second = self.code.alike(self, other)
        builder = self.code.builder
        compare = builder.fcmp_ordered if first.element == F32 else builder.icmp_signed
        return Value(self.code, compare("<", first.llvm, second.llvm))

    def __gt__(self, other: Any) -> "Value":
        first, second = self.code.alike(self, other)
        return second < first

    def __abs__(self) -> "Value":
        return self.code.call("fabs", self)

    def at_least(self, floor: Any) -> "Value":
        """Return the greater of this and `floor`. NaN becomes the bound, as in `at_most`."""
        return self.code.where(self > floor, self, floor)

    def at_most(self, ceiling: Any) -> "Value":
        return self.code.where(self < ceiling, self, ceiling)

    def times_plus(self, factor: Any, term: Any) -> "Value":
        """Return `self * factor + term`, in one instruction where the processor has it."""
        return self.code.call("fmuladd", self, factor, term)

    def to(self, element: Any) -> "Value":
        """Convert an integer to a float, or to an integer of another size."""
        builder = self.code.builder
        if element == F32:
            convert = builder.sitofp
        else:
            convert = builder.sext if element.width > self.element.width else builder.trunc
        return Value(self.code, convert(self.llvm, vector_of(element, self.lanes)))

    def rounded(self) -> "Value":
        """Round a float below 2**22 in size to the nearest integer.

        Adding a large constant leaves that integer in the last bits of the sum.
        """
        return (self + 1.5 * 2**23).bits_as(I32, self.lanes) - 0x4B400000

    def bits_as(self, element: Any, lanes: int) -> "Value":
        return Value(self.code, self.code.builder.bitcast(self.llvm, vector_of(element, lanes)))

    def shuffled(self, lanes: Sequence[int]) -> "Value":
        mask = ir.VectorType(I32, len(lanes))(list(lanes))
        return Value(self.code, self.code.builder.shuffle_vector(self.llvm, self.llvm, mask))

    def swapped(self, distance: int) -> "Value":
        """Swap each lane with the one `distance` away, which is a power of two."""
        return self.shuffled([lane ^ distance for lane in range(self.lanes)])

    def spread(self, lanes: int) -> "Value":
        """Copy a number into every lane of a vector."""
        if self.lanes == lanes:
            return self
        empty = ir.VectorType(self.element, lanes)(ir.Undefined)
        first = self.code.builder.insert_element(empty, self.llvm, I32(0))
        return Value(self.code, first).shuffled([0] * lanes)

    def reduced(self, combine: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Combine all the lanes into one number."""
        value = self
        for power in reversed(range(self.lanes.bit_length() - 1)):
            value = combine(value, value.swapped(1 << power))
        return Value(self.code, self.code.builder.extract_element(value.llvm, I32(0)))


def vector_of(element: Any, lanes: int) -> Any:
    return element if lanes == 1 else ir.VectorType(element, lanes)


class Array:
    """A NumPy array as the compiled code sees it, with a contiguous last axis.

    No index is checked, and one past the end of a row runs on into later rows.
    """

    def __init__(
        self, code: "Code", address: Any, element: Any, shape: list[Value], strides: list[Value]
    ) -> None:
        self.code, self._address, self.element = code, address, element
        self.shape, self._strides = shape, strides

    def _place(self, index: Sequence[Any], kind: Any) -> Any:
        builder, pointer = self.code.builder, self._address
        for at, stride in zip(index[:-1], self._strides):
            pointer = builder.gep(pointer, [(stride * at).llvm])
        last = index[-1].llvm if isinstance(index[-1], Value) else I64(index[-1])
        pointer = builder.gep(builder.bitcast(pointer, self.element.as_pointer()), [last])
        return builder.bitcast(pointer, kind.as_pointer())

    def load(self, *index: Any, lanes: int = LANES) -> Value:
        place = self._place(index, vector_of(self.element, lanes))
        return Value(self.code, self.code.builder.load(place, align=1))

    def item(self, *index: Any) -> Value:
        return self.load(*index, lanes=1)

    def store(self, value: Value, *index: Any) -> None:
        self.code.builder.store(value.llvm, self._place(index, value.llvm.type), align=1)

    def prefetch(self, *index: Any) -> None:
        """Ask for a place to be brought into the L2 cache. One past the end does no harm."""
        place = Value(self.code, self._place(index, I8))
        to_read, level, as_data = (self.code.constant(each, I32, 1) for each in (0, 2, 1))
        self.code.instruction("prefetch.p0", ir.VoidType(), place, to_read, level, as_data)

    def from_row(self, row: Value) -> "Array":
        address = self.code.builder.gep(self._address, [(self._strides[0] * row).llvm])
        return Array(self.code, address, self.element, self.shape, self._strides)

    def columns(self, first: Any, count: Value) -> "Array":
        shape = [*self.shape[:-1], count]
        return Array(self.code, self._place([first], I8), self.element, shape, self._strides)

    def viewed_as(self, element: Any) -> "Array":
        return Array(self.code, self._address, element, self.shape, self._strides)

    def at_address(self, address: Value) -> "Array":
        """Return a row of this array's type that lies elsewhere in memory."""
        pointer = self.code.builder.inttoptr(address.llvm, I8.as_pointer())
        return Array(self.code, pointer, self.element, self.shape[-1:], [])


class Variable:
    """Holds a value that changes within a loop at run time."""

    def __init__(self, initial: Value) -> None:
        self._code = initial.code
        with self._code.builder.goto_entry_block():
            self._place = self._code.builder.alloca(initial.llvm.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._code, self._code.builder.load(self._place))

    @value.setter
    def value(self, value: Value) -> None:
        self._code.builder.store(value.llvm, self._place)


class Code:
    """Writes a kernel's constants, calls, branches and loops."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def constant(self, value: float | list, element: Any = F32, lanes: int = LANES) -> Value:
        return Value(self, vector_of(element, lanes)(value))

    def alike(self, *operands: Any) -> list[Value]:
        """Bring the operands to one type and one number of lanes."""
        model = max((each for each in operands if isinstance(each, Value)), key=lambda v: v.lanes)
        return [
            each.spread(model.lanes)
            if isinstance(each, Value)
            else self.constant(each, model.element, model.lanes)
            for each in operands
        ]

    def where(self, condition: Value, chosen: Any, other: Any) -> Value:
        first, second = (each.spread(condition.lanes) for each in self.alike(chosen, other))
        return Value(self, self.builder.select(condition.llvm, first.llvm, second.llvm))

    def call(self, name: str, *operands: Any) -> Value:
        """Call one of LLVM's functions that take and return a single type."""
        values = self.alike(*operands)
        model = values[0]
        lanes = f"v{model.lanes}" if model.lanes > 1 else ""
        return self.instruction(
            f"{name}.{lanes}{model.element.intrinsic_name}", model.llvm.type, *values
        )

    def instruction(self, name: str, result: Any, *operands: Value) -> Value:
        module, name = self.builder.module, f"llvm.{name}"
        kind = ir.FunctionType(result, [each.llvm.type for each in operands])
        function = module.globals.get(name) or ir.Function(module, kind, name)
        return Value(self, self.builder.call(function, [each.llvm for each in operands]))

    def pair(self, first: Value, second: Value) -> Value:
        """Join two values of one type into a tuple that Numba's code can unpack."""
        pair = ir.ArrayType(first.llvm.type, 2)(ir.Undefined)
        for at, each in enumerate((first, second)):
            pair = self.builder.insert_value(pair, each.llvm, at)
        return Value(self, pair)

    def when(self, condition: Value) -> Any:
        return self.builder.if_then(condition.llvm)

    def range(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Value]:
        """Write a loop. Python runs the body once, to write the code that the loop repeats."""
        builder = self.builder
        counter = Variable(self.constant(0, I64, 1) + start)
        test, body, done = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        index = counter.value
        builder.cbranch((index < stop).llvm, body, done)
        builder.position_at_end(body)
        yield index
        counter.value = index + step
        # Kernels unroll by hand. LLVM's copies of a loop would only lengthen compiling.
        module = builder.module
        loop = module.add_metadata([f"{builder.function.name} {test.name}"])
        loop.operands = (loop, module.add_metadata(["llvm.loop.unroll.disable"]))
        builder.branch(test).set_metadata("llvm.loop", loop)
        builder.position_at_end(done)


def inlined(kernel: Callable[..., Value | None], returns: Any = types.void) -> Any:
    """Wrap a kernel so that Numba's functions can call it, with one tuple of its arguments."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        code = Code(builder)
        result = kernel(code, *_wrapped(context, code, signature.args[0], arguments[0]))
        return context.get_dummy_value() if result is None else result.llvm

    def signature(_: Any, arguments: Any) -> Any:
        return returns(arguments), emit

    return intrinsic(signature)


def _wrapped(context: Any, code: Code, kind: Any, llvm: Any) -> Any:
    builder = code.builder
    if isinstance(kind, types.Number):
        return Value(code, llvm)
    if not hasattr(kind, "ndim"):  # a tuple
        parts = [
            _wrapped(context, code, part, builder.extract_value(llvm, at))
            for at, part in enumerate(kind)
        ]
        return kind.instance_class(*parts) if hasattr(kind, "fields") else parts
    array = context.make_array(kind)(context, builder, llvm)
    shape, strides = (
        [Value(code, builder.extract_value(each, axis)) for axis in range(kind.ndim)]
        for each in (array.shape, array.strides)
    )
    address = builder.bitcast(array.data, I8.as_pointer())
    return Array(code, address, context.get_data_type(kind.dtype), shape, strides)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.times_plus(coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = total.times_plus(x, coefficient)
    return total


def power_of_two(x: Value) -> Value:
    """Return 2**x, with `x` clipped to ±40, lest later products become denormal and slow."""
    x = x.at_least(-40).at_most(40)
    whole = x.rounded()
    fraction = _polynomial(x - whole.to(F32), _POWER)
    return (fraction.bits_as(I32, x.lanes) + (whole << 23)).bits_as(F32, x.lanes)


def sigmoid(x: Value) -> Value:
    return 1 / (1 + power_of_two(x * -LOG2_E))


def tanh(x: Value) -> Value:
    return 2 / (1 + power_of_two(x * (-2 * LOG2_E))) - 1


def gelu(x: Value) -> Value:
    """Return GELU in its exact form, to within 0.0003 plus a ten-thousandth of `x`."""
    x = x.at_least(-4)
    near = x.at_most(4)
    return x * _polynomial(near * near, _PHI).times_plus(near, 0.5)
