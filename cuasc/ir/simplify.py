"""Clean-up passes. None moves or merges a memory access, and none changes which lanes of a warp are together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter

from cuasc.ir.fold import fold
from cuasc.ir.nodes import REGISTER, REQUIRE, RETURN, Block, Const, Function, Instr, Operand, Var
from cuasc.ir.reach import reachable

MAX_SPECULATED = 6  # instructions that are cheaper to run for all lanes than to branch around
_TRUE = Const("bool", 1)


def simplify(function: Function, merges: bool = True) -> None:
    """Without `merges`, no instruction moves to another block."""
    joins = (_flatten_choices, _merge_blocks) if merges else ()
    passes = (_propagate, _drop_unreachable, drop_unused, _skip_empty_blocks, *joins)
    while any([step(function) for step in passes]):  # noqa: C419 - every pass runs in every round
        pass


def _resolve(replacements: dict[Operand, Operand], operand: Operand) -> Operand:
    while operand in replacements:
        operand = replacements[operand]
    return operand


def substitute(function: Function, replacements: dict[Operand, Operand]) -> None:
    resolve = partial(_resolve, replacements)
    for block in function.blocks.values():
        for var, incoming in block.phis.items():
            block.phis[var] = {source: resolve(value) for source, value in incoming.items()}
        for instr in block.body:
            instr.args = tuple(map(resolve, instr.args))
        if block.condition is not None:
            block.condition = resolve(block.condition)


def _propagate(function: Function) -> bool:
    """Fold constants, trivial phis and branches, and share what one block computes twice."""
    definitions = function.definitions()
    replacements: dict[Operand, Operand] = {}
    resolve = partial(_resolve, replacements)
    changed = False
    for block in function.blocks.values():
        for var, incoming in list(block.phis.items()):
            values = {resolve(value) for value in incoming.values()} - {var}
            if len(values) == 1:
                replacements[var] = values.pop()
                del block.phis[var]
        known: dict[object, Var] = {}
        required: set[Operand] = {_TRUE}
        kept = []
        for instr in block.body:
            instr.args = tuple(map(resolve, instr.args))
            if instr.op == REQUIRE:
                if instr.args[0] in required:
                    continue
                if isinstance(instr.args[0], Var):
                    required.add(instr.args[0])
            if instr.result and instr.is_pure:
                same = fold(instr, definitions) or known.setdefault(
                    (instr.op, instr.result.type, instr.args), instr.result
                )
                if same != instr.result:
                    replacements[instr.result] = same
                    continue
            kept.append(instr)
        block.body = kept
        if block.condition is not None:
            condition = resolve(block.condition)
            if isinstance(condition, Const) or block.targets[0] == block.targets[1]:
                taken = 0 if isinstance(condition, Const) and condition.bits else 1
                block.targets, block.condition, changed = (block.targets[taken],), None, True
    if replacements:
        substitute(function, replacements)
    return changed or bool(replacements)


def _drop_unreachable(function: Function) -> bool:
    blocks = function.blocks
    reached = reachable([next(iter(blocks))], lambda label: () if label == RETURN else blocks[label].targets)
    function.blocks = {label: block for label, block in blocks.items() if label in reached}
    changed = len(function.blocks) != len(blocks)
    sources = function.predecessors()
    for label, block in function.blocks.items():
        for var, incoming in block.phis.items():
            changed |= len(incoming) != len(set(sources[label]))
            block.phis[var] = {source: incoming[source] for source in sources[label]}
    return changed


def drop_unused(function: Function, may_go: Callable[[Instr], bool] = attrgetter("is_pure")) -> bool:
    inputs: dict[Operand, list[Operand]] = {}
    frontier: list[Operand] = []
    for block in function.blocks.values():
        inputs.update((var, list(incoming.values())) for var, incoming in block.phis.items())
        for instr in block.body:
            if instr.result and may_go(instr):
                inputs[instr.result] = list(instr.args)
            else:
                frontier += instr.args
        if block.condition is not None:
            frontier.append(block.condition)
    while frontier:
        frontier += inputs.pop(frontier.pop(), ())
    for block in function.blocks.values():
        block.phis = {var: incoming for var, incoming in block.phis.items() if var not in inputs}
        block.body = [instr for instr in block.body if instr.result not in inputs]
    return bool(inputs)


def _positions(function: Function) -> dict[int, int]:
    return {label: position for position, label in enumerate((*function.blocks, RETURN))}


def _phis(function: Function, label: int) -> dict[Var, dict[int, Operand]]:
    return {} if label == RETURN else function.blocks[label].phis


def _skip_empty_blocks(function: Function) -> bool:
    """Only forward jumps are threaded: where a backward jump stands decides where a loop's lanes meet."""
    position, sources = _positions(function), function.predecessors()
    changed = False
    for label, block in function.blocks.items():
        target = block.targets[0]
        if block.body or block.phis or block.barrier or block.condition or position[target] <= position[label]:
            continue
        if any(position[source] >= position[label] for source in sources[label]):
            continue
        phis = _phis(function, target)
        for source in sources[label]:
            before = function.blocks[source]
            if label not in before.targets or (phis and (target in before.targets or before.barrier)):
                continue
            before.targets = tuple(target if old == label else old for old in before.targets)
            sources[target].append(source)
            for incoming in phis.values():
                incoming[source] = incoming[label]
            changed = True
    return _drop_unreachable(function) or changed


