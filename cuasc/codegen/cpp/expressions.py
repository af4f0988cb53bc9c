"""Types, constants and element-wise operations as C++, on `runtime/numerics/evaluate.hpp`."""

from __future__ import annotations

from collections.abc import Sequence

from cuasc.codegen.plan import Plan
from cuasc.ir.nodes import REGISTER, Const, Instr, Operand
from cuasc.numerics.elementwise import CASTS, OPERATIONS
from cuasc.numerics.types import DTYPES

_WIDE_FLOATS = ("float32", "float64")
_PASSED_ON = {"select": slice(1, 3), "warp.shuffle": slice(1)}  # the operands of which the result is one


def c_type(type: str) -> str:
    return {"bool": "bool", REGISTER: "Register"}.get(type, f"{type}_t")


def c_code(code: str) -> str:
    """A diagnostic's code, as a member of the runtime's `Code`."""
    return code.upper().replace("-", "_")


def literal(constant: Const) -> str:
    return f"from_word<{c_type(constant.type)}>({constant.bits:#x}ull)"


def operations_header() -> str:
    """The types by name, and a row of the element-wise table for each number of operands."""
    lines = [
        f'template <> struct TypeNamed<"{name}"> {{ using type = {c_type(name)}; }};\n'
        f'template <> constexpr bool is_number_type<"{name}"> = true;'
        for name in DTYPES
    ]
    for name, operation in OPERATIONS.items():
        lines.append(
            f'template <> struct Operation<"{name}"> {{\n'
            f"    static constexpr bool is_raw = {str(operation.raw).lower()};\n"
            f"    template <class R, class T, class B = T, class C = T>\n"
            f"    INLINE static R of(T a, B b = {{}}, C c = {{}}) {{ return R({operation.cpp}); }}\n"
            "};"
        )
    return "\n".join(lines)


class Arithmetic:
    """Prints element-wise instructions. A NaN is made canonical only where its bits can be seen."""

    def __init__(self, plan: Plan) -> None:
        choices: dict[Operand, list[Operand]] = {}
        self.loose: set[Operand] = set()  # these may hold any NaN in place of the canonical one
        for step in plan.steps:
            for var, value in step.copies.items():
                choices.setdefault(var, []).append(value)
            for instr in step.body:
                if instr.result and instr.op in _PASSED_ON:
                    choices[instr.result] = list(instr.args[_PASSED_ON[instr.op]])
                elif instr.result and instr.op in OPERATIONS and not OPERATIONS[instr.op].raw:
                    self.loose.add(instr.result)
        self.loose = {var for var in (*self.loose, *choices) if var.type in _WIDE_FLOATS}
        while strict := {var for var in self.loose if not all(map(self._may_be_loose, choices.get(var, ())))}:
            self.loose -= strict

    def _may_be_loose(self, operand: Operand) -> bool:
        return operand in self.loose or (isinstance(operand, Const) and operand.value == operand.value)

    def exact(self, operand: Operand, text: str, user: Operand | None = None) -> str:
        """The operand's text as `user` needs it, or as memory does."""
        return f"canonicalise_nan({text})" if operand in self.loose and user not in self.loose else text

    def expression(self, instr: Instr, operands: Sequence[str]) -> str:
        assert instr.result
        op, type = instr.op, c_type(instr.result.type)
        if op == "bitcast" or (op not in CASTS and OPERATIONS[op].raw):
            operands = [self.exact(arg, text, instr.result) for arg, text in zip(instr.args, operands, strict=True)]
        if op in CASTS:
            return f"{op}<{type}>({operands[0]})"
        return f'evaluate_loosely<"{op}", {type}>({", ".join(operands)})'
