// What machine/context.hpp asks of its target, on a CPU.
#pragma once
#include "cpu/maths.hpp"
#include "machine/context.hpp"

namespace cuasc {

// Points the hint at the allocation that holds these bytes, for elements of `1 << log_size` bytes, if there is one.
SHARED bool find_global(Core&, Hint&, uint64_t address, uint64_t size, bool writing, uint32_t log_size = 0);

// Whether these bytes follow on from a recent access. A sort into buckets has more such runs than a processor tracks.
INLINE bool continues_run(Core& core, uint64_t address, uint64_t size) {
    constexpr uint64_t GOLDEN = 0x9E3779B97F4A7C15, SLOTS = sizeof core.recent_ends / sizeof *core.recent_ends;
    const uint32_t start = address * GOLDEN >> 32, end = (address + size) * GOLDEN >> 32;
    const bool continues = core.recent_ends[start * SLOTS >> 32] == uint16_t(start);
    return core.recent_ends[end * SLOTS >> 32] = end, continues;
}

INLINE GlobalTarget global_bytes(Core& core, Site& site, uint64_t address, uint64_t size, bool writing) {
    const uint32_t slot = site.number % (SITE_HINTS / 2) * 2 + writing;
    Hint& hint = core.hints[slot];
    const bool is_known = holds(hint.start, hint.count | hint.deferred_bytes, address, size);
    if (UNLIKELY(!is_known) && !find_global(core, hint, address, size, writing)) return {};
    const uint64_t real = address + hint.shift;
    // Cores often take every so many tiles, and a processor does not foresee such steps. Scattered bytes at least load
    // while the access is judged.
    const int64_t step = int32_t(real - core.latest_accesses[slot]);
    const bool is_regular = step == core.latest_steps[slot];
    const int64_t ahead = is_regular ? (size < 512 ? 4 * step : step) : continues_run(core, real, size) ? size : 0;
    if (hint.count) prefetch(real + ahead, size);
    core.latest_accesses[slot] = real, core.latest_steps[slot] = step;
    return {&core, reinterpret_cast<uint8_t*>(real), hint.count == 0};
}

INLINE uint8_t* scratch_bytes(Core& core, uint64_t size) { return core.scratch.resize(core, size); }
INLINE void spend(Core& core, uint64_t work) { core.spent += work; }
INLINE Exchange& lock_exchange(Core& core) { return in_order(core), *core.wave; }
INLINE Core& other_core(Core& core, uint32_t index) { return in_order(core), *core.wave->cores[index]; }
INLINE void expect_use(Core&, uint64_t) {}
INLINE void wake(Core&, uint32_t) {}  // every core has its turn anyway

template <Run run>
INLINE Run queued_form() { return run; }

INLINE int64_t read_clock(Core& core) {
    in_order(core);
    return ++core.wave->clock_reads, ++core.wave->cycle;
}

}  // namespace cuasc