def _flatten_choices(function: Function) -> bool:
    """Turn a branch around a few pure instructions into selects."""
    position, sources = _positions(function), function.predecessors()
    changed = False

    def is_arm(label: int, source: int) -> bool:
        arm = function.blocks.get(label)
        return (
            arm is not None
            and sources[label] == [source]
            and not (arm.phis or arm.barrier or arm.condition)
            and position[source] < position[label] < position[arm.targets[0]]
            # A requirement comes with its comparison, and neither counts.
            and len(arm.body) - 2 * sum(instr.op == REQUIRE for instr in arm.body) <= MAX_SPECULATED
            and all(instr.is_idle for instr in arm.body)
        )

    for label, block in function.blocks.items():
        if block.condition is None or block.targets[0] == block.targets[1]:
            continue
        arms = [target if is_arm(target, label) else None for target in block.targets]
        joins = {
            target if arm is None else function.blocks[arm].targets[0]
            for arm, target in zip(arms, block.targets, strict=True)
        }
        join = joins.pop()
        if joins or any(var.type == REGISTER for var in _phis(function, join)):
            continue
        for arm, is_taken_if in zip(arms, (True, False), strict=True):
            if arm is not None:
                block.body += _speculated(function, function.blocks[arm].body, block.condition, is_taken_if)
                function.blocks[arm].body = []
        for var, incoming in _phis(function, join).items():
            choices = (incoming[label if arm is None else arm] for arm in arms)
            chosen = function.new_var(var.type)
            block.body.append(Instr("select", chosen, (block.condition, *choices), block.location))
            incoming[label] = chosen
        block.targets, block.condition, changed = (join,), None, True
        sources[join].append(label)
    return _drop_unreachable(function) or changed


def _speculated(function: Function, arm: list[Instr], condition: Operand, is_taken_if: bool) -> Iterator[Instr]:
    """A requirement binds only the lanes that would have taken the arm."""
    for instr in arm:
        if instr.op == REQUIRE:
            choices = (instr.args[0], _TRUE) if is_taken_if else (_TRUE, instr.args[0])
            yield Instr("select", holds := function.new_var("bool"), (condition, *choices), instr.location)
            instr.args = (holds, *instr.args[1:])
        yield instr


def _merge_blocks(function: Function) -> bool:
    sources = function.predecessors()
    merged: dict[int, Block] = {}
    last = RETURN
    for label, block in function.blocks.items():
        before = merged.get(last)
        if before is None or before.targets != (label,) or before.barrier or len(sources[label]) > 1 or block.phis:
            merged[label], last = block, label
            continue
        before.body += block.body
        before.targets, before.condition = block.targets, block.condition
        before.barrier, before.location = block.barrier, block.location or before.location
        for target in set(block.targets):
            for incoming in _phis(function, target).values():
                incoming[last] = incoming.pop(label)
    changed = len(merged) != len(function.blocks)
    function.blocks = merged
    return changed
