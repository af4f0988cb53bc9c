// A longer memory for hazards: the accesses on chip that have had to leave a core's table. It follows hazards.cpp.
//
// Most are long over by then, so they are searched only while the clocks cannot show that for all of another pipe's.
#include "cpu/scheduler.hpp"

namespace cuasc {

void retire(Core& given, uint32_t part, const InFlight& access) {
    CpuCore& core = cpu(given);
    if (core.wave->is_checked) return;
    Retired& ring = core.retired[part];
    const uint32_t slot = core.retired_counts[part]++ % Retired::SLOTS, first = slot / TABLE_PART * TABLE_PART;
    ring.accesses[slot] = access;
    set_word(ring.keys + first, slot - first, key_of(access.start));
    set_word(ring.spans + first, slot - first, access.span);
    Clock end;
    for (uint32_t at = 0; at < PIPES; ++at) end.at[at] = at == column_of(access) ? access.time + 1 : 0;
    merge(core.retired_ends[part], end);
    // A familiar access is compared only with its neighbours in the table.
    if (core.familiar_slots) core.familiar_slots &= ~slots_near<COMPUTED, 2>(core, key_of(access.start), access.span);
}

NOINLINE void search_retired(CpuCore& core, uint32_t part, uint32_t pipe, const InFlight& access) {
    const Retired& ring = core.retired[part];
    const uint32_t count = minimum<uint64_t>(core.retired_counts[part], Retired::SLOTS), key = key_of(access.start);
    for (uint32_t first = 0; first < count; first += 32) {
        const uint32_t near = bits_near<32>(ring.keys + first, ring.spans + first, key, access.span);
        const uint64_t used = (1ull << minimum(count - first, 32u)) - 1;
        compare(core, pipe, ring.accesses + first, near & used, access);
    }
}

void compare_retired(Core& given, uint32_t pipe, const InFlight& access) {
    CpuCore& core = cpu(given);
    for (uint32_t part = COMPUTED; part <= COPIED; ++part) {
        if (LIKELY(!core.retired_counts[part])) continue;
        const uint32_t *ends = core.retired_ends[part].at, *known = core.known[pipe].at;
        const uint32_t pending = bits_where<PIPES>([=](uint32_t at) ALWAYS_INLINE { return ends[at] > known[at]; });
        if (pending & ~(columns_in_order(core, pipe) | 1 << pipe)) search_retired(core, part, pipe, InFlight(access));
    }
}

}  // namespace cuasc
