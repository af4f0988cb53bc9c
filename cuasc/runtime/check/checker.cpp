// The observer of a checked launch: it hands each event to the checks that need it. This file is the whole library.
#include "check/races.hpp"

namespace cuasc::check {

template <class T>
T* make(Budget& budget) { return new (zeros<T>(budget, 1)) T; }

template <class T>
void destroy(T* object) {
    if (object) object->~T(), free(object);
}

NOINLINE Allocation* find_allocation(Checker& all, const Wave& wave, uint64_t address) {
    const Region* const region = region_below(wave, address);
    if (!region || address - region->start >= region->size) return nullptr;
    const uint64_t number = number_of(wave, region);
    Allocation*& found = all.allocations.reach(all.budget, number);
    if (found) return found;
    found = make<Allocation>(all.budget);
    found->start = region->start, found->size = region->size, found->data = region->data, found->is_global = true;
    found->is_writable = region->writable, found->written = reinterpret_cast<uint8_t*>(all.written[number]);
    found->defers_reads = region->size >> 32 == 0;
    if (found->is_writable) found->shadow.cover(all.budget, region->size);
    return found;
}

// Null if no race can be there. Bytes that do not exist are left out: the access itself reports them.
INLINE Allocation* memory_at(Checker& all, const Core& core, const Event& event, uint64_t address) {
    const Space space = local_space(address);
    if (space == UB && address >= PRIVATE_START) {
        Allocation*& recent = all.recent_allocations[event.site % 64];
        if (UNLIKELY(!recent || address - recent->start >= recent->size))
            recent = find_allocation(all, *core.wave, address);
        return recent && recent->is_writable ? recent : nullptr;
    }
    Allocation& memory = all.cores[event.owner]->memories[space];
    if (UNLIKELY(!memory.shadow)) {
        memory.start = start_of(space), memory.size = core.wave->memory.capacities[space];
        memory.data = core.wave->cores[event.owner]->memories[space];
        memory.shadow.cover(all.budget, memory.size);
    }
    return address - memory.start < memory.size ? &memory : nullptr;
}

// Calls `visit(memory, offset, size)` for the bytes that exist.
template <class Visit>
INLINE void in_memory(Checker& all, const Core& core, const Event& event, uint64_t address, uint64_t size,
                      Visit visit) {
    if (Allocation* memory = memory_at(all, core, event, address)) {
        visit(*memory, address - memory->start, minimum(size, memory->start + memory->size - address));
    }
}

INLINE bool is_private(uint64_t address) { return address - PRIVATE_START < PRIVATE_BYTES; }

INLINE Maker maker_of(Checker& all, Core& core, const Event& event, uint32_t index, uint32_t how) {
    CheckedCore& own = *all.cores[core.index];
    return {all, core, own, agent_of(own, index), event.site, event.pipe, how};
}

// Widens the bytes of UB whose loads by this site of the scalar unit there is no need to hear of, toward `wanted`.
NOINLINE void widen_quiet(Maker& maker, const Allocation& memory, Stretch& quiet, Stretch wanted) {
    constexpr uint64_t FURTHEST = 4096;
    if (wanted.start + FURTHEST < quiet.start || wanted.start > quiet.end + FURTHEST)
        return void(quiet = {wanted.start, wanted.start});
    const bool rises = wanted.start >= quiet.start;
    const uint64_t more = minimum(quiet.end - quiet.start, FURTHEST),
                   start = (rises ? quiet.end : wanted.start) - memory.start;
    const uint64_t end =
        minimum((rises ? maximum(wanted.end, quiet.end + more) : quiet.start) - memory.start, memory.size);
    uint64_t reached = start;
    memory.shadow.inspect(start, end - start, [&](const Stamps& stamps, uint64_t at, uint64_t bytes) {
        if (!stamps.write || maker.all.moment_of(stamps.write).how & IS_FILLER) return false;
        return !may_race(maker, stamps.write) && !may_race(maker, stamps.other_write) && (reached = at + bytes, true);
    });
    if (!rises) quiet = {wanted.start, reached == end ? quiet.end : memory.start + reached};
    else if (memory.start + reached >= wanted.end) quiet.end = memory.start + reached;
    else quiet = {wanted.end, wanted.end};
}

// A load or a store of the scalar unit or of a SIMD function.
void check_element(Checker& all, Core& core, const Event& event) {
    if (is_private(event.address)) return read_private(all, core, event, event.address, 0);
    in_memory(all, core, event, event.address, event.size, [&](Allocation& memory, uint64_t offset, uint64_t size) {
        const bool is_early = is_over_at_once(core, event.how, memory.is_global);
        Maker maker = maker_of(all, core, event, event.pipe, event.how | (is_early ? EARLY : 0));
        if (event.pipe == PIPE_S) maker.own.issued[PIPE_S] = core.now;
        stamp(maker);
        if (event.how & IS_SYNC) through_memory(maker, event.address);
        if (memory.is_global && is_cached(maker.how)) use_line(maker, memory, offset);
        if (event.how & IS_WRITE) {
            return check_write(maker, memory, offset, size, memory.data + offset,
                               static_cast<const uint8_t*>(event.data));
        }
        // Only work that is already queued, or another core, could come too early for such a read.
        const bool needs_stamp =
            !is_early || memory.is_global || core.busy || event.how & IS_SYNC || core.wave->cube_per_block;
        if (needs_stamp) return check_read(maker, memory, offset, size);
        memory.shadow.inspect(offset, size, [&](const Stamps& stamps, uint64_t at, uint64_t bytes) ALWAYS_INLINE {
            return compare_read(maker, memory, stamps, at, bytes), true;
        });
        widen_quiet(maker, memory, *reinterpret_cast<Stretch*>(event.signal), {event.address, event.address + size});
    });
}

// All lanes of a warp often read one word, or write one value to it. Then the first stands for all.
INLINE uint32_t distinct_lanes(const Event& event) {
    if (!event.addresses || has_at_most<1>(event.lanes)) return event.lanes;
    const uint32_t first = first_lane(event.lanes);
    const auto differ = [&]<class T>(const T* values) {
        return event.lanes &
               bits_where<WARP_SIZE>([&](uint32_t lane) ALWAYS_INLINE { return values[lane] != values[first]; });
    };
    if (differ(event.addresses) || is_private(event.addresses[first])) return event.lanes;
    const bool agree = !(event.how & IS_WRITE) || event.how & IS_SYNC ||
                       (event.size == 4 && !differ(static_cast<const uint32_t*>(event.data))) ||
                       (event.size == 8 && !differ(static_cast<const uint64_t*>(event.data)));
    return agree ? 1u << first : event.lanes;
}

// Returns whether they all read one allocation whose reads can wait.
INLINE bool defer_lanes(Maker& maker, const Event& event, uint32_t lanes) {
    Allocation* const memory = memory_at(maker.all, maker.core, event, event.addresses[first_lane(lanes)]);
    if (!memory || !memory->defers_reads || memory->written || memory->size < event.size || !has_room_to_defer(*memory))
        return false;
    const uint64_t start = memory->start, last = memory->size - event.size;
    if (lanes &
        bits_where<WARP_SIZE>([&](uint32_t lane) ALWAYS_INLINE { return event.addresses[lane] - start > last; }))
        return false;
    uint32_t* offsets = defer_reads(maker.all, *memory, maker.stamp, event.size, lanes);
    EACH_ACTIVE_LANE(lanes) *offsets++ = event.addresses[lane] - start;
    return true;
}

// Lanes that write all over GM would wait for the cache one after another, several times each.
INLINE void prefetch_lanes(Maker& maker, const Event& event, uint32_t lanes) {
    const uint64_t address = event.addresses[first_lane(lanes)];
    if (address < PRIVATE_START + PRIVATE_BYTES) return;
    const Checker& all = maker.all;
    const Allocation* const memory = memory_at(maker.all, maker.core, event, address);
    if (!memory) return;
    const auto offset = [&](uint32_t lane) { return minimum(event.addresses[lane] - memory->start, memory->size); };
    const uint32_t releasing = event.how & IS_SYNC ? lanes : 0;
    EACH_ACTIVE_LANE(lanes) memory->shadow.prefetch_page(offset(lane));
    EACH_ACTIVE_LANE(releasing) all.words.prefetch(event.addresses[lane]);
    EACH_ACTIVE_LANE(lanes) __builtin_prefetch(&memory->shadow.at(offset(lane)));
    EACH_ACTIVE_LANE(releasing) all.graph.prefetch(all.words.get(event.addresses[lane]).node);
    EACH_ACTIVE_LANE(lanes) {
        const Stamps& stamps = memory->shadow.at(offset(lane));
        __builtin_prefetch(&all.moment_of(stamps.write)), __builtin_prefetch(&all.moment_of(stamps.other_write));
    }
}

void check_lanes(Checker& all, Core& core, const Event& event) {
    Maker maker = maker_of(all, core, event, PIPES + core.call.first_thread / WARP_SIZE % MOST_WARPS, event.how);
    const bool writing = event.how & IS_WRITE;
    const uint8_t* const values = static_cast<const uint8_t*>(event.data);
    stamp(maker);
    const uint32_t moment = maker.stamp, lanes = distinct_lanes(event);
    uint64_t previous = 0;
    if (writing && event.addresses && !has_at_most<1>(lanes)) prefetch_lanes(maker, event, lanes);
    EACH_ACTIVE_LANE(event.how & IS_SYNC ? lanes : 0) {
        if (const uint64_t address = address_of(event, lane); address != previous && !is_private(address))
            through_memory(maker, previous = address);
    }
    if (!writing && event.addresses && defer_lanes(maker, event, lanes)) return;
    uint64_t highest = previous = 0;
    for (uint32_t left = lanes; left;) {
        const uint32_t lane = first_lane(left);
        const uint64_t address = address_of(event, lane);
        const uint32_t count = event.addresses || is_private(address) ? 1 : __builtin_ctzll(~uint64_t(left >> lane));
        left &= ~0ull << (lane + count);
        if (is_private(address)) read_private(all, core, event, address, core.call.first_thread + lane);
        if (is_private(address) || (address == previous && !writing)) continue;
        maker.stamp = moment + lane;
        in_memory(all, core, event, address, count * event.size,
                  [&](Allocation& memory, uint64_t offset, uint64_t size) {
                      if (!writing) return check_read(maker, memory, offset, size);
                      // An atomic's bytes are not compared.
                      check_write(maker, memory, offset, size, memory.data + offset, values + lane * event.size);
                      if (address <= highest && !(event.how & IS_SYNC)) check_lanes_agree(maker, event, memory, lane);
                  });
        previous = address, highest = maximum(highest, address);
    }
}

// An instruction emits its accesses in any order, and may yet decline.
void hold_back(Checker& all, Core& core, const Event& event) {
    CheckedCore& own = *all.cores[core.index];
    own.pending.append(all.budget, {event, own.overwritten.size});
    if (!(event.how & IS_WRITE) || event.how & IS_FILLER) return;
    for_each_run(event, [&](uint64_t address, uint64_t bytes) {
        in_memory(all, core, event, address, bytes, [&](Allocation& memory, uint64_t offset, uint64_t size) {
            memory.shadow.prefetch_page(offset);
            move_bytes(own.overwritten.extend(all.budget, size), memory.data + offset, size);
        });
    });
}

void check_run(Maker& maker, Allocation& memory, uint64_t offset, uint64_t size, const uint8_t*& before) {
    if (maker.how & IS_FILLER) {
        return memory.shadow.update(maker.all.budget, offset, size,
                                    [&](Stamps& stamps, uint64_t, uint64_t) { stamps.write = maker.stamp; });
    }
    if (maker.how & IS_SYNC) through_memory(maker, memory.start + offset);
    if (maker.how & IS_WRITE)
        return check_write(maker, memory, offset, size, before, memory.data + offset), void(before += size);
    // A register load takes all its bytes even where few are wanted, and often runs into the next buffer.
    const uint64_t head = maker.how & IN_FUNCTION && size > BLOCK_BYTES ? BLOCK_BYTES - offset % BLOCK_BYTES : size;
    check_read(maker, memory, offset, head);
    if (head == size) return;
    Maker tail = maker;
    tail.how |= IS_TAIL, stamp(tail);
    check_read(tail, memory, offset + head, size - head);
}

void check_instruction(Checker& all, Core& core, CheckedCore& own) {
    for (const uint32_t writing : (uint32_t[]){0, IS_WRITE}) {
        for (const auto& [event, kept] : own.pending) {
            if ((event.how & IS_WRITE) != writing) continue;
            Maker maker = maker_of(all, core, event, event.pipe, event.how & ~CONTINUES);
            const uint8_t* before = own.overwritten.begin() + kept;
            stamp(maker);
            for_each_run(event, [&](uint64_t address, uint64_t bytes) {
                in_memory(all, core, event, address, bytes, [&](Allocation& memory, uint64_t offset, uint64_t size) {
                    check_run(maker, memory, offset, size, before);
                });
            });
        }
    }
    own.pending.size = own.overwritten.size = 0;
}

void end_call(Checker& all, Core& core, CheckedCore& own, const Event& event) {
    const Operand* const operands = static_cast<const Operand*>(event.data);
    const uint32_t role = all.roles[event.site];
    if (own.pending.size) {
        if (core.wave->sites[event.site].pipe != PIPE_S) follow_scalar_unit(all, core, own, event.pipe);
        check_instruction(all, core, own);
    }
    if (role & SYNCHRONISES) synchronise_warps(all, core, own);
    if (role & FLUSHES && operands[1]) flush(all, own, nullptr, 0);
    if (Allocation* memory = role & FLUSHES && !operands[1] ? find_allocation(all, *core.wave, operands[0]) : nullptr) {
        flush(all, own, memory, operands[0] - memory->start);
    }
}

void open_barrier(Checker& all, Core& core, CheckedCore& own) {
    const uint32_t threads = core.call.threads[0] * core.call.threads[1] * core.call.threads[2];
    for (const auto [site, count] : own.arrivals) {
        if (count == threads) continue;
        Report* const report = count_report(all, PARTIAL_BARRIER, report_key(PARTIAL_BARRIER, 0, site, 0));
        if (report)
            report->second = {uint32_t(site), 0, own.number}, report->values[0] = count, report->values[1] = threads;
    }
    own.arrivals.size = 0;
    synchronise_warps(all, core, own);
}

void note_arrival(Checker& all, CheckedCore& own, const Event& event) {
    Cell* found = own.arrivals.begin();
    while (found != own.arrivals.end() && found->key != event.site) ++found;
    if (found == own.arrivals.end()) *(found = own.arrivals.extend(all.budget, 1)) = {event.site};
    found->value += __builtin_popcount(event.lanes);
}

void note_finding(Checker& all, const CheckedCore& own, const Event& event) {
    const Operand* const values = static_cast<const Operand*>(event.data);
    Report* const report = count_report(all, MISUSE, report_key(MISUSE, *values % (1 << 26), event.site, event.signal));
    if (!report) return;
    report->second = {event.site, 0, own.number}, report->address = event.signal, report->value_count = event.count;
    move_bytes(report->values, values, event.count * sizeof *values);
}

NOINLINE void note_ordering(Checker& all, Core& core, CheckedCore& own, const Event& event) {
    const uint32_t pipe = event.pipe, warp = PIPES + core.call.first_thread / WARP_SIZE % MOST_WARPS;
    const auto signal = [&] { return follow_scalar_unit(all, core, own, pipe), signal_of(all, own.agents[pipe]); };
    switch (event.kind) {
    case ON_QUEUE:
        own.tickets[pipe].append(all.budget, {all.graph.share(own.agents[PIPE_S].known), core.now - 1});
        return;
    case ON_START: {
        const Ticket ticket = own.tickets[pipe][own.next_ticket[pipe]++];
        if (own.next_ticket[pipe] == own.tickets[pipe].size) own.next_ticket[pipe] = own.tickets[pipe].size = 0;
        own.issued[pipe] = ticket.issued;
        return learn_from(all, own, pipe, ticket.known);
    }
    case ON_SIGNAL: own.signals.reach(all.budget, event.signal) = signal(); return;
    case ON_WAIT: return learn_from(all, own, pipe, own.signals[event.signal]);
    case ON_SEND: all.sent.reach(all.budget, event.signal) = signal(); return;
    case ON_JOIN: {
        uint32_t& met = all.sent.reach(all.budget, event.signal);
        met = all.graph.add(Graph::NO_CHAIN, met, all.sent[event.address]);
        return;
    }
    case ON_RECEIVE: return learn_from(all, own, pipe, all.sent[event.signal]);
    case ON_BARRIER:
        for (uint32_t other = PIPE_V; pipe == PIPE_S && other < EARLY; ++other) {
            if (const Agent& each = own.agents[other]; each.known || each.own)
                learn_from(all, own, PIPE_S, signal_of(all, each));
        }
        return pass_barrier(all, own, pipe);
    case ON_FUNCTION:
        withdraw_from_scalar_unit(core, ALL_OF_UB, true);  // so that no load stays quiet
        return follow_scalar_unit(all, core, own, PIPE_V), begin_function(all, core, own, event.site);
    case ON_FENCE: return learn_from(all, own, warp, own.agents[warp].own, !event.signal);
    case ON_ARRIVAL: return note_arrival(all, own, event);
    case ON_OPENING: return open_barrier(all, core, own);
    case ON_FINDING: return note_finding(all, own, event);
    case ON_DECLINE: own.pending.size = own.overwritten.size = 0; return;
    case ON_STEP:
        core.wave->sites[event.site].is_watched = false;
        return note_unwritten(all, event.site, 0, UNSET);
    default: return;
    }
}

NOINLINE void begin_wave(Checker& all, const Wave& wave) {
    all.wave_start = all.wave_end, all.wave_end += wave.core_count;
    for (uint32_t index = 0; index < wave.core_count; ++index) {
        CheckedCore& own = *(all.cores[index] = all.cores[index] ? all.cores[index] : make<CheckedCore>(all.budget));
        own.number = all.wave_start + index, own.latest_line = own.warps = own.words.size = own.word_pages.size = 0;
        memset(own.agents, 0, sizeof own.agents);
        for (Allocation& memory : own.memories) memory.shadow.clear();
    }
    if (!all.moments.size) all.moments.append(all.budget, {}), all.noted.reach(all.budget, all.site_count);
    all.first_block = wave.first_block;
}

EXPORTED void cuasc_observe(Core& core, const Event& event) {
    Checker& all = *static_cast<Checker*>(core.wave->observer_state);
    all.budget.core = &core;
    if (UNLIKELY(all.first_block != core.wave->first_block)) begin_wave(all, *core.wave);
    if (UNLIKELY(all.budget.used > all.budget.limit) && core.state == READY && event.kind != ON_QUEUE)
        give_up(all.budget);
    if (event.kind == ON_ACCESS) {
        all.event_count += !(event.how & IS_FILLER);
        return core.wave->sites[event.site].run ? hold_back(all, core, event) : check_element(all, core, event);
    }
    if (event.kind == ON_LANES) return ++all.event_count, check_lanes(all, core, event);
    if (event.kind == ON_CALL) return end_call(all, core, *all.cores[core.index], event);
    note_ordering(all, core, *all.cores[core.index], event);
}

EXPORTED Checker* cuasc_open(const Setup& setup) {
    void* const room = calloc(1, sizeof(Checker));
    return room ? new (room) Checker{setup, {0, setup.most_bytes}} : nullptr;
}

EXPORTED void cuasc_results(const Checker& all, Results& results) {
    results = {all.reports.data, all.unwritten_reads.data, all.reports.size, all.unwritten_reads.size};
}

// Whether a replay needs a copy of this allocation.
EXPORTED uint64_t cuasc_has_changed(const Checker& all, uint64_t number) {
    bool has_write = false;
    if (const Allocation* memory = number < all.allocations.size ? all.allocations[number] : nullptr) {
        const Stretch used = memory->shadow.used();
        memory->shadow.inspect(used.start, used.end - used.start, [&](const Stamps& stamps, uint64_t, uint64_t) {
            return !(has_write = stamps.write || memory->written);
        });
    }
    return has_write;
}

// Makes the copies in the wave's allocations what the launch found, with its poison in the bytes that were unwritten.
EXPORTED void cuasc_restore(const Checker& all, const Wave& replay) {
    const auto for_each_part = [&](Original stretch, auto visit) {
        for (uint64_t address = stretch.address, end = address + stretch.size, size; address < end; address += size) {
            const Region& region = *region_below(replay, address);
            size = minimum(end, region.start + region.size) - address;
            visit(region.data + (address - region.start), address - region.start, size);
        }
    };
    const uint8_t* kept = all.original_bytes.begin();
    for (const Original stretch : all.originals) {
        for_each_part(stretch, [&](uint8_t* data, uint64_t, uint64_t size) {
            const uint64_t given = stretch.repeats ? Original::PERIOD : size;
            move_bytes(data, kept, given), kept += given;
            for (uint64_t end = given; end < size; end *= 2) move_bytes(data + end, data, minimum(end, size - end));
        });
    }
    for (const Original stretch : all.garbage) {
        for_each_part(stretch, [&](uint8_t* data, uint64_t offset, uint64_t size) {
            for (uint64_t at = 0; at < size; ++at) data[at] = replay.poison >> (offset + at) % 2 * 8;
        });
    }
}

// The stretches of GM that the launch has read or written, each with one of its sites, in order of address.
EXPORTED uint64_t cuasc_footprint(Checker& all, const Touched*& found) {
    for (Allocation* memory : all.allocations) {
        if (!memory) continue;
        stamp_deferred_reads(all, *memory);
        const Stretch used = memory->shadow.used();
        const uint64_t first = all.footprint.size;
        memory->shadow.inspect(
            used.start, used.end - used.start, [&](const Stamps& stamps, uint64_t offset, uint64_t size) {
                if (!stamps.write && !stamps.read) return true;
                const Moment& moment = all.moment_of(stamps.write ? stamps.write : stamps.read);
                const uint32_t how = moment.how & (IS_WRITE | IS_SYNC);
                Touched* const last = all.footprint.size > first ? all.footprint.end() - 1 : nullptr;
                if (last && last->end == memory->start + offset && last->how == how && last->site == moment.site)
                    last->end += size;
                else
                    all.footprint.append(all.budget,
                                         {memory->start + offset, memory->start + offset + size, moment.site, how});
                return true;
            });
    }
    return found = all.footprint.begin(), all.footprint.size;
}

EXPORTED void cuasc_close(Checker* all) {
    for (CheckedCore* own : all->cores) destroy(own);
    for (Allocation* memory : all->allocations) destroy(memory);
    destroy(all);
}

}  // namespace cuasc::check
