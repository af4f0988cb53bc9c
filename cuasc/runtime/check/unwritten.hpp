// Notes the reads of bytes that were never written, and keeps what a replay of the launch needs.
//
// Such a read is no finding yet: kernels compute on padding all the time. A replay decides whether it matters.
#pragma once
#include "check/state.hpp"

namespace cuasc::check {

INLINE void note_unwritten(Checker& all, uint32_t site, uint64_t address, ReadKind kind) {
    if (all.noted[site] >> kind & 1) return;
    all.noted[site] |= 1 << kind;
    all.unwritten_reads.append(all.budget, {kind, site, address, all.event_count});
}

INLINE void add_stretch(Checker& all, Growing<Original>& stretches, uint64_t address, uint64_t size) {
    Original* const last = stretches.size ? stretches.end() - 1 : nullptr;
    if (last && !last->repeats && last->address + last->size == address) last->size += size;
    else stretches.append(all.budget, {address, size});
}

// Whether the host or an earlier launch has written all these bytes of GM.
INLINE bool is_written(const Allocation& memory, uint64_t offset, uint64_t size) {
    if (!memory.written) return true;
    const uint64_t* const words = reinterpret_cast<const uint64_t*>(memory.written);
    const uint64_t last = offset + size - 1;
    uint64_t missing = 0;
    for (uint64_t at = offset / 64; at <= last / 64; ++at) {
        const uint64_t from = at == offset / 64 ? ~0ull << offset % 64 : ~0ull;
        missing |= ~words[at] & from & (at == last / 64 ? ~0ull >> (63 - last % 64) : ~0ull);
    }
    return !missing;
}

// Bytes that this launch has not written. `is_first` if it has not read them either.
inline void read_unstamped(Maker& maker, const Allocation& memory, uint64_t offset, uint64_t size, bool is_first) {
    const ReadKind kind = maker.how & IS_TAIL ? REGISTER_TAIL : UNWRITTEN;
    if (!memory.is_global) return note_unwritten(maker.all, maker.site, memory.start, kind);
    for (uint64_t at = offset, end = offset + size; at < end;) {
        if (const uint64_t count = minimum(end - at, 64 - at % 64); is_written(memory, at, count)) {
            at += count;
        } else if (!(memory.written[at / 8] >> at % 8 & 1)) {
            note_unwritten(maker.all, maker.site, memory.start + at, kind);
            if (!is_first) return;
            const uint64_t count = at % 8 == 0 && at + 8 <= end && !memory.written[at / 8] ? 8 : 1;
            add_stretch(maker.all, maker.all.garbage, memory.start + at, count), at += count;
        } else {
            ++at;
        }
    }
}

// The launch's first write to these bytes of GM.
inline void keep_original(Checker& all, Allocation& memory, uint64_t offset, uint64_t size, const uint8_t* before) {
    constexpr uint64_t PERIOD = Original::PERIOD;
    const bool repeats = size >= 8 * PERIOD && !__builtin_memcmp(before, before + PERIOD, size - PERIOD);
    const uint64_t kept = repeats ? PERIOD : size;
    if (repeats) all.originals.append(all.budget, {memory.start + offset, size, true});
    else add_stretch(all, all.originals, memory.start + offset, size);
    move_bytes(all.original_bytes.extend(all.budget, kept), before, kept);
    if (!memory.written) return;
    const uint64_t end = offset + size, first = minimum(align_up(offset, 8), end), last = maximum(end / 8 * 8, first);
    for (uint64_t at = offset; at < first; ++at) memory.written[at / 8] |= 1 << at % 8;
    memset(memory.written + first / 8, 0xFF, (last - first) / 8);
    for (uint64_t at = last; at < end; ++at) memory.written[at / 8] |= 1 << at % 8;
}

// Private memory has no shadow. A value that merely looks like poison costs only a replay.
inline void read_private(Checker& all, const Core& core, const Event& event, uint64_t address, uint32_t thread) {
    const bool in_function = event.how & IN_FUNCTION;
    const List<uint8_t>& memory = in_function ? core.vector_private : core.scalar_private;
    const uint64_t offset = address - PRIVATE_START + uint64_t(thread) * core.call.private_bytes;
    if (event.how & IS_WRITE || all.noted[event.site] || !holds(0, memory.size, offset, event.size)) return;
    for (uint64_t at = offset; at < offset + event.size; ++at) {
        if (memory[at] != uint8_t(core.wave->poison >> at % 2 * 8)) return;
    }
    note_unwritten(all, event.site, PRIVATE_START, UNWRITTEN);
}

}  // namespace cuasc::check
