"""The schedule that both emitters follow, and the values that outlive a step.

Blocks keep their source order. A backward jump waits just after the last block that jumps to that header.
A warp runs the lanes that stand at its earliest block.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from cuasc.diagnostics import Location
from cuasc.ir.extents import require_extents
from cuasc.ir.inputs import INPUTS
from cuasc.ir.nodes import LINE, MEMORY_OPS, REGISTER, REQUIRE, RETURN, Block, Function, Instr, Operand, Var, is_input
from cuasc.ir.reach import reachable
from cuasc.ir.simplify import substitute
from cuasc.ir.table import Family, describe
from cuasc.ir.table.instruction import SCALAR_ONLY
from cuasc.ir.unset import drop_marks


class LoopKind(Enum):
    """A guess at whether running a loop again helps. It affects only speed."""

    WORKING = auto()  # it ends by itself
    POLLING = auto()  # it does work, and when it ends depends on other threads
    WAITING = auto()  # nothing changes until someone else runs


@dataclass
class Step:
    """A block with its phis turned into copies. Targets are positions in the plan, or `RETURN`."""

    body: list[Instr]
    copies: dict[Var, Operand]
    targets: tuple[int, ...]
    condition: Operand | None
    barrier: bool
    location: Location | None
    reads: list[Var] = field(default_factory=list)
    writes: dict[Var, Operand] = field(default_factory=dict)
    live_in: frozenset[Var] = frozenset()
    live_out: frozenset[Var] = frozenset()


@dataclass
class Loop:
    header: int
    latch: int  # the only step that jumps back, and it does nothing else
    kind: LoopKind = LoopKind.WORKING
    prints: bool = False  # then a round takes time for each lane, however wide the arrays are


@dataclass
class Plan:
    steps: list[Step]
    inputs: dict[str, Var]
    loops: dict[int, Loop]  # by latch
    control_values: frozenset[Var]  # all that may yet reach a branch or an address, also through memory

    def is_innermost(self, loop: Loop) -> bool:
        return not any(loop.header <= latch < loop.latch for latch in self.loops)

    def place(self, position: int) -> Location | None:
        """The line to name for lanes that stand at this step."""
        step = self.steps[position]
        polls = (instr.location for instr in step.body if not instr.is_idle)
        return next(polls, None) or step.location


def working_copy(function: Function, is_check: bool = False) -> tuple[Function, dict[str, Var]]:
    """A copy that an emitter may change, with one variable for each input in place of the instructions."""
    inputs: dict[str, Var] = {}
    same: dict[Operand, Operand] = {}
    blocks = {}
    for label, block in function.blocks.items():
        for instr in block.body:
            if is_input(instr.op) and instr.result:
                var = inputs.setdefault(INPUTS[instr.op], instr.result)
                if var != instr.result:
                    same[instr.result] = var
        body = [replace(instr) for instr in block.body if not is_input(instr.op)]
        blocks[label] = replace(block, body=body, phis=dict(block.phis))
    copy = replace(function, blocks=blocks)
    substitute(copy, same)
    if is_check:
        require_extents(copy)
    else:
        drop_marks(copy)
    return copy, inputs


def make_plan(function: Function, inputs: dict[str, Var]) -> Plan:
    """Changes `function`, which must be a working copy."""
    _add_latches(function)
    steps = _steps(function)
    if _split_clobbering_edges(function, steps):
        steps = _steps(function)
    sources = sources_of(steps)
    loops = {at: Loop(step.targets[0], at) for at, step in enumerate(steps) if RETURN != step.targets[0] <= at}
    for loop in loops.values():
        loop.kind = _loop_kind(loop, loops.values(), steps)
        span = steps[loop.header : loop.latch + 1]
        loop.prints = any(instr.op == "debug.printf" for step in span for instr in step.body)
    control_values = [step.condition for step in steps if step.condition]
    control_values += [arg for instr in function.instructions() for arg in _control_operands(instr)]
    stored = _stored_again(steps, list(loops.values()), sources, function.is_started_in_loop)
    return Plan(steps, inputs, loops, slice_of(control_values, sources) | stored)


def may_wait(function: Function) -> bool:
    """Whether it polls memory, or signals to other cores."""
    return any(describe(instr.op).family is Family.CROSS_CORE for instr in function.instructions()) or polls_memory(
        function
    )


def polls_memory(function: Function) -> bool:
    """Whether some loop may be waiting for memory that another core writes."""
    plan = make_plan(*working_copy(function))
    spans = (
        plan.steps[loop.header : loop.latch + 1] for loop in plan.loops.values() if loop.kind is not LoopKind.WORKING
    )
    return any(instr.op in ("load", "atomic") for span in spans for step in span for instr in step.body)


def _insert_on_edges(function: Function, sources: list[int], target: int, after: int) -> None:
    """Send the jumps from `sources` to `target` through a new block, which stands just after `after`."""
    label = max(function.blocks) + 1
    added = Block(targets=(target,), location=function.blocks[after].location)
    for var, incoming in function.blocks[target].phis.items():
        moved = {source: incoming.pop(source) for source in sources}
        if len(set(moved.values())) == 1:
            incoming[label] = moved[sources[0]]
        else:
            incoming[label] = merged = function.new_var(var.type)
            added.phis[merged] = moved
    for source in sources:
        block = function.blocks[source]
        block.targets = tuple(label if old == target else old for old in block.targets)
    entries = list(function.blocks.items())
    entries.insert(list(function.blocks).index(after) + 1, (label, added))
    function.blocks = dict(entries)


def add_preheaders(function: Function) -> None:
    """Lanes then meet before a loop's counters are set, and so keep one value of each. The schedule stays the same."""
    predecessors, labels = function.predecessors(), list(function.blocks)
    position = {label: at for at, label in enumerate(labels)}
    for at, header in enumerate(labels):
        entries = [source for source in dict.fromkeys(predecessors[header]) if position[source] < at]
        is_loop = any(position[source] >= at for source in predecessors[header])
        if is_loop and (len(entries) > 1 or any(function.blocks[source].condition for source in entries)):
            _insert_on_edges(function, entries, header, labels[at - 1])


