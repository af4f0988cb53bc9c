// The loads and stores of scalar and SIMD code on a GPU, and what machine/hazards.hpp asks of a target for them.
// It follows machine/hazards.cpp.
#pragma once

namespace cuasc {

INLINE void withdraw_grants() {
    Slot& own = slot();
    own.grant_keys += 1ull << 32, own.granted[0] = own.granted[1] = {};
}

// Only the scalar unit has grants, and it loses all at once.
INLINE void withdraw(Core&, Stretch bytes, uint32_t pipe, bool) {
    if (HAS_ELEMENTS && pipe != PIPE_S && meet(bytes, slot().granted[bytes.start >= PRIVATE_START])) withdraw_grants();
}

INLINE void complete_writes(Core&) {}
// Shared memory has no room for them.
INLINE void retire(Core&, uint32_t, const InFlight&) {}
INLINE void compare_retired(Core&, uint32_t, const InFlight&) {}

INLINE void take_sample(const Site& site, bool writing, uint64_t address) {
    if (threadIdx.x % 32 == 0) simt::take_sample(slot().block, &site - slot().wave.sites, writing, address);
}

// Each stands for one byte, so it is never a false alarm.
void enter_samples(Core& core, Site& call) {
    uint64_t* const samples = slot().block.samples;
#pragma unroll 1
    for (uint32_t at = 0; at < 2 * simt::SAMPLED_SITES; ++at) {
        const uint64_t sample = samples[at], address = sample << 1 >> 1;
        if (!sample) continue;
        samples[at] = 0;
        if (call.how & TALKS || address - PRIVATE_START < PRIVATE_BYTES) continue;
        const Site& site = core.wave->sites[simt::FIRST_SAMPLED_SITE + at / 2];
        const uint32_t how = site.how | (sample >> 63 ? IS_WRITE : 0);
        judge(core, PIPE_V, {address, 1, 1, 0, site.number, call.number, core.now, how});
        withdraw(core, {address, address + 1}, PIPE_V, true);
    }
}

// The memory that holds an element. Its `data` are null if there is none, or if the element is misaligned.
INLINE Region find_element(uint64_t address, uint32_t size, bool writing, bool is_vector) {
    Slot& own = slot();
    const List<uint8_t>& locals = is_vector ? own.core.vector_private : own.core.scalar_private;
    const uint64_t near = own.core.ready[UB];
    Region found = {};
    if (address - UB_START < near) {
        found = {UB_START, near, near, own.core.memories[UB]};
    } else if (address < PRIVATE_START) {
        const simt::Region far = own.block.far_ub;
        found = {far.start, far.readable, far.writable, far.data}, own.block.uses_far_ub = true;
    } else if (address - PRIVATE_START < PRIVATE_BYTES) {
        found = {PRIVATE_START, locals.size, locals.size, locals.data};
    } else if (const Region* const region = region_below(own.wave, address)) {
        found = *region;
    }
    const bool is_inside = holds(found.start, writing ? found.writable : found.size, address, size);
    return is_inside && address % size == 0 ? found : Region{};
}

// A refused load gives poison. The host repeats the access, and words what is wrong.
NOINLINE uint8_t* refuse(uint32_t site, uint64_t address, uint32_t size, bool writing) {
    Slot& own = slot();
    simt::report_once(own.launch, own.block, address % size, site, 0, address);
    return reinterpret_cast<uint8_t*>(own.launch.scratch + writing);
}

NOINLINE uint8_t* grant(uint32_t site, uint64_t address, uint32_t size, bool writing) {
    Slot& own = slot();
    const Region found = find_element(address, size, writing, false);
    if (!found.data) return refuse(site, address, size, writing);
    Stretch bytes = {found.start, found.start + found.size};
    const uint64_t shift = uint64_t(found.data) - found.start;
    if (found.start != PRIVATE_START) {
        const Stretch clear = judge_element(own.core, own.wave.sites[site], address, size);
        bytes = {greater(bytes.start, clear.start), lesser(bytes.end, clear.end)};
        Stretch& all = own.granted[address >= PRIVATE_START];
        all = {all.end ? lesser(all.start, bytes.start) : bytes.start, greater(all.end, bytes.end)};
    }
    const uint64_t starts = bytes.end < bytes.start + size ? 0 : bytes.end - bytes.start - size + 1;
    own.grants[site % GRANTS] = {own.grant_keys + site, bytes.start, starts, shift};
    return reinterpret_cast<uint8_t*>(address + shift);
}

template <class T>
INLINE Word<T>* element(uint32_t site, uint64_t address, bool writing) {
    const Grant& had = slot().grants[site % GRANTS];
    const bool is_its_own = had.key == slot().grant_keys + site;
    const bool holds = is_its_own & (address - had.start < had.size) & (address % sizeof(T) == 0);
    return reinterpret_cast<Word<T>*>(LIKELY(holds) ? reinterpret_cast<uint8_t*>(address + had.shift)
                                                    : grant(site, address, sizeof(T), writing));
}

// The L1 caches of a GPU are not coherent, so any load may have to pass them by.
template <class T, bool is_volatile>
INLINE T load(uint32_t site, uint64_t address) {
    const Word<T>* const cell = element<T>(site, address, false);
    const T value = from_word<T>(is_volatile || POLLS_MEMORY ? peek(*cell) : *cell);
    if (is_volatile) note_volatile(slot().core, false);
    return value;
}

template <bool is_volatile, class T>
INLINE void store(uint32_t site, uint64_t address, T value) {
    Word<T>* const cell = element<T>(site, address, true);
    if (is_volatile) __threadfence();
    else if (address >= PRIVATE_START + PRIVATE_BYTES) order_with_other_cores();
    if (is_volatile) publish(*cell, to_word(value)), note_volatile(slot().core, true);
    else *cell = to_word(value);
}

NOINLINE uint8_t* element_of_lanes(uint32_t site, uint64_t address, uint32_t size, bool writing) {
    const Region found = find_element(address, size, writing, true);
    if (!found.data) return refuse(site, address, size, writing);
    take_sample(slot().wave.sites[site], writing, address);
    return found.data + (address - found.start);
}

template <class T, bool>
INLINE T lanes_load(uint32_t site, uint64_t address) {
    return agreed(from_word<T>(peek(*reinterpret_cast<Word<T>*>(element_of_lanes(site, address, sizeof(T), false)))));
}

template <bool, class T>
INLINE void lanes_store(uint32_t site, uint64_t address, T value) {
    auto* const cell = reinterpret_cast<Word<T>*>(element_of_lanes(site, address, sizeof(T), true));
    for_each_lane(1, [&](uint32_t) { *cell = to_word(value); });
}

}  // namespace cuasc
