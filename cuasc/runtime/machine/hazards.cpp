// Judges accesses, as machine/hazards.hpp describes. It follows machine.cpp and watch.cpp.
#include "machine/printed.hpp"

namespace cuasc {

// Each target has its own of these. The first takes back what `judge_element` has granted any other pipe here.
INLINE void withdraw(Core&, Stretch, uint32_t pipe, bool loads_too);
// Afterwards GM holds all that the core has written.
INLINE void complete_writes(Core&);
// It may keep what leaves the table's parts for the chip, and compare later accesses with that.
INLINE void retire(Core&, uint32_t part, const InFlight&);
INLINE void compare_retired(Core&, uint32_t pipe, const InFlight&);

// The parts of the table, of `TABLE_PART` slots each. Copies have their own, so that much computing does not hide one.
enum TablePart : uint32_t { COMPUTED, COPIED, GLOBAL };

constexpr uint32_t LONGEST_SPAN = 1 << 30, MOST_EXTENTS = 128;
constexpr uint32_t PART_SLOTS = (1 << TABLE_PART) - 1;
constexpr uint32_t AUTO_SYNCED_PIPES = 1 << PIPE_V | 1 << PIPE_MTE2 | 1 << PIPE_MTE3;

#ifndef HAS_BITS_WHERE
template <uint32_t count, class Test>
INLINE uint32_t bits_where(Test test) {
    uint32_t bits = 0;
#pragma unroll 4
    for (uint32_t at = 0; at < count; ++at) bits |= uint32_t(test(at)) << at;
    return bits;
}
#endif

INLINE bool meet(Stretch a, Stretch b) { return a.start < b.end && b.start < a.end; }
INLINE bool is_global(uint64_t address) { return address >= PRIVATE_START && local_space(address) == UB; }
INLINE Stretch stretch_of(const InFlight& access) { return {access.start, access.start + access.span}; }
INLINE uint32_t column_of(const InFlight& access) { return access.how & PIPE_BITS; }

// Near enough for a first test: it keeps the on-chip memories apart, and the distances within an allocation.
INLINE uint32_t key_of(uint64_t address) { return address + (address >> CUBE_MEMORY_SHIFT << 24); }

// A bit for each of so many accesses whose bytes may meet these.
template <uint32_t count>
INLINE uint32_t bits_near(const uint32_t* keys, const uint32_t* spans, uint32_t key, uint32_t span) {
    const auto is_near = [=](uint32_t at) ALWAYS_INLINE { return key + span - 1 - keys[at] < span - 1 + spans[at]; };
    return bits_where<count>(is_near);
}

template <TablePart part, uint32_t parts>
INLINE uint64_t slots_near(const Core& core, uint32_t key, uint32_t span) {
    constexpr uint32_t first = part * TABLE_PART;
    return uint64_t(bits_near<parts * TABLE_PART>(core.keys + first, core.spans + first, key, span)) << first;
}

// A CPU loads a part of the table at once, and would wait for all earlier stores if one word had been stored by itself.
INLINE void set_word(uint32_t* part, uint32_t slot, uint32_t value) {
    if (TEAM_SIZE > 1) return void(part[slot] = value);
    for (uint32_t at = 0; at < TABLE_PART; ++at) part[at] = at == slot ? value : part[at];
}

INLINE uint64_t slots_of(const Core& core, bool in_gm) {
    return core.used_slots & (in_gm ? uint64_t(PART_SLOTS) << GLOBAL * TABLE_PART : (1ull << GLOBAL * TABLE_PART) - 1);
}

INLINE bool is_over(const Core& core, uint32_t pipe, uint32_t in_order, const InFlight& access) {
    return (in_order >> column_of(access) & 1) | (access.time < core.known[pipe].at[column_of(access)]);
}

// Some bytes that both have, or an empty stretch.
INLINE Stretch common_bytes(InFlight a, InFlight b) {
    if (a.stride < b.stride) {
        const InFlight kept = a;
        a = b, b = kept;
    }
    const uint64_t end = minimum(a.start + a.span, b.start + b.span);
    uint64_t run = a.start;
    if (a.stride && b.start > a.start) run += uint32_t(b.start - a.start) / a.stride * a.stride;
    // With equal strides, the same two runs meet again and again.
    for (uint32_t tries = a.stride == b.stride ? 3 : ~0u; run < end && tries; run += a.stride, --tries) {
        uint64_t other = b.start;
        if (b.stride && run >= b.start + b.size) other += (uint32_t(run - b.start - b.size) / b.stride + 1) * b.stride;
        const Stretch both = {maximum(run, other), minimum(end, minimum(run + a.size, other + b.size))};
        if (both.start < both.end) return both;
    }
    return {};
}

INLINE_ON_GPU uint64_t hash_of_bytes(Core& core, Stretch bytes) {
    const uint64_t size = bytes.end - bytes.start;
    const uint8_t* data;
    if (is_global(bytes.start)) {
        const Region* region = region_below(*core.wave, bytes.start);
        if (!region || !holds(region->start, region->size, bytes.start, size)) return 0;
        complete_writes(core);
        data = region->data + (bytes.start - region->start);
    } else {
        const Space space = local_space(bytes.start);
        if (!holds(start_of(space), core.ready[space], bytes.start, size)) return 0;
        data = core.memories[space] + (bytes.start - start_of(space));
    }
    Hash hash;
    hash.add(data, size);
    return hash.value;
}

// The manual does not say which pipes the cube's queues order. So one may serve a pipe that fills it another way.
INLINE bool may_be_ordered_by_queue(const Core& core, const InFlight& access) {
    const Space space = local_space(access.start);
    const uint32_t pipe = column_of(access);
    if (space == L1 ? pipe == PIPE_MTE2 || pipe == PIPE_MTE1 : (space != L0A && space != L0B) || pipe != PIPE_MTE2) {
        return false;
    }
    bool is_queued = false;
#pragma unroll 1
    for (const Buffer& buffer : core.buffers) is_queued |= access.start - buffer.start < buffer.size;
    return is_queued;
}

// Two accesses may meet, one is a write, and no clock orders them.
NOINLINE void suspect(Core& core, const InFlight& earlier, const InFlight& later) {
    const Wave& wave = *core.wave;
    const uint32_t either = earlier.how | later.how, both = earlier.how & later.how;
    Suspicion& suspicion = core.suspicion;
    if (wave.is_checked || core.now == ~0u || (suspicion.is_open && suspicion.fault == USE_AFTER_FREE)) return;
    if ((earlier.how & IS_SYNC) && (later.how & IS_SYNC)) return;
    const Site &first = wave.sites[earlier.site], &second = wave.sites[later.site];
    if (column_of(earlier) == column_of(later)) {
        // Vector functions run in turn, and one call of the vector API orders its own steps.
        const bool is_one_call = column_of(later) == PIPE_V && first.place == second.place;
        if (either & IN_FUNCTION || is_one_call || (earlier.time == later.time && &first == &second)) return;
    }
    const auto is_scalar = [](const InFlight& each) { return column_of(each) == PIPE_S || column_of(each) == EARLY; };
    const bool is_race = either & IN_FUNCTION && (is_scalar(earlier) || is_scalar(later));
    const uint32_t warned = first.warned | second.warned, tolerated = first.tolerated | second.tolerated;
    const bool is_doubtful = may_be_ordered_by_queue(core, earlier) || may_be_ordered_by_queue(core, later);
    if ((is_race ? warned >> DATA_RACE : (is_doubtful ? warned : tolerated) >> PIPE_HAZARD) & 1) return;
    const Stretch bytes = common_bytes(earlier, later);
    if (bytes.end - bytes.start < (either & IS_PARTIAL ? BLOCK_BYTES : 1)) return;
    // Writes of equal bytes give one result in either order. An instruction has yet to write, so that will show.
    const bool needs_change =
        both & IS_WRITE && !(either & IS_ATOMIC) && !(later.how & IN_FUNCTION) && !is_scalar(later);
    // Of several, the latest is the cause: what orders it mostly orders those before it too.
    const bool is_sure = !needs_change, was_sure = !suspicion.needs_change;
    if (suspicion.is_open && (is_sure == was_sure ? earlier.time <= suspicion.earlier.time : was_sure)) return;
    suspicion = {earlier, later, bytes, needs_change ? hash_of_bytes(core, bytes) : 0,
                 is_race ? RACE_WITH_FUNCTION : is_doubtful ? DOUBTFUL_HAZARD : HAZARD, true, needs_change};
}

void report_suspicion(Core& core) {
    Suspicion& suspicion = core.suspicion;
    suspicion.is_open = false;
    if (suspicion.needs_change && hash_of_bytes(core, suspicion.bytes) == suspicion.hash) return;
    const InFlight &earlier = suspicion.earlier, &later = suspicion.later;
    const Context cx = {core, core.wave->sites[later.site]};
    if (suspicion.fault == USE_AFTER_FREE) return cx.report(USE_AFTER_FREE, later.how, earlier.site);
    const Extent* origin = origin_of(core, suspicion.bytes.start);
    const Extent buffer = origin ? *origin : Extent{};
    cx.report(suspicion.fault, later.how, later.call, earlier.site, earlier.how, earlier.call, suspicion.bytes.start,
              buffer.site, buffer.start, buffer.size);
}

// A bit for each buffer that was freed when this pipe's present work was issued.
INLINE uint64_t freed_for(const Core& core, uint32_t pipe) {
    return is_busy(core, pipe) ? core.freed_at_issue : core.freed;
}

NOINLINE void suspect_freed(Core& core, const Buffer& buffer, const InFlight& access) {
    Suspicion& suspicion = core.suspicion;
    if (core.pools_overlap || core.wave->sites[access.site].tolerated >> QUEUE_MISUSE & 1) return;
    suspicion.earlier.site = buffer.freed_at, suspicion.later = access;
    suspicion.fault = USE_AFTER_FREE, suspicion.is_open = true, suspicion.needs_change = false;
}

INLINE_ON_CPU void check_freed(Core& core, uint32_t pipe, const InFlight& access) {
    for (uint64_t left = freed_for(core, pipe); left; left &= left - 1) {
        const Buffer& buffer = core.buffers[__ffsll(left) - 1];
        if (UNLIKELY(access.start - buffer.start < buffer.size)) suspect_freed(core, buffer, InFlight(access));
    }
}

INLINE Forgotten& forgotten_of(Core& core, bool in_gm, uint32_t pipe, bool writing) {
    return core.forgotten[in_gm][pipe == PIPE_V ? 0 : pipe - PIPE_MTE2 + 1][writing];
}

// Automatic synchronisation must still wait for it.
INLINE_ON_CPU void forget(Core& core, Stretch bytes, uint32_t how, uint32_t time) {
    const uint32_t pipe = how & PIPE_BITS, known = core.known[PIPE_S].at[pipe];
    if (!(AUTO_SYNCED_PIPES >> pipe & 1) || how & IN_FUNCTION || time < known) return;
    Forgotten& all = forgotten_of(core, is_global(bytes.start), pipe, how & IS_WRITE);
    if (all.end > known) bytes = {minimum(bytes.start, all.bytes.start), maximum(bytes.end, all.bytes.end)};
    all = {bytes, maximum(all.end, time + 1)};
}

void forget_work(Core& core, uint32_t pipe) {
    forget(core, ALL_OF_UB, pipe | IS_WRITE, core.now), forget(core, ALL_OF_GM, pipe | IS_WRITE, core.now);
    withdraw(core, ALL_OF_UB, pipe, true), withdraw(core, ALL_OF_GM, pipe, true);
}

INLINE void compare(Core& core, uint32_t pipe, const InFlight* table, uint64_t slots, const InFlight& access) {
    for (const uint32_t in_order = columns_in_order(core, pipe); slots; slots &= slots - 1) {
        const InFlight& old = table[__ffsll(slots) - 1];
        if (LIKELY(!((old.how | access.how) & IS_WRITE) || is_over(core, pipe, in_order, old))) continue;
        suspect(core, old, InFlight(access));  // a copy, so that `access` can stay in registers
    }
}

INLINE void enter_in_slot(Core& core, uint32_t part, uint32_t index, const InFlight& access) {
    const uint32_t slot = part * TABLE_PART + index;
    InFlight& entry = core.in_flight[slot];
    const bool is_missed = core.wave->has_tensor_elements && core.used_slots >> slot & 1;
    if (is_missed) forget(core, stretch_of(entry), entry.how, entry.time);
    entry = access, core.used_slots |= 1ull << slot;
    set_word(core.keys + part * TABLE_PART, index, key_of(access.start));
    set_word(core.spans + part * TABLE_PART, index, access.span);
}

// Compares an access with those in the table, and enters it. Few bytes of GM come twice, so its part is a ring.
INLINE void judge_in_gm(Core& core, uint32_t pipe, const InFlight& access) {
    const uint64_t near = slots_near<GLOBAL, 1>(core, key_of(access.start), access.span) & core.used_slots;
    compare(core, pipe, core.in_flight, near, access);
    enter_in_slot(core, GLOBAL, core.turns[GLOBAL]++ % TABLE_PART, access);
}

INLINE uint8_t& recent_slot(Core& core, uint64_t address, uint32_t how) {
    return core.recent_slots[(uint32_t(address) + (how & (PIPE_BITS | IS_WRITE))) * 0x9E3779B1u >> 25];
}

INLINE_ON_GPU void judge_on_chip(Core& core, uint32_t pipe, const InFlight& access) {
    const uint64_t near = slots_near<COMPUTED, 2>(core, key_of(access.start), access.span) & core.used_slots;
    compare(core, pipe, core.in_flight, near, access), compare_retired(core, pipe, access);
    // Whatever conflicts from now on with an access of the same kind that lies in this one, conflicts with this too.
    uint32_t same = TABLE_SLOTS, covered = 0;
    for (uint32_t left = near; left; left &= left - 1) {
        const InFlight& old = core.in_flight[__ffsll(left) - 1];
        if ((old.how ^ access.how) & ~(CONTINUES | THROUGH_TENSOR)) continue;
        const bool is_alike = old.start == access.start && old.size == access.size && old.stride == access.stride;
        if (is_alike && old.span == access.span) same = __ffsll(left) - 1;
        const bool is_inside = (is_alike || !access.stride) && holds(access.start, access.span, old.start, old.span);
        if (is_inside && old.span < access.span) covered |= left & (0 - left);
    }
    core.used_slots &= ~uint64_t(covered);
    if (same < TABLE_SLOTS) {
        core.in_flight[same] = access;
        core.neighbours[same] = near & ~(covered | 1u << same), core.buffers_under[same] = 0;
#pragma unroll 1
        for (uint64_t at = 0; at < minimum<uint64_t>(core.buffers.size, 64); ++at) {
            core.buffers_under[same] |= uint64_t(access.start - core.buffers[at].start < core.buffers[at].size) << at;
        }
        core.familiar_slots |= 1u << same, recent_slot(core, access.start, access.how) = same;
        return;
    }
    const uint32_t part = pipe == PIPE_V || pipe == PIPE_M ? COMPUTED : COPIED;
    const uint32_t spare = ~(core.used_slots >> part * TABLE_PART) & PART_SLOTS;
    const uint32_t index = spare ? __ffsll(spare) - 1 : core.turns[part]++ % TABLE_PART;
    core.familiar_slots &= ~(near | 1u << (part * TABLE_PART + index));
    if (!spare) retire(core, part, core.in_flight[part * TABLE_PART + index]);
    enter_in_slot(core, part, index, access);
}

NOINLINE void judge(Core& core, uint32_t pipe, const InFlight& access) {
    if (is_global(access.start)) judge_in_gm(core, pipe, access);
    else check_freed(core, pipe, access), judge_on_chip(core, pipe, access);
}

NOINLINE void track_any(Core& core, Site& site, uint32_t how, uint64_t address, uint64_t size, uint64_t count,
                        uint64_t stride) {
    if (size == 0 || count == 0) return;
    InFlight access = {address, 0, uint32_t(minimum<uint64_t>(size, LONGEST_SPAN)), 0, site.number, 0, core.now, how};
    access.span = access.size;
    if (count > 1 && stride < LONGEST_SPAN) {
        access.span = minimum<uint64_t>(span_of(count, size, stride), LONGEST_SPAN);
        if (stride > size) access.stride = stride;
        else access.size = access.span;
    }
    const uint32_t pipe = how & PIPE_BITS;
    if (how & IS_ATOMIC) send_out(core, core.known[pipe]), take_in(core, pipe);
    judge(core, pipe, access);
    withdraw(core, stretch_of(access), pipe, how & IS_WRITE);
}

void track_runs(Core& core, Site& site, uint32_t how, uint64_t address, uint64_t size, uint64_t count,
                uint64_t stride) {
    how |= site.how;
    if (is_observed(core) && size && count) emit_access(core, site, how, address, size, count, stride, core.index);
    track_any(core, site, how, address, size, count, stride);
}

void track(Core& core, Site& site, uint32_t given, uint64_t address, uint64_t size) {
    const uint32_t how = given | site.how, pipe = how & PIPE_BITS;
    // A GPU has no registers for two ways.
    if (UNLIKELY(TEAM_SIZE > 1 || is_observed(core) || size - 1 >= LONGEST_SPAN || how & IS_ATOMIC)) {
        return track_runs(core, site, how, address, size, 1, 0);
    }
    const InFlight access = {address, uint32_t(size), uint32_t(size), 0, site.number, 0, core.now, how};
    if (is_global(address)) {
        judge_in_gm(core, pipe, access);
    } else {
        // A loop makes the same accesses again and again, and then it is known what lies there.
        const uint32_t slot = recent_slot(core, address, how);
        InFlight& entry = core.in_flight[slot];
        const bool is_same = entry.start == address && entry.span == size && entry.how == how && !entry.stride;
        const bool is_familiar = (core.familiar_slots & core.used_slots) >> slot & 1;
        if (UNLIKELY(!is_same || !is_familiar || core.buffers_under[slot] & freed_for(core, pipe))) {
            return track_any(core, site, how, address, size, 1, 0);
        }
        const uint64_t near = (core.neighbours[slot] & core.used_slots) | uint64_t(bool(how & IS_WRITE)) << slot;
        compare(core, pipe, core.in_flight, near, access);
        entry.site = site.number, entry.time = core.now;
    }
    withdraw(core, stretch_of(access), pipe, how & IS_WRITE);
}

void withdraw_from_scalar_unit(Core& core, Stretch bytes, bool loads_too) { withdraw(core, bytes, PIPE_V, loads_too); }

void note_extent(Core& core, Site& site, uint64_t address, uint32_t size) {
#pragma unroll 1
    for (const Extent& each : core.extents) {
        if (each.start == address && each.size == size && each.site == site.number) return;
    }
    if (core.extents.size < MOST_EXTENTS) core.extents.append(core, {address, size, site.number});
    else core.has_unlisted_extents = true;
    // It may join others into one.
    if (address < PRIVATE_START) withdraw_from_scalar_unit(core, {address, address + size}, true);
}

// From the start of the first allocation that holds this byte of UB to the end of the last.
INLINE Stretch extents_around(const Core& core, uint64_t address) {
    Stretch all = {~0ull, 0};
#pragma unroll 1
    for (const Extent& each : core.extents) {
        if (address - each.start >= each.size) continue;
        all = {minimum(all.start, each.start), maximum(all.end, each.start + each.size)};
    }
    return all.end || !core.has_unlisted_extents ? all : ALL_OF_UB;
}

Stretch judge_element(Core& core, Site& site, uint64_t address, uint64_t size, bool is_trial) {
    const bool in_gm = is_global(address), writing = site.how & IS_WRITE;
    const bool is_synced = site.how & THROUGH_TENSOR && core.wave->auto_sync;
    const uint32_t pipe = site.how & PIPE_BITS;
    const Stretch own = {address, address + size}, around = in_gm ? Stretch{} : extents_around(core, address);
    if (is_trial && around.end && around.end < own.end) return {};
    Stretch clear = around.end ? around : in_gm ? ALL_OF_GM : ALL_OF_UB;
    const auto keep_clear_of = [&](Stretch other) {
        if (other.end <= own.start) clear.start = maximum(clear.start, other.end);
        else if (other.start >= own.end) clear.end = minimum(clear.end, other.start);
    };
    const auto for_each_rival = [&](auto visit) {
        for (uint64_t left = slots_of(core, in_gm); left; left &= left - 1) {
            const InFlight& old = core.in_flight[__ffsll(left) - 1];
            const uint32_t column = column_of(old) == EARLY ? PIPE_S : column_of(old);
            if (column != pipe && (writing || old.how & IS_WRITE)) visit(old);
        }
    };

    // The compiler waits for the work on all of a tensor. In GM only the bytes show what that is.
    if (is_synced) {
        const Stretch tensor = around.end ? around : own;
        uint32_t awaited = 0;
        const auto consider = [&](Stretch bytes, uint32_t column, uint32_t end) {
            if (end <= core.known[PIPE_S].at[column]) return;
            if (meet(bytes, tensor)) awaited |= 1 << column;
            else keep_clear_of(bytes);
        };
        for_each_rival([&](const InFlight& old) {
            if (!(old.how & IN_FUNCTION)) consider(stretch_of(old), column_of(old), old.time + 1);
        });
        for (uint32_t left = AUTO_SYNCED_PIPES; left; left &= left - 1) {
            for (uint32_t wrote = !writing, column = __ffsll(left) - 1; wrote < 2; ++wrote) {
                const Forgotten& all = forgotten_of(core, in_gm, column, wrote);
                consider(all.bytes, column, all.end);
            }
        }
        awaited &= AUTO_SYNCED_PIPES;
        if (is_trial && awaited) return {};
        for (; awaited; awaited &= awaited - 1) await_pipe(core, site, __ffsll(awaited) - 1);
    }

    // Accesses that are over bound the stretch too, as their like will come again.
    bool is_suspect = false;
    for_each_rival([&](const InFlight& old) {
        keep_clear_of(stretch_of(old));
        is_suspect |= meet(stretch_of(old), own) && !is_over(core, pipe, columns_in_order(core, pipe), old);
    });
    for (uint64_t left = freed_for(core, pipe); left && !core.pools_overlap; left &= left - 1) {
        const Buffer& buffer = core.buffers[__ffsll(left) - 1];
        keep_clear_of({buffer.start, buffer.start + buffer.size});
        is_suspect |= meet({buffer.start, buffer.start + buffer.size}, own);
    }
    if (is_trial) return is_suspect ? Stretch{} : clear;

    const bool is_early = is_over_at_once(core, site.how, in_gm);
    if (is_suspect || !is_early || core.busy) {
        const uint32_t how = site.how | (is_early ? EARLY : 0);
        const InFlight access = {address,     uint32_t(size), uint32_t(size), 0,
                                 site.number, core.call_site, core.now,       how};
        judge(core, pipe, access);
        if (pipe != PIPE_S) withdraw(core, own, pipe, writing);
        core.has_raw_stores |= pipe == PIPE_S && !is_early;
        if (core.suspicion.is_open) report_suspicion(core);
    }
    return is_suspect ? own : clear;
}

// A function that has atomic or volatile accesses may pass order on through memory, and take it from there.
INLINE void exchange_news(Core& core, const Site& call) {
    if (!(call.how & IS_SYNC) || core.wave->is_checked) return;
    take_in(core, PIPE_V);
    if (call.how & TALKS) merge(core.known[PIPE_V], core.known[PIPE_S]);
    send_out(core, publish_work(core, PIPE_V));
}

void begin_function(Core& core, Site& call) {
    if (UNLIKELY(TEAM_SIZE == 1 && !core.marks.capacity)) {  // they are all 0 again when a function has ended
        core.marks.reserve(core, 2 * MOST_UB_BYTES / BLOCK_BYTES);
        memset(core.marks.data, 0, core.marks.capacity);
    }
    core.call_site = call.number, core.known[PIPE_V].at[PIPE_V] = tick(core);
    exchange_news(core, call);
    if (call.how & BY_THREAD) withdraw(core, ALL_OF_GM, PIPE_S, true);  // so that each site enters an access again
}

// `count` groups of marks are alike. Each run of equal marks in a group becomes one access, with a stride.
NOINLINE void enter_marks(Core& core, const Site& call, uint16_t* marks, uint32_t count) {
    const uint32_t offset = (marks - core.marks.begin()) * BLOCK_BYTES;
    for (uint32_t first = 0, end; first < VECTOR_BLOCKS; first = end) {
        const uint32_t mark = marks[first];
        for (end = first + 1; end < VECTOR_BLOCKS && marks[end] == mark;) ++end;
        if (!mark) continue;
        const Site& site = core.wave->sites[mark / 2 - 1];
        const uint32_t size = (end - first) * BLOCK_BYTES, span = (count - 1) * VECTOR_BYTES + size;
        const bool is_dense = size == VECTOR_BYTES || count == 1;
        const uint32_t how = site.how | (offset >= MOST_UB_BYTES ? IS_WRITE : 0) | (mark % 2 ? 0 : IS_PARTIAL);
        const InFlight access = {UB_START + offset % MOST_UB_BYTES + first * BLOCK_BYTES, span, is_dense ? span : size,
                                 is_dense ? 0 : VECTOR_BYTES, site.number, call.number, core.now, how};
        if (call.how & TALKS) check_freed(core, PIPE_V, access);
        else judge(core, PIPE_V, access), withdraw(core, stretch_of(access), PIPE_V, how & IS_WRITE);
    }
    memset(marks, 0, count * VECTOR_BLOCKS * sizeof *marks);
}

INLINE void enter_marked_pages(Core& core, Site& call) {
    constexpr uint32_t PAGES = 2 * MOST_UB_BYTES / MARKED_PAGE_BYTES, GROUPS = MARKED_PAGE_BYTES / VECTOR_BYTES;
    const uint64_t* const words = reinterpret_cast<uint64_t*>(core.marks.data);  // two for each group
    for (uint32_t page = 0, group = 0; page < PAGES; ++page) {
        if (page % 8 == 0 && !reinterpret_cast<uint64_t*>(core.is_marked)[page / 8]) page += 7;
        if (!core.is_marked[page]) continue;
        core.is_marked[page] = false;
        const uint32_t last = (page < PAGES / 2 ? PAGES / 2 : PAGES) * GROUPS;  // of the reads, or of the writes
        for (group = maximum(group, page * GROUPS); group < (page + 1) * GROUPS;) {
            const uint64_t low = words[2 * group], high = words[2 * group + 1];
            const uint32_t first = group++;
            if (!(low | high)) continue;
            while (group < last && words[2 * group] == low && words[2 * group + 1] == high) ++group;
            enter_marks(core, call, &core.marks[first * VECTOR_BLOCKS], group - first);
        }
    }
}

void end_function(Core& core, Site& call) {
    exchange_news(core, call);
    if constexpr (TEAM_SIZE > 1) enter_samples(core, call);
    else enter_marked_pages(core, call);
    core.known[PIPE_V].at[PIPE_V] = tick(core);
    if (call.how & IS_SYNC) exchange_news(core, call);
    if (core.suspicion.is_open) report_suspicion(core);
}

void end_core(Core& core) {
#pragma unroll 1
    for (const Flag& flag : core.flags) {
        if (flag.balance > 0) Context{core, core.wave->sites[flag.last_set]}.report(FLAG_LEFT_SET, flag.key);
    }
    observe(core, nullptr, ON_END, PIPE_S);
}

}  // namespace cuasc