def _add_latches(function: Function) -> None:
    # Outer loops first, so that where two latches follow one block, the inner one ends up in front.
    predecessors = function.predecessors()
    position = {label: at for at, label in enumerate(function.blocks)}
    for header in position:
        sources = [source for source in dict.fromkeys(predecessors[header]) if position[source] >= position[header]]
        if sources and (
            len(sources) > 1 or function.blocks[sources[0]].condition or function.blocks[sources[0]].barrier
        ):
            _insert_on_edges(function, sources, header, sources[-1])


def _split_clobbering_edges(function: Function, steps: list[Step]) -> bool:
    """Copies run before the branch, so they must not overwrite a value that its other side still needs."""
    blocks = dict(function.blocks)
    live_in = dict(zip(blocks, (step.live_in for step in steps), strict=True))
    edges = [
        (label, target)
        for label, block in blocks.items()
        if block.condition and RETURN not in block.targets
        for target, other in (block.targets, block.targets[::-1])
        if not live_in[other].isdisjoint(blocks[target].phis)
    ]
    for label, target in edges:
        _insert_on_edges(function, [label], target, label)
    return bool(edges)


def _steps(function: Function) -> list[Step]:
    position = {label: at for at, label in enumerate(function.blocks)} | {RETURN: RETURN}
    steps = []
    for label, block in function.blocks.items():
        successors = [function.blocks[target] for target in block.targets if target != RETURN]
        copies = {var: incoming[label] for after in successors for var, incoming in after.phis.items()}
        copies = {var: value for var, value in copies.items() if var != value}
        targets = tuple(position[target] for target in block.targets)
        step = Step(block.body, copies, targets, block.condition, block.barrier, block.location)
        defined = {instr.result for instr in block.body}
        used = dict.fromkeys((*block.operands(), *copies.values()))
        step.reads = [operand for operand in used if isinstance(operand, Var) and operand not in defined]
        step.writes = {instr.result: instr.result for instr in block.body if instr.result} | copies
        steps.append(step)
    changed = True
    while changed:
        changed = False
        for step in reversed(steps):
            step.live_out = frozenset().union(*(steps[target].live_in for target in step.targets if target != RETURN))
            live_in = step.live_out.difference(step.writes).union(step.reads)
            changed |= len(live_in) != len(step.live_in)
            step.live_in = live_in
    for step in steps:
        step.writes = {var: value for var, value in step.writes.items() if var in step.live_out}
    return steps


