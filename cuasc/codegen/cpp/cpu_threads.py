"""Prints a SIMT function for a CPU, as the turn of one warp. See `runtime/cpu/warps.hpp`.

`m` is the mask of the lanes that run the step. A value with a stride is one number, and any other is an array, which
loops over all 32 lanes work out. What outlives a step is in the warp's frame, so that the warp can stop and go on.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cuasc.chip.descriptions import WARP_SIZE
from cuasc.codegen import prepare
from cuasc.codegen.cpp.cpu_function import FUEL, PROBE, CpuPrinter, Listing, Role, operand_positions
from cuasc.codegen.cpp.cpu_lane import LaneLoop, SplitAccess, exits_of, most_lanes
from cuasc.codegen.cpp.expressions import c_type
from cuasc.codegen.divergence import Divergence, Stride, input_stride
from cuasc.codegen.plan import Loop, LoopKind, Step, add_preheaders, make_plan, working_copy
from cuasc.ir.nodes import LINE, MEMORY_OPS, POINTER, REQUIRE, RETURN, Const, Function, Instr, Operand, Text, Var
from cuasc.numerics.maths import LIBRARY
from cuasc.numerics.types import INTEGERS, size_of

WARP_FUEL = FUEL // 8
# Warps take turns at each trip of a loop over the grid, since neighbouring warps there access neighbouring memory.
_OUTER_COST = WARP_FUEL // 2
_COSTLY = (*LIBRARY, "ldexp", "nextafter", "rem", "div")  # unless they vectorise, only the active lanes work these out
_UNIFORM_RESULTS = ("warp.ballot", "warp.reduce", "clock")


class ThreadShape(NamedTuple):
    """What is known of every start of a function."""

    one_dimensional: bool
    whole_warps: bool


class ThreadPrinter(CpuPrinter):
    def __init__(self, original: Function, listing: Listing, shape: ThreadShape) -> None:
        function, inputs = working_copy(original, listing.is_check)
        if shape.one_dimensional:
            prepare.name_lanes_and_warps(function, inputs, shape.whole_warps)
        prepare.split_addresses(function)
        add_preheaders(function)
        super().__init__(function, plan := make_plan(function, inputs), listing)
        given: dict[Var, Stride] = {param.var: 0 for param in function.params}
        given |= {var: input_stride(name, shape.one_dimensional) for name, var in plan.inputs.items()}
        self.divergence = Divergence(plan, given)
        # These are read where they are used.
        self._fixed = {
            p.var: f"from_word<{c_type(p.var.type)}>(arguments[{at}])" for at, p in enumerate(function.params)
        }
        self._fixed |= {var: f"v{var.number}" for var in plan.inputs.values()}
        self._inputs = [self._input(name, var, shape) for name, var in plan.inputs.items()]
        self._waiting = self.divergence.waiting
        self._stops = {loop.header for loop in plan.loops.values()}
        self._stops |= {self._earliest(at, step.targets) for at, step in enumerate(plan.steps) if step.barrier}
        self._joins = self._stops.union(*self._waiting)  # the steps that have a mask in the frame
        for step in plan.steps:
            if step.barrier or (step.condition and self._varies(step.condition)):
                self._joins.update(step.targets)
        self._lane_loops = {
            loop.header: (loop, lanes)
            for loop in plan.loops.values()
            if not self.is_observed and (lanes := most_lanes(plan, self.divergence, loop))
        }
        self._joins.update(*(exits_of(plan, loop) for loop, _ in self._lane_loops.values()))
        self._joins = {at for at in self._joins if 0 <= at < len(plan.steps)}
        self._lines: list[str] = []
        self._local: set[Operand] = set()  # defined in the step that is being printed
        self._pending: list[tuple[Var | None, str]] = []  # the body of a loop over the lanes
        self._wanted: set[Operand] = set()  # what the rest of the step reads
        self._temporaries = 0

    def _varies(self, operand: Operand) -> bool:
        return self.divergence.stride(operand) is None

    def _type(self, var: Var) -> str:
        return f"Lanes<{c_type(var.type)}>" if self._varies(var) else c_type(var.type)

    def _input(self, name: str, var: Var, shape: ThreadShape) -> str:
        if self._varies(var):
            return f"{self._type(var)} v{var.number}; EACH_LANE(v{var.number}.at[lane] = input::{name}(c, lane))"
        is_flat = shape.one_dimensional and name in ("thread_x", "thread_y", "thread_z")
        value = ("c.call.first_thread" if name == "thread_x" else "0") if is_flat else f"input::{name}(c)"
        return f"const {c_type(var.type)} v{var.number} = {value};"

    def name(self, var: Var) -> str:
        return self._fixed.get(var) or (f"v{var.number}" if var in self._local else f"f.v{var.number}")

    def definition(self, name: str) -> str:
        steps = self.plan.steps
        for position, step in enumerate(steps):
            self._step(position, step)
        stored = {var for step in steps for var in step.writes}
        standing = (at for stop in self._stops & self._joins for at in (stop, *self._waiting[stop]))
        control = stored & self.plan.control_values & frozenset().union(*(steps[at].live_in for at in standing))
        frame, frame_bytes = f"{name}_frame", f"sizeof({name}_frame)"
        return "\n".join(
            [
                f"struct alignas(64) {frame} {{",
                "Warp warp;",
                *(f"uint32_t at{at};" for at in sorted(self._joins)),
                *self._fields(control),
                "char others;",
                *self._fields(stored - control),
                "};",
                f"static WarpState {name}_warp(Core& c, Warp& warp) {{",
                f"{frame}& f = reinterpret_cast<{frame}&>(warp);",
                "Site* const sites = c.wave->sites; Hint* const hints = c.hints.begin();",
                "const Operand* const arguments = c.call.arguments;",
                f"int32_t fuel = {WARP_FUEL}; uint32_t m = warp.lanes; WarpState state = FINISHED;",
                f"Operand w[{self.most_operands}];",
                *self._inputs,
                "switch (warp.next) {",
                *(f"case {at + 1}: goto {self._label(at)};" for at in sorted(self._stops)),
                "default: goto run0; }",
                *self._lines,
                f"end: c.spent += {WARP_FUEL + WARP_SIZE} - fuel;",
                "return state;",
                "}",
                f"EXPORTED Status {name}(Core& c, Site& site, Operand* operands) {{",
                f"static constexpr ThreadFunction function = {{{name}_warp, {frame_bytes}, "
                f"__builtin_offsetof({frame}, others), {self.function.private_bytes}}};",
                "return run_threads(c, site, function, operands);",
                "}",
            ]
        )

    def _fields(self, variables: Iterable[Var]) -> list[str]:
        return [f"{self._type(var)} v{var.number};" for var in sorted(variables, key=lambda v: (self._varies(v), v))]

    def _earliest(self, position: int, targets: Iterable[int]) -> int:
        """The first step at which the warp may have lanes, once those of this one have gone to these targets."""
        return min({*targets, *self._waiting[position], len(self.plan.steps)} - {RETURN})

    def _label(self, position: int) -> str:
        return f"step{position}" if position < len(self.plan.steps) else "end"

    def _step(self, position: int, step: Step) -> None:
        self.position = position
        if position in self._joins:
            following = min((at for at in self._joins if at > position), default=len(self.plan.steps))
            self._lines.append(f"step{position}: if (!(m = f.at{position})) goto {self._label(following)};")
            self._lines.append(f"f.at{position} = 0;")
        self._lines.append(f"run{position}:")
        self._local = set()
        self._lines.append(self.observe_step("m", self._summed))
        if position in self._lane_loops:
            loop, lanes = self._lane_loops[position]
            stop = self._send("m", position) + self._stop("WORKING", position, self._place(loop))
            go_on = f"goto {self._label(self._earliest(position, exits_of(self.plan, loop)))};"
            self._lines += LaneLoop(self, loop).lines(lanes, min(self.trip_cost(loop), _OUTER_COST), stop, go_on)
        self._lines.append("{")
        self._local = {instr.result for instr in step.body if instr.result}
        at_end = {*step.writes.values(), step.condition}
        for at, instr in enumerate(step.body):
            if not self._is_cheap(instr):
                self._wanted = at_end.union(*(later.args for later in step.body[at:]))  # type: ignore[assignment]
            self._statement(instr)
        self._wanted = at_end  # type: ignore[assignment]
        condition = step.condition and self._condition(step.condition)
        values = {var: self._next_value(var, value, step) for var, value in step.writes.items()}
        self._flush()
        if condition:
            self._lines.append(f"const auto taken = {condition};")
        needed = frozenset().union(*(self.plan.steps[at].live_in for at in self._waiting[position]))
        for var, value in values.items():
            mask = ", m" if var in needed else ""
            self._lines.append(
                f"assign(f.v{var.number}, {value}{mask});" if self._varies(var) else f"f.v{var.number} = {value};"
            )
        self._lines += [self._exit(position, step), "}"]

    def _summed(self, var: Var) -> str:
        return f"sum_of_lanes(m, {self.name(var)})" if self._varies(var) else self.exact(var)

    def _observe(self, site: int, kind: str, signal: int = 0) -> str:
        return f"observe_warp(c, sites[{site}], {kind}, m, {signal}); " if self.is_observed else ""

    def _observe_access(self, instr: Instr) -> None:
        access = SplitAccess.of(instr)
        core_and_site = self.access(instr, access.base, access.type).rpartition(",")[0]
        operands = [self._addresses(access), *(f"&{self._array(value)}" for value in access.values[:1])]
        self._flush()
        self._lines.append(f"observe_lanes<{size_of(access.type)}>({core_and_site}, m, {', '.join(operands)});")

    def _condition(self, condition: Operand) -> str:
        return f"m & ballot({self._array(condition)})" if self._varies(condition) else self.operand(condition)

    def _next_value(self, var: Var, value: Operand, step: Step) -> str:
        is_overwritten = value in step.writes and value not in self._local
        if self._varies(var):
            return self._array(value, var, fresh=is_overwritten)
        if not is_overwritten:
            return self.exact(value, var)
        self._lines.append(f"const auto next{var.number} = {self.exact(value, var)};")
        return f"next{var.number}"

    def _exit(self, position: int, step: Step) -> str:
        if step.barrier:
            site, earliest = self.site(Role.PLACE, step.location), self._earliest(position, step.targets)
            return (
                self._observe(site, "ON_ARRIVAL")
                + self._send("m", step.targets[0])
                + self._stop("AT_BARRIER", earliest, site)
            )
        if loop := self.plan.loops.get(position):
            return self._back_edge(loop)
        if step.condition and self._varies(step.condition):
            sent = self._send("taken", step.targets[0]) + self._send("m & ~taken", step.targets[1])
            return f"{sent}goto {self._label(self._earliest(position, step.targets))};"
        jumps = [self._jump(position, target) for target in step.targets]
        return f"if (taken) {{ {jumps[0]} }} else {{ {jumps[1]} }}" if step.condition else jumps[0]

    def _send(self, mask: str, target: int) -> str:
        return "" if target == RETURN else f"f.at{target} |= {mask}; "

    def _jump(self, position: int, target: int) -> str:
        if target != RETURN and all(target < other for other in self._waiting[position]):
            return f"goto run{target};"
        return f"{self._send('m', target)}goto {self._label(self._earliest(position, [target]))};"

    def _stop(self, state: str, position: int, site: int) -> str:
        return f"state = {state}; warp.next = {position + 1}; warp.site = {site}; warp.lanes = m; goto end;"

    def _place(self, loop: Loop) -> int:
        return self.site(Role.PLACE, self.plan.place(loop.header))

    def _back_edge(self, loop: Loop) -> str:
        site, sent = self._place(loop), self._send("m", loop.header)
        if loop.kind is LoopKind.WAITING:
            return sent + self._stop("WAITING", loop.header, site)
        cost = min(self.trip_cost(loop) * 4, _OUTER_COST)
        is_outermost = not any(o.header <= loop.header and loop.latch < o.latch for o in self.plan.loops.values())
        body = (instr for step in self.plan.steps[loop.header : loop.latch + 1] for instr in step.body)
        if is_outermost and any(instr.op == "store" for instr in body):
            cost = _OUTER_COST
        return f"if ((fuel -= {cost}) >= 0) goto run{loop.header}; {sent}{self._stop('WORKING', loop.header, site)}"

    def _in_lane(self, operand: Operand) -> str:
        """The operand's value in the lane called `lane`."""
        stride = self.divergence.stride(operand)
        if stride is None:
            assert isinstance(operand, Var)
            is_pending = any(var == operand for var, _ in self._pending)
            return f"x{operand.number}" if is_pending else f"{c_type(operand.type)}({self.name(operand)}.at[lane])"
        return f"ramp({self.operand(operand)}, {stride}u, lane)" if stride else self.operand(operand)

    def _array(self, operand: Operand, user: Operand | None = None, fresh: bool = False) -> str:
        """The name of an array that holds the operand after the next `_flush`."""
        if (stride := self.divergence.stride(operand)) is not None:
            self._temporaries += 1
            name, type = f"t{self._temporaries}", c_type(operand.type)
            self._lines.append(f"Lanes<{type}> {name}; spread({name}, {self.exact(operand, user)}, {stride}u);")
            return name
        in_lane = self._in_lane(operand)
        exact = self.arithmetic.exact(operand, in_lane, user)
        if exact == in_lane and not fresh:
            return self.operand(operand)
        return self._temporary(operand.type, exact)

    def _temporary(self, type: str, in_lane: str) -> str:
        self._temporaries += 1
        self._lines.append(f"Lanes<{c_type(type)}> t{self._temporaries};")
        self._pending.append((None, f"t{self._temporaries}.at[lane] = {in_lane};"))
        return f"t{self._temporaries}"

    def _flush(self) -> None:
        kept = [var for var, _ in self._pending if var and var in self._wanted]
        if self._pending:
            self._lines += [f"{self._type(var)} {self.name(var)};" for var in kept]
            stores = (f"{self.name(var)}.at[lane] = x{var.number};" for var in kept)
            self._lines += ["EACH_LANE(", *(line for _, line in self._pending), *stores, ")"]
        self._pending = []

    def _is_cheap(self, instr: Instr) -> bool:
        if not instr.is_pure or instr.result is None:
            return False
        if instr.op not in _COSTLY or not self._varies(instr.result):
            return True
        is_integer = instr.result.type in INTEGERS
        return instr.op in ("div", "rem") and (isinstance(instr.args[1], Const) if is_integer else instr.op == "div")

    def _statement(self, instr: Instr) -> None:
        result = instr.result
        if result and self._is_cheap(instr):
            if self._varies(result):
                value = self.arithmetic.expression(instr, [self._in_lane(arg) for arg in instr.args])
                self._pending.append((result, f"const {c_type(result.type)} x{result.number} = {value};"))
            else:
                value = self.arithmetic.expression(instr, [self.operand(arg) for arg in instr.args])
                self._lines.append(f"const {c_type(result.type)} {self.name(result)} = {value};")
            return
        if self.is_observed and instr.op in MEMORY_OPS:
            self._observe_access(instr)
        # One number for the warp becomes an array if waiting lanes still need the one before.
        spreads = result is not None and self._varies(result) and instr.op in _UNIFORM_RESULTS
        name = "" if result is None else f"u{result.number}" if spreads else self.name(result)
        line = (ThreadPrinter._costly if instr.is_pure else _EFFECTS.get(instr.op, ThreadPrinter._other))(
            self, instr, name
        )
        self._flush()
        if result:
            self._lines.append(f"{c_type(result.type) if spreads else self._type(result)} {name};")
        self._lines.append(line)
        if result and spreads:
            self._pending.append((result, f"const {c_type(result.type)} x{result.number} = {name};"))

    def _costly(self, instr: Instr, result: str) -> str:
        return f'map_lanes<"{instr.op}">(m, {result}, {", ".join(map(self._array, instr.args))});'

    def _addresses(self, access: SplitAccess) -> str:
        """Of all lanes, in the form that is quickest to check."""
        base, index, scale, stride = access.base, access.index, access.scale, self.divergence.stride
        if not scale and stride(base) and stride(base) == size_of(access.type):
            return f"Consecutive<uint32_t, {stride(base)}>{{{self.operand(base)}, 0}}"
        if scale and stride(base) == 0:
            form, value = (
                ("Consecutive", self.operand(index)) if stride(index) == 1 else ("Indexed", self._array(index))
            )
            return f"{form}<{c_type(index.type)}, {scale}u>{{{self.operand(base)}, {value}}}"
        return f"AnyAddresses{{{self._temporary(POINTER, access.address(self._in_lane))}}}"

    def _load(self, instr: Instr, result: str) -> str:
        assert instr.result
        access = SplitAccess.of(instr)
        where = self.access(instr, access.base, access.type)
        if self._varies(instr.result):
            return f"gather({where}, m, {self._addresses(access)}, {result});"
        return f"{result} = {access.call(where, self._in_lane, self.arithmetic, 'first_lane(m)')};"

    def _store(self, instr: Instr, result: str) -> str:
        access = SplitAccess.of(instr)
        where = self.access(instr, access.base, access.type)
        if (self.divergence.stride(access.base), self.divergence.stride(access.index)) != (0, 0):
            return f"scatter({where}, m, {self._addresses(access)}, {self._array(access.values[0])});"
        self._flush()
        return f"{{ const uint32_t lane = last_lane(m); {access.call(where, self._in_lane, self.arithmetic)}; }}"

    def _atomic(self, instr: Instr, result: str) -> str:
        self._flush()
        access = SplitAccess.of(instr)
        call = access.call(self.access(instr, access.base, access.type), self._in_lane, self.arithmetic)
        if not result:
            return f"EACH_ACTIVE_LANE(m) {call};"
        return f"update_lanes(m, {result}, [&](uint32_t lane) {{ return {call}; }});"

    def _ballot(self, instr: Instr, result: str) -> str:
        (vote,) = instr.args
        return (
            f"{result} = {self._condition(vote)};"
            if self._varies(vote)
            else f"{result} = {self.operand(vote)} ? m : 0;"
        )

    def _shuffle(self, instr: Instr, result: str) -> str:
        value, source = instr.args
        if instr.result and self._varies(instr.result):
            return f"shuffle(m, {self._array(value, instr.result)}, {self._array(source)}, {result});"
        self._flush()
        own = self.arithmetic.exact(value, self._in_lane(value), instr.result)
        take = f"{result} = m >> lane & 1 ? {own} : decltype({result}){{}};"
        return f"{{ const uint32_t lane = {self.operand(source)} % WARP_SIZE; {take} }}"

    def _reduce(self, instr: Instr, result: str) -> str:
        operation, value = instr.args
        assert isinstance(operation, Text)
        return f'{result} = reduce_lanes<"{operation.text}">(m, {self._array(value)});'

    def _fence(self, instr: Instr, result: str) -> str:
        site = self.site(Role.ACCESS, instr.location, instr) if self.is_observed else 0
        return f"{self._observe(site, 'ON_FENCE', int(instr.op == 'fence'))}fence(c);"

    def _clock(self, instr: Instr, result: str) -> str:
        return self.call(instr, result)

    def _probe(self, instr: Instr, result: str) -> str:
        self._flush()
        if instr.result and self._varies(instr.result):
            call = self.probe(instr, "lane", self._in_lane)
            return f"update_lanes(m, {result}, [&](uint32_t lane) {{ return {call}; }});"
        return f"{result} = {self.probe(instr, 'first_lane(m)', self.operand)};"

    def _hand_over(self, values: Sequence[Operand]) -> str:
        """Puts each in `w`, for all lanes."""
        self._flush()
        self.most_operands = max(self.most_operands, len(values) * WARP_SIZE)
        words = (f"to_word({self.arithmetic.exact(value, self._in_lane(value))})" for value in values)
        stores = "".join(f"w[{at * WARP_SIZE} + lane] = {word}; " for at, word in enumerate(words))
        return f"EACH_ACTIVE_LANE(m) {{ {stores}}}"

    def _line(self, instr: Instr, result: str) -> str:
        return self._hand_over(instr.args[1:]) + self.observe_line(instr, "m")

    def _other(self, instr: Instr, result: str) -> str:
        """The host runs it."""
        stores = self._hand_over([instr.args[position] for position in operand_positions(instr.args)])
        site = f"sites[{self.site(Role.INSTRUCTION, instr.location, instr)}]"
        ask = f"{stores} ask_host(c, RUN_INSTRUCTION, {site}, w, m);"
        if instr.op != REQUIRE:
            return ask
        holds = instr.args[0]
        fails = f"m & ~ballot({self.operand(holds)})" if self._varies(holds) else f"!{self.operand(holds)}"
        return f"if (UNLIKELY({fails}) && !{site}.warned) {{ {ask} }}"


_EFFECTS = {
    "load": ThreadPrinter._load,
    "store": ThreadPrinter._store,
    "atomic": ThreadPrinter._atomic,
    "warp.ballot": ThreadPrinter._ballot,
    "warp.shuffle": ThreadPrinter._shuffle,
    "warp.reduce": ThreadPrinter._reduce,
    "fence": ThreadPrinter._fence,
    "fence.block": ThreadPrinter._fence,
    "clock": ThreadPrinter._clock,
    PROBE: ThreadPrinter._probe,
    LINE: ThreadPrinter._line,
}
