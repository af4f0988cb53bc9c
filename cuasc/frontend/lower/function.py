"""Translates one flattened LLVM function into cuasc's IR. A struct or vector value becomes a list of scalars."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from cuasc.chip.descriptions import align_up
from cuasc.frontend.llvm.debug_info import DebugInfo
from cuasc.frontend.llvm.flatten import ALWAYS, ENTRY
from cuasc.frontend.llvm.line_marks import MARK, PEEK
from cuasc.frontend.llvm.module import FunctionText, LlvmModule, debug_reference, label_of
from cuasc.frontend.llvm.signatures import Signature
from cuasc.frontend.llvm.static_data import StaticData, readable
from cuasc.frontend.llvm.syntax import Cursor, Type, Typed, Untranslatable, integer
from cuasc.frontend.llvm.unset_locals import UNSET
from cuasc.frontend.llvm.user_locals import VARIABLE
from cuasc.frontend.lower import values as lower_values
from cuasc.frontend.lower.calls import Argument, CallLowering
from cuasc.frontend.lower.extents import Extents
from cuasc.frontend.lower.memory import MemoryLowering
from cuasc.frontend.lower.wide_integers import Wide, WideLowering
from cuasc.frontend.transforms import builtin_variables, register_words
from cuasc.frontend.transforms.source_lines import IN_HAND, IN_MEMORY
from cuasc.ir.builder import Builder
from cuasc.ir.nodes import LINE, POINTER, REGISTER, RETURN, Const, Function, Operand, Param, Text, Var
from cuasc.ir.reach import reachable

# Instructions that stand in for what cannot run. They are errors only if they survive simplification.
UNSUPPORTED, RECURSION = "error.unsupported", "error.recursion"
_TARGET = re.compile(r'label (%"[^"]*"|%[-\w.$]+)')
_STANDARD_THROW = re.compile(r"@_ZSt\d+__throw_")
_PRIVATE_ALIGNMENT = 16

Values = list[Operand]


class FunctionLowering:
    def __init__(
        self,
        module: LlvmModule,
        debug: DebugInfo,
        data: StaticData,
        ub_addresses: Mapping[str, int],
        function: Function,
    ) -> None:
        self.module, self.debug, self.data, self.function = module, debug, data, function
        self.addresses = {**builtin_variables.ADDRESSES, **ub_addresses, ALWAYS: 1}
        self.builder = Builder(function)
        self.memory = MemoryLowering(self.builder, data)
        self.calls = CallLowering(self.memory)
        self.wide = WideLowering(self.builder)
        self.extents = Extents(self.builder, debug)
        self.values: dict[str, Values] = {}
        self.register_offsets: list[int] = []  # in private memory
        self.peeks: set[str] = set()  # loads for the debugger, whose value here is their address
        self.labels: dict[str, int] = {}
        self.phis: list[tuple[int, list[Var], dict[str, Typed]]] = []
        self.handlers: dict[str, Callable[[Cursor], Values]] = {
            **{name: partial(self._binary, *meaning) for name, meaning in lower_values.BINARY.items()},
            **{name: partial(self._cast, name) for name in lower_values.CASTS},
            "icmp": partial(self._compare, lower_values.compare_integers),
            "fcmp": partial(self._compare, lower_values.compare_floats),
            "freeze": lambda cursor: self._evaluate(cursor.typed()),
            "fneg": lambda cursor: [self.builder.value("neg", x.type, x) for x in self._evaluate(cursor.typed())],
            "tail": lambda cursor: self._instruction(cursor),
            **{name: getattr(self, f"_{name}") for name in ("alloca", "load", "store", "getelementptr", "call")},
            **{name: getattr(self, f"_{name}") for name in ("bitcast", "select", "phi", "br", "switch", "unreachable")},
            "extractvalue": partial(self._member, inserting=False),
            "extractelement": partial(self._member, inserting=False),
            "insertvalue": partial(self._member, inserting=True),
            "insertelement": partial(self._member, inserting=True),
            "shufflevector": self._shufflevector,
            "ret": lambda cursor: [],
        }

    def lower(self, text: FunctionText, signature: Signature) -> None:
        for declaration, piece in zip(text.parameters(), signature.pieces, strict=True):
            parameter = self.module.cursor(declaration).typed()
            params = [
                Param(self.function.new_var(leaf.scalar), piece.offset + at) for at, leaf in parameter.type.leaves
            ]
            self.function.params += params
            self.values[str(parameter.value)] = [param.var for param in params]

        bodies: dict[str, list[str]] = {text.entry_label(): []}
        for line in text.body:
            if label := label_of(line):
                bodies[label] = []
            else:
                bodies[next(reversed(bodies))].append(line)
        self.labels = {label: self.builder.new_block() for label in bodies}
        expansions = {label: self._block(label, bodies[label]) for label in _definitions_first(bodies)}
        self._connect_phis(expansions)
        self.extents.attach()
        blocks = self.function.blocks
        self.function.blocks = {label: blocks[label] for name in bodies for label in expansions.get(name, ())}

    def place_globals(self, names: Iterable[str]) -> None:
        """In place of `lower`."""
        self.builder.enter(self.builder.new_block())
        self.data.complete(names, self._constant)

    def _block(self, label: str, lines: list[str]) -> list[int]:
        """Lower one LLVM block, and return the blocks that it became."""
        builder = self.builder
        builder.order, builder.location = [], self.function.location
        builder.enter(self.labels[label])
        for line in lines:
            builder.location = self.debug.location_of(line) or builder.location
            cursor = self.module.cursor(line)
            name = cursor.take() if line.startswith("%") else ""
            cursor.accept("=")
            try:
                self.values[name] = self._peek(name, cursor) if PEEK in line else self._instruction(cursor)
            except Untranslatable as problem:
                builder.effect(UNSUPPORTED, Text(str(problem)))
        return builder.order

    def _connect_phis(self, expansions: Mapping[str, list[int]]) -> None:
        blocks = self.function.blocks
        for label, variables, incoming in self.phis:
            for name, operand in incoming.items():
                for source in expansions.get(name, ()):
                    if label not in blocks[source].targets:
                        continue
                    self.builder.label = source
                    try:
                        values = self._variable(operand)
                    except Untranslatable as problem:
                        self.builder.effect(UNSUPPORTED, Text(str(problem)))
                        values = _zeros(operand.type)
                    for var, value in zip(variables, values, strict=True):
                        blocks[label].phis[var][source] = value

    def _instruction(self, cursor: Cursor) -> Values:
        opcode = cursor.take()
        if opcode not in self.handlers:
            raise Untranslatable(f"the operation `{opcode}`")
        return self.handlers[opcode](cursor)

    def _evaluate(self, operand: Typed) -> Values:
        type, value = operand.type, operand.value
        if isinstance(value, str):
            if value.startswith("@"):
                return [Const(POINTER, self.addresses.get(value) or self.data.address(value, self._constant))]
            return self.values.get(value) or _zeros(type)  # missing only after an unsupported instruction
        if isinstance(value, Cursor):
            value.position = 0
            return self._instruction(value)
        if isinstance(value, list):
            return [scalar for member in value for scalar in self._evaluate(member)]
        if isinstance(value, bytes):
            return [Const("uint8", byte) for byte in value]
        return [Const(leaf.scalar, value) for _, leaf in type.leaves]

    def _variable(self, operand: Typed) -> Values:
        """Where a value is computed with, `undef` is a variable that was never set. Elsewhere it is padding."""
        if operand.is_undefined and operand.type.kind == "scalar" and operand.type.scalar != REGISTER:
            return [Const(operand.type.scalar, 0, is_unset=True)]
        return self._evaluate(operand)

    def _constant(self, operand: Typed) -> int:
        (value,) = self._evaluate(operand)
        if not isinstance(value, Const):
            raise Untranslatable("a vector element that is chosen at run time")
        return value.bits

    def _next(self, cursor: Cursor) -> Values:
        cursor.accept(",")
        return self._evaluate(cursor.typed())

    def _two(self, cursor: Cursor) -> tuple[Type, Values, Values]:
        first = cursor.typed()
        cursor.accept(",")
        return first.type, self._variable(first), self._variable(cursor.operand(first.type))

    def _binary(self, op: str, signed: bool, cursor: Cursor) -> Values:
        type, a, b = self._two(cursor)
        if type.kind == "wide":
            return list(self.wide.binary(op, signed, Wide(*a), Wide(*b)))
        return [lower_values.apply(self.builder, op, signed, *operands) for operands in _pairs(type, a, b)]

    def _compare(self, compare: Callable[[Builder, str, Type, Operand, Operand], Operand], cursor: Cursor) -> Values:
        predicate, (type, a, b) = cursor.words()[-1], self._two(cursor)
        if type.kind == "wide":
            return [self.wide.compare(predicate, Wide(*a), Wide(*b))]
        return [compare(self.builder, predicate, *operands) for operands in _pairs(type, a, b)]

    def _cast(self, op: str, cursor: Cursor) -> Values:
        source, target = cursor.typed(), cursor.type()
        if "wide" in (source.type.kind, target.kind):
            return self.wide.cast(op, source.type, target, self._evaluate(source))
        if REGISTER in (source.type.scalar, target.scalar):
            return [register_words.cast(self.builder, self._evaluate(source)[0], target.scalar)]
        leaves = zip(source.type.leaves, target.leaves, self._evaluate(source), strict=True)
        return [lower_values.cast(self.builder, op, old, new, value) for (_, old), (_, new), value in leaves]

    def _bitcast(self, cursor: Cursor) -> Values:
        source, target = cursor.typed(), cursor.type()
        parts = [(offset, value) for (offset, _), value in zip(source.type.leaves, self._evaluate(source), strict=True)]
        return [lower_values.extract_bytes(self.builder, parts, offset, leaf.scalar) for offset, leaf in target.leaves]

    def _select(self, cursor: Cursor) -> Values:
        conditions, if_true, if_false = self._next(cursor), self._next(cursor), self._next(cursor)
        conditions = conditions * (len(if_true) // len(conditions))
        return [
            self.builder.value("select", a.type, c, a, b) for c, a, b in zip(conditions, if_true, if_false, strict=True)
        ]

    def _member(self, cursor: Cursor, inserting: bool) -> Values:
        whole = cursor.typed()
        values, inserted = self._evaluate(whole), self._next(cursor) if inserting else []
        type, start = whole.type, 0
        while cursor.accept(",") and not cursor.peek().startswith("!"):
            index = int(cursor.take()) if cursor.peek().isdigit() else self._constant(cursor.typed())
            start += sum(len(type.member(earlier).leaves) for earlier in range(index))
            type = type.member(index)
        end = start + len(type.leaves)
        return [*values[:start], *inserted, *values[end:]] if inserting else values[start:end]

    def _shufflevector(self, cursor: Cursor) -> Values:
        values = self._next(cursor) + self._next(cursor)
        return [values[index.bits] for index in self._next(cursor) if isinstance(index, Const)]

    def _alloca(self, cursor: Cursor) -> Values:
        type = cursor.type()
        if cursor.accept(",") and cursor.peek() != "align":
            raise Untranslatable("an array whose length is not a constant")
        offset = align_up(self.function.private_bytes, cursor.alignment())
        if type.holds_registers:
            self.register_offsets += [offset + at for at, leaf in type.leaves if leaf.scalar == REGISTER]
        self.function.private_bytes = offset + align_up(type.size, _PRIVATE_ALIGNMENT)
        base = self.builder.value("input.private_start", POINTER)
        if VARIABLE in cursor.tokens:
            variable = self.debug.node(cursor.tokens[cursor.tokens.index(VARIABLE) + 1])
            self.extents.declare_local(base, offset, type.size, variable)
        return [self.builder.with_number("add", base, offset)]

    def _load(self, cursor: Cursor) -> Values:
        volatile, type = bool(cursor.words()), cursor.type()
        return self.memory.load(self._next(cursor)[0], type, cursor.alignment(), volatile)

    def _peek(self, name: str, cursor: Cursor) -> Values:
        self.peeks.add(name)
        cursor.take(), cursor.type()
        return self._next(cursor)

    def _line(self, number: Typed, *scalars: Typed) -> Values:
        kinds = "".join(IN_MEMORY if str(each.value) in self.peeks else IN_HAND for each in scalars)
        if self.builder.location:
            self.builder.effect(LINE, *self._evaluate(number), Text(kinds), *(self._variable(x)[0] for x in scalars))
        return []

    def _store(self, cursor: Cursor) -> Values:
        volatile, value = bool(cursor.words()), cursor.typed()
        self.memory.store(self._next(cursor)[0], value.type, self._evaluate(value), cursor.alignment(), volatile)
        return []

    def _getelementptr(self, cursor: Cursor) -> Values:
        builder = self.builder
        type = Type("array", members=(cursor.type(),))
        cursor.accept(",")
        base = cursor.typed()
        (start,) = (address,) = self._evaluate(base)
        while cursor.accept(",") and not cursor.peek().startswith("!"):
            index = cursor.typed()
            if type.is_sequence:
                (position,), array, array_bytes, type = self._evaluate(index), address, type.size, type.member(0)
                if index.type.bits < 64:
                    position = lower_values.cast(builder, "sext", index.type, integer(64), position)
                address = builder.value("add", POINTER, address, builder.with_number("mul", position, type.size))
                if array_bytes:
                    self.extents.subscript(address, array, array_bytes)
            else:
                field = self._constant(index)
                address, type = builder.with_number("add", address, type.offset(field)), type.member(field)
        if isinstance(start, Const) and isinstance(base.value, str) and base.value in self.module.globals:
            expression = self.debug.node(debug_reference(self.module.globals[base.value]))
            self.extents.index_static(address, start.bits, self.debug.node(expression.get("var")))
        return [address]

    def _call(self, cursor: Cursor) -> Values:
        result = cursor.type()
        if cursor.peek() == "(":
            cursor.bracketed()
        if result.kind == "void" and cursor.accept("asm", "sideeffect", '""'):
            return []  # a barrier to the compiler, and ours keeps every access in order
        callee = cursor.operand(result).value
        if not isinstance(callee, str) or not callee.startswith("@"):
            raise Untranslatable("a call through a function pointer, or of a virtual function,")
        if callee in self.module.functions and ENTRY not in callee:
            self.builder.effect(RECURSION, Text(readable(callee)))
            return _zeros(result)
        if _STANDARD_THROW.match(callee):
            self.builder.effect("debug.fail", Text(f"the C++ library throws an exception here ({readable(callee)})"))
            return []
        if callee.startswith("@llvm.stacksave"):
            return _zeros(result)  # the array that it makes room for is refused
        cursor.accept("(")
        operands = [cursor.typed() for _ in cursor.until(")")]
        if callee == f"@{MARK}":
            return self._line(*operands)
        evaluate = self._variable if callee.startswith(f"@{UNSET}") else self._evaluate
        return self.calls.lower(callee, result, [Argument(o.type, evaluate(o), o.alignment) for o in operands])

    def _phi(self, cursor: Cursor) -> Values:
        type, incoming = cursor.type(), {}
        while cursor.accept("[") or cursor.accept(",", "["):
            value, _, label, _ = cursor.operand(type), cursor.take(), cursor.take(), cursor.take()
            incoming[label] = value
        variables = [self.function.new_var(leaf.scalar) for _, leaf in type.leaves]
        self.builder.block.phis.update((var, {}) for var in variables)
        self.phis.append((self.builder.label, variables, incoming))
        return list(variables)

    def _target(self, cursor: Cursor) -> int:
        cursor.accept(",")
        cursor.accept("label")
        return self.labels[cursor.take()]

    def _br(self, cursor: Cursor) -> Values:
        if cursor.peek() == "label":
            self.builder.end(self._target(cursor))
        else:
            (condition,) = self._next(cursor)
            self.builder.end(self._target(cursor), self._target(cursor), condition=condition)
        return []

    def _switch(self, cursor: Cursor) -> Values:
        builder = self.builder
        (value, *more), default = self._next(cursor), self._target(cursor)
        if more:
            raise Untranslatable("a switch on a 128-bit integer")
        cursor.accept("[")
        for _ in cursor.until("]"):
            matches, otherwise = builder.value("eq", "bool", value, *self._next(cursor)), builder.new_block()
            builder.end(self._target(cursor), otherwise, condition=matches)
            builder.enter(otherwise)
        builder.end(default)
        return []

    def _unreachable(self, cursor: Cursor) -> Values:
        if not any(instr.op == "debug.fail" for instr in self.builder.block.body):
            self.builder.effect("debug.fail", Text("control ran off the end of a function that must return a value"))
        self.builder.end(RETURN)
        return []


def _pairs(type: Type, a: Values, b: Values) -> list[tuple[Type, Operand, Operand]]:
    return [(leaf, x, y) for (_, leaf), x, y in zip(type.leaves, a, b, strict=True)]


def _zeros(type: Type) -> Values:
    return [Const(leaf.scalar, 0) for _, leaf in type.leaves]


def _definitions_first(bodies: Mapping[str, list[str]]) -> list[str]:
    """The reachable blocks, each after a predecessor and so after all that dominate it."""
    return list(reachable([next(iter(bodies))], lambda label: _TARGET.findall(bodies[label][-1])))