def sources_of(steps: Iterable[Step]) -> dict[Operand, list[Operand]]:
    sources: dict[Operand, list[Operand]] = {}
    for step in steps:
        sources.update((instr.result, list(instr.args)) for instr in step.body if instr.result)
        for var, value in step.copies.items():
            sources.setdefault(var, []).append(value)
    return sources


def slice_of(starts: list[Operand], sources: Mapping[Operand, list[Operand]]) -> frozenset[Var]:
    reached = reachable(starts, lambda operand: sources.get(operand, ()))
    return frozenset(var for var in reached if isinstance(var, Var) and var.type != REGISTER)


def deciding_values(steps: list[Step]) -> frozenset[Var]:
    """Those on which a branch of these steps depends."""
    return slice_of([step.condition for step in steps if step.condition], sources_of(steps))


def _control_operands(instr: Instr) -> tuple[Operand, ...]:
    if instr.is_pure or describe(instr.op).family in (Family.DEBUG, Family.LINE, Family.WARP):
        return ()
    return instr.args[: len(instr.args) - len(_stored_operands(instr))]


def _stored_operands(instr: Instr) -> tuple[Operand, ...]:
    if instr.op not in MEMORY_OPS or instr.op == "load":
        return ()
    return instr.args[-2:] if instr.args[0] == ("cas", "text") else instr.args[-1:]


def _stored_again(
    steps: list[Step], loops: list[Loop], sources: Mapping[Operand, list[Operand]], restarts: bool
) -> frozenset[Var]:
    """What feeds a store that can run again. Memory may look the same for many rounds while these make progress.

    A count of a waiting loop's rounds is left out if it is stored only after that loop, and is not fed from memory or
    from an earlier round of a loop around the store. Otherwise `while (!*flag) ++spins;` would never repeat its state.
    """
    stored: dict[tuple[int, ...], list[Operand]] = {}  # by the latches of the loops around the store
    for at, step in enumerate(steps):
        if values := [value for instr in step.body for value in _stored_operands(instr)]:
            stored.setdefault(tuple(loop.latch for loop in loops if loop.header <= at <= loop.latch), []).extend(values)
    users: dict[Operand, list[Operand]] = {}
    for var, operands in sources.items():
        for operand in operands:
            users.setdefault(operand, []).append(var)
    read: list[Operand] = [instr.result for step in steps for instr in step.body if instr.result and not instr.is_pure]
    waiting = [loop.latch for loop in loops if loop.kind is not LoopKind.WORKING]
    found: frozenset[Var] = frozenset()
    for around, values in stored.items():
        if around or restarts:
            counts = slice_of([var for latch in waiting if latch not in around for var in steps[latch].copies], users)
            if counts:
                counts -= slice_of([*read, *(var for latch in around for var in steps[latch].copies)], users)
            found |= slice_of(values, sources) - counts
    return found


def _sees_others(instr: Instr) -> bool:
    """Whether its result may change with what another pipe, thread or core does."""
    return instr.volatile or instr.op in ("atomic", "clock") or describe(instr.op).units == SCALAR_ONLY


def _loop_kind(loop: Loop, loops: Iterable[Loop], steps: list[Step]) -> LoopKind:
    span = range(loop.header, loop.latch + 1)
    body = [instr for at in span for instr in steps[at].body if instr.op not in (REQUIRE, LINE)]
    nested = {
        at for inner in loops if inner is not loop and inner.latch in span for at in range(inner.header, inner.latch)
    }
    conditions = [
        step.condition
        for at in span
        if (step := steps[at]).condition and (at not in nested or any(target not in span for target in step.targets))
    ]
    deciding = slice_of(conditions, sources_of(steps[at] for at in span))
    if deciding.isdisjoint(steps[loop.latch].copies) and all(instr.result for instr in body):
        return LoopKind.WAITING
    watches = filter(_sees_others, body)
    return LoopKind.POLLING if any(instr.result in deciding for instr in watches) else LoopKind.WORKING
