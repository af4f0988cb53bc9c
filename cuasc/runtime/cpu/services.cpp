// What printed code calls when it cannot simply go on. All of it runs on the core's own stack.
#include "cpu/events.cpp"
#include "cpu/ordering.cpp"
#include "cpu/shuffle.hpp"
#include "machine/machine.cpp"
#include "machine/watch.cpp"
#include "machine/hazards.cpp"
#include "cpu/retired.cpp"

namespace cuasc {

constexpr uint64_t LARGE_ALLOCATION = 1 << 23;  // the host is asked whether all cores can have this much

void ask_host(Core& given, RequestKind kind, Site& site, Operand* operands, uint64_t detail) {
    CpuCore& core = cpu(given);
    if (kind == RUN_INSTRUCTION) observe(core, &site, ON_DECLINE, site.how & PIPE_BITS);
    if (kind == REPORT_FAULT && detail >= HAZARD && core.wave->is_checked) {
        return core.observer(
            core,
            {.kind = ON_FINDING, .site = site.number, .count = *operands, .signal = detail, .data = operands + 1});
    }
    core.request = kind, core.request_site = site.number, core.request_operands = operands;
    core.request_detail = detail, core.state = ASKING;
    core.request_private = (core.call.is_running ? core.vector_private : core.scalar_private).begin();
    core.request_thread = core.call.first_thread;
    memcpy(core.request_shape, core.call.threads, sizeof core.request_shape);
    ++core.moves;
    end_turn(core);
    if (kind == RUN_INSTRUCTION && site.pipe != PIPE_S) end_work(core);
}

void grow(Core& core, Storage& storage, uint64_t bytes) {
    const uint64_t capacity = align_up(maximum(bytes, 2 * storage.capacity), 256);
    Site& no_site = scheduler_of(core).no_site;
    if (capacity > LARGE_ALLOCATION) ask_host(core, RESERVE_MEMORY, no_site, nullptr, capacity);
    uint8_t* data;
    while (!(data = static_cast<uint8_t*>(aligned_alloc(64, capacity)))) {
        ask_host(core, RESERVE_MEMORY, no_site, nullptr, TOO_LARGE);
    }
    if (storage.data) memcpy(data, storage.data, storage.capacity);
    free(storage.data);
    storage = {data, capacity};
}

bool reach(Core& core, Space space, uint64_t end) {
    const uint64_t capacity = core.wave->memory.capacities[space], ready = core.ready[space];
    if (end > capacity) return false;
    if (end > ready) {
        core.ready[space] = minimum(capacity, align_up(end, POISON_STEP));
        fill_with_poison(*core.wave, core.memories[space] + ready, core.ready[space] - ready);
    }
    return true;
}

Status run_task(Core& core, Task& task) { return task.run(core, *task.site, operands_of(task)); }

bool task_touches(Task& task, uint64_t address, uint64_t size) {
    return task.site->touches && task.site->touches(operands_of(task), address, size);
}

// The host has committed all writes before it runs an instruction.
void complete_writes(Core& core) {
    if (core.state == READY) become_direct(cpu(core));
}

// An empty one has a byte, so that it too gets dropped.
INLINE Stretch stretch_of(const Hint& hint) {
    return {hint.start,
            hint.start + (hint.count << hint.log_size | hint.deferred_bytes) + !(hint.count | hint.deferred_bytes)};
}

void note_grant(CpuCore& core, const Hint& hint) {
    const Stretch bytes = stretch_of(hint);
    for (uint32_t loads_too = !(hint.how & IS_WRITE); loads_too < 2; ++loads_too) {
        Stretch& all = core.granted[bytes.start >= PRIVATE_START][loads_too];
        all = {all.end ? minimum(all.start, bytes.start) : bytes.start, maximum(all.end, bytes.end)};
    }
}

NOINLINE void drop_judged_hints(CpuCore& core, Stretch bytes, uint32_t pipe, bool loads_too) {
    memset(core.granted, 0, sizeof core.granted);
    uint32_t* kept = core.judged_hints.begin();
    for (const uint32_t number : core.judged_hints) {
        Hint& hint = core.hints[number];
        const bool conflicts = (hint.how & PIPE_BITS) != pipe && (loads_too || hint.how & IS_WRITE);
        if (conflicts && meet(bytes, stretch_of(hint))) hint = {};
        else note_grant(core, hint), *kept++ = number;
    }
    core.judged_hints.size = kept - core.judged_hints.begin();
}

void withdraw(Core& core, Stretch bytes, uint32_t pipe, bool loads_too) {
    const Stretch all = cpu(core).granted[bytes.start >= PRIVATE_START][loads_too];
    if (UNLIKELY(meet(bytes, all))) drop_judged_hints(cpu(core), bytes, pipe, loads_too);
}

// A function's accesses to UB are marked instead.
INLINE bool is_judged(const Core& core, const Site& site, bool in_gm) {
    if (!(site.how & IN_FUNCTION)) return true;
    return in_gm && !(site.how & TALKS) && core.wave->has_rivals_of_functions;
}

// Narrows a hint to what `judge_element` has granted.
void confine(Core& core, const Site& site, Hint& hint, Stretch granted) {
    const Stretch had = {hint.start, hint.start + (hint.count << hint.log_size | hint.deferred_bytes)};
    const uint64_t start = align_up(maximum(had.start, granted.start), 1 << hint.log_size);
    const uint64_t count = (maximum(minimum(had.end, granted.end), start) - start) >> hint.log_size;
    if (hint.deferred_bytes) hint.deferred_bytes = count << hint.log_size;
    else hint.count = count;
    if (!hint.is_judged) core.judged_hints.append(core, &hint - core.hints.begin());
    hint.start = start, hint.how = site.how, hint.is_judged = true;
    note_grant(cpu(core), hint);
}

uint8_t* locate(Core& core, Site& site, Hint& hint, uint64_t address, uint32_t size, Access access, uint32_t lane) {
    const uint32_t log_size = __builtin_ctz(size);
    const VectorCall& call = core.call;
    const bool is_aligned = address % size == 0;
    const bool needs_gm =
        access == UPDATE && size == 8 && address - UB_START < PRIVATE_START + PRIVATE_BYTES - UB_START;
    if (!is_aligned || needs_gm) {  // the host reports it
    } else if (access == STORE && holds(hint.start, hint.deferred_bytes, address, size)) {
        return defer_write(core, reinterpret_cast<uint8_t*>(address + hint.shift), size);
    } else if (const uint64_t offset = address - UB_START; offset < PRIVATE_START - UB_START) {
        if (reach(core, UB, offset + size)) {
            const Stretch granted = is_judged(core, site, false) ? judge_element(core, site, address, size) : Stretch{};
            aim(hint, UB_START, core.ready[UB], core.memories[UB], log_size);
            if (granted.end) confine(core, site, hint, granted);
            else if (!(site.how & BY_THREAD)) hint = {}, mark_blocks(core, site, access != LOAD, address, size, false);
            return core.memories[UB] + offset;
        }
    } else if (const uint64_t offset = address - PRIVATE_START; offset < PRIVATE_BYTES) {
        if (call.is_running && offset + size <= call.private_bytes) {
            return &core.vector_private[uint64_t(call.first_thread + lane) * call.private_bytes + offset];
        }
        if (!call.is_running && offset + size <= core.scalar_private.size) {
            aim(hint, PRIVATE_START, core.scalar_private.size, core.scalar_private.begin(), log_size);
            return &core.scalar_private[offset];
        }
    } else if (find_global(core, hint, address, size, access != LOAD, log_size)) {
        if (is_judged(core, site, true)) {
            const Stretch granted = judge_element(core, site, address, size);
            // A report may have ended the turn.
            if (!hint.shift && !hint.start) find_global(core, hint, address, size, access != LOAD, log_size);
            confine(core, site, hint, granted);
        }
        uint8_t* data = reinterpret_cast<uint8_t*>(address + hint.shift);
        if (access == UPDATE && !core.wave->is_free_running) in_order(core);
        return access == STORE && hint.count == 0 ? defer_write(core, data, size) : data;
    }
    const bool is_out_of_bounds = is_aligned && !needs_gm && local_space(address) == UB;
    if (!is_out_of_bounds || !Context{core, site}.is_tolerated(OUT_OF_BOUNDS)) {
        ask_host(core, REPORT_ACCESS, site, &address, 1u << lane);
    }
    core.nowhere = USUAL_POISON * 0x0001000100010001ull;  // in a replay too, which traces only unwritten bytes
    return reinterpret_cast<uint8_t*>(&core.nowhere);
}

uint8_t* locate_range(Core& core, Site& site, Hint& hint, uint64_t first, uint64_t last, uint32_t size,
                      bool is_filled) {
    if (first % size) return nullptr;
    if (is_filled && holds(hint.start, hint.deferred_bytes, first, last + size - first)) {
        return defer_write(core, reinterpret_cast<uint8_t*>(first + hint.shift), last + size - first);
    }
    const uint64_t furthest = maximum(first - UB_START, last - UB_START);
    if (furthest >= PRIVATE_START || site.how & IN_FUNCTION || !reach(core, UB, furthest + size)) return nullptr;
    // A store that needs a flag from S must be entered in the table, so the ordinary loop gets a trip to do that.
    if (!is_over_at_once(core, site.how, false) && !hint.is_judged)
        return confine(core, site, hint = {first}, {first, first}), nullptr;
    const uint64_t lowest = minimum(first, last);
    const Stretch granted = judge_element(core, site, lowest, UB_START + furthest + size - lowest, true);
    if (!granted.end) return nullptr;
    aim(hint, UB_START, core.ready[UB], core.memories[UB], __builtin_ctz(size));
    confine(core, site, hint, granted);
    return core.memories[UB] + (first - UB_START);
}

// The scalar unit can do nothing. `site` is null once it has ended.
void give_way(CpuCore& core, Site* site) {
    core.place = site;
    const bool moved = drain(core);
    if (moved) ++core.moves;
    core.spent += FUEL / 64;
    if (core.spent >= TURN_WORK || !(moved || core.call.warps)) end_turn(core);
    else mind_the_time(core);
}

void see_through(Core& core, Site& site, Operand* operands, Status status) {
    if (status == BLOCKED && site.pipe != PIPE_S) {
        return enqueue(core, site, pipe_index(site.pipe), site.run, operands, site.operand_count);
    }
    for (; status == BLOCKED; status = site.run(core, site, operands)) give_way(cpu(core), &site);
    if (status == DECLINED) ask_host(core, RUN_INSTRUCTION, site, operands);
    else ++core.moves;
}

void execute(Core& core, Site& site, Operand* operands) {
    if (site.pipe != PIPE_S && is_busy(core, pipe_index(site.pipe))) see_through(core, site, operands, BLOCKED);
    else execute_here<PIPE_S>(core, site, operands);
}

void execute_observed(Core& core, Site& site, Operand* operands) {
    const bool is_work = site.pipe != PIPE_S;
    const Status status = is_work && is_busy(core, pipe_index(site.pipe)) ? BLOCKED : site.run(core, site, operands);
    if (status != DONE) see_through(core, site, operands, status);
    if (is_work ? status != BLOCKED : site.is_watched) emit_call(core, site, operands);
}

void refuel(Core& given, Site& loop, uint64_t control, uint64_t cost) {
    CpuCore& core = cpu(given);
    core.spent += cost, ++core.refuels, core.place = &loop;
    if (core.call.is_running) {
        core.vector_control = control;
    } else {
        core.control = control, core.moves = 0;
        drain(core);
        while (core.busy && has_full_pipe(core, MOST_QUEUED_TASKS)) give_way(core, &loop);
    }
    if (core.spent >= TURN_WORK) end_turn(core);
    else mind_the_time(core);
}

void begin_call(Core& core, Site& site, const Operand* arguments, uint32_t private_bytes, uint32_t threads) {
    core.call = {.arguments = arguments, .private_bytes = private_bytes, .is_running = true};
    enter(core, core.vector_private, uint64_t(threads) * private_bytes);
    ++core.moves;
    begin_function(core, site);
    if (!(site.how & BY_THREAD)) observe(core, &site, ON_FUNCTION, PIPE_V);
}

Status end_call(Core& core, Site& site) {
    core.call = {};
    end_function(core, site);
    return DONE;
}

INLINE Warp& warp_of(const Core& core, uint32_t warp) {
    return *reinterpret_cast<Warp*>(&core.frames[uint64_t(warp) * core.call.function->frame_bytes]);
}

void start_threads(Core& core, Site& site, const ThreadFunction& function, const Operand* operands) {
    VectorCall& call = core.call;
    const uint32_t threads = operands[0] * operands[1] * operands[2], warps = align_up(threads, WARP_SIZE) / WARP_SIZE;
    begin_call(core, site, operands + 3, function.private_bytes, warps * WARP_SIZE);
    core.frames.resize(core, uint64_t(warps) * function.frame_bytes);
    call.function = &function, call.warps = warps;
    for (uint32_t axis = 0; axis < 3; ++axis) call.threads[axis] = operands[axis];
    for (uint32_t warp = 0; warp < warps; ++warp) {
        memset(&warp_of(core, warp), 0, function.control_bytes);
        warp_of(core, warp).lanes = ~0u >> (warp + 1 < warps ? 0 : -threads % WARP_SIZE);
    }
    observe(core, &site, ON_FUNCTION, PIPE_V);
}

Status run_threads(Core& core, Site& site, const ThreadFunction& function, const Operand* operands) {
    VectorCall& call = core.call;
    Scheduler& all = scheduler_of(core);
    if (!call.warps) start_threads(core, site, function, operands);
    call.arguments = operands + 3, call.is_running = true;
    while (true) {
        uint32_t states = 0;
        for (uint32_t index = 0; index < call.warps; ++index) {
            Warp& warp = warp_of(core, index);
            if (warp.state < AT_BARRIER && !(is_shuffled(all) && chance_below(all, 2))) {
                call.first_thread = index * WARP_SIZE;
                warp.state = function.run(core, warp);
                mind_the_time(cpu(core));
            }
            states |= 1 << warp.state;
        }
        if (states == 1 << FINISHED) return end_call(core, site);
        const bool is_open = !(states & (1 << WORKING | 1 << WAITING));
        if (is_open) observe(core, &site, ON_OPENING, PIPE_V);
        for (uint32_t index = 0; is_open && index < call.warps; ++index) {
            if (warp_of(core, index).state == AT_BARRIER) warp_of(core, index).state = WORKING;
        }
        if (!is_open && !(states & 1 << WORKING)) core.spent += TURN_WORK / 16;
        if (core.spent >= TURN_WORK || (!is_open && core.wave->scalar_polls)) return call.is_running = false, BLOCKED;
    }
}

}  // namespace cuasc
