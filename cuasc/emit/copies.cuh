// The copies of ops/copies.py, made by the lanes of one warp together.

enum CopyKind : uint32_t { COPY_IN, COPY_OUT, COPY_IN_PADDED };

// The addresses may differ from lane to lane, for as many copies as there are lanes. All else is the same.
struct Copy {
    uint32_t kind, site;
    uint64_t target, source, count, size, target_stride, source_stride;
    uint64_t extra[3];  // the limits of target and source; or the left pad, the right pad and the bytes to repeat
};

// Row `lane` goes from `source` to `target`. Several loads are under way before the first store needs one.
template <class Word>
INLINE void move_rows(uint8_t* target, const uint8_t* source, uint32_t rows, uint32_t size) {
    constexpr uint32_t IN_FLIGHT = 4;
    const uint32_t width = size / sizeof(Word), total = rows * width;
    for (uint32_t first = threadIdx.x % 32; first - threadIdx.x % 32 < total; first += 32 * IN_FLIGHT) {
        Word words[IN_FLIGHT];
#pragma unroll
        for (uint32_t turn = 0; turn < IN_FLIGHT; ++turn) {
            const uint32_t at = minimum(first + 32 * turn, total - 1);
            const uint64_t row = __shfl_sync(ALL_LANES, uint64_t(source), at / width);
            words[turn] = __ldcg(reinterpret_cast<const Word*>(row) + at % width);
        }
#pragma unroll
        for (uint32_t turn = 0; turn < IN_FLIGHT; ++turn) {
            const uint32_t at = minimum(first + 32 * turn, total - 1);
            const uint64_t row = __shfl_sync(ALL_LANES, uint64_t(target), at / width);
            if (first + 32 * turn < total) reinterpret_cast<Word*>(row)[at % width] = words[turn];
        }
    }
}

// One byte at a time, with pads, and past the ends of allocations: missing bytes read as poison and are not written.
INLINE void copy_bytes(const Context& c, const Copy& copy, uint64_t target, uint64_t source) {
    const bool pads = copy.kind == COPY_IN_PADDED;
    const uint64_t left = pads ? copy.extra[0] : 0, right = pads ? copy.extra[1] : 0, repeated = pads ? copy.extra[2] : 0;
    const bool packed = pads && copy.size == copy.target_stride && left + right == 0;
    const uint64_t bursts = packed ? 1 : copy.count, size = packed ? copy.count * copy.size : copy.size;
    const uint64_t padded = minimum(pads ? (left + size + right + 31) / 32 * 32 : size, c.launch.ub_bytes);
    for (uint64_t burst = 0; burst < minimum(bursts, c.launch.ub_bytes); ++burst) {
        for (uint64_t at = c.lane(); at < padded; at += 32) {
            const bool is_data = at - left < size;
            uint8_t byte = 0;
            if (is_data || (repeated && repeated <= size)) {
                const uint64_t index = is_data ? at - left : at % repeated;
                const uint64_t from = source + (burst + index / copy.size) * copy.source_stride + index % copy.size;
                const Region region = find_region(c.launch, c.core.ub, from);
                const bool exists = from - region.start < region.readable;
                byte = exists ? __ldcg(region.data + (from - region.start)) : uint8_t(*c.launch.scratch >> index % 2 * 8);
            }
            const uint64_t to = target + burst * copy.target_stride + at;
            const Region region = find_region(c.launch, c.core.ub, to);
            if (to - region.start < region.writable) region.data[to - region.start] = byte;
        }
        __syncwarp();
    }
}

INLINE void run_copies(const Context& c, const Copy& copy, uint32_t rows) {
    if (copy.count == 0 || copy.size == 0) return;
    const Launch& launch = c.launch;
    const Core& core = c.core;
    const bool pads = copy.kind == COPY_IN_PADDED, outward = copy.kind == COPY_OUT;
    const uint64_t padded = pads ? (copy.extra[0] + copy.size + copy.extra[1] + 31) / 32 * 32 : copy.size;
    const uint64_t ub_stride = outward ? copy.source_stride : copy.target_stride;
    const bool packed = copy.size == ub_stride && (pads ? copy.extra[0] + copy.extra[1] == 0 : outward || copy.size == copy.source_stride);
    const uint64_t source_span = (copy.count - 1) * copy.source_stride + copy.size;
    const uint64_t target_span = pads && packed ? (copy.count * copy.size + 31) / 32 * 32 : (copy.count - 1) * copy.target_stride + padded;

    const Region gm = find_region(launch, core.ub, outward ? copy.target : copy.source);
    const Region &from = outward ? core.ub : gm, &to = outward ? gm : core.ub;
    const bool is_sound = gm.start != UB_START && (outward ? copy.source : copy.target) % 32 == 0 &&
                          (copy.count == 1 || packed || ub_stride % 32 == 0) &&
                          (copy.source_stride | copy.target_stride) >> 32 == 0 &&
                          holds(to.start, to.writable, copy.target, target_span) &&
                          holds(from.start, from.readable + from.slack, copy.source, source_span) &&
                          (pads || copy.target + target_span <= copy.extra[0]);
    const bool is_clean = is_sound && holds(from.start, from.readable, copy.source, source_span) &&
                          (pads || copy.source + source_span <= copy.extra[1]);
    const bool is_mine = c.lane() < rows;
    if (is_mine && !is_clean) {
        c.report(!is_sound, copy.site, copy.target, copy.source, copy.count, copy.size, copy.target_stride,
                 copy.source_stride, copy.extra[0], copy.extra[1], copy.extra[2]);
    }
    __syncwarp();
    if (padded != copy.size || __any_sync(ALL_LANES, is_mine && !is_clean)) {
        for (uint32_t row = 0; row < rows; ++row) {
            copy_bytes(c, copy, __shfl_sync(ALL_LANES, copy.target, row), __shfl_sync(ALL_LANES, copy.source, row));
        }
        return;
    }
    uint8_t* target = to.data + (copy.target - to.start);
    const uint8_t* source = from.data + (copy.source - from.start);
    const uint32_t offsets = uint64_t(target) | uint64_t(source) | copy.size | (copy.count > 1 ? copy.target_stride | copy.source_stride : 0);
    const bool by_quads = !__any_sync(ALL_LANES, is_mine && offsets % 16), by_words = !__any_sync(ALL_LANES, is_mine && offsets % 4);
    for (uint32_t burst = 0; burst < copy.count; ++burst, target += copy.target_stride, source += copy.source_stride) {
        if (by_quads) move_rows<uint4>(target, source, rows, copy.size);
        else if (by_words) move_rows<uint32_t>(target, source, rows, copy.size);
        else move_rows<uint8_t>(target, source, rows, copy.size);
        __syncwarp();
    }
}

// A kernel may have many places that copy, and they need not each have the code.
__device__ __noinline__ void run_one_copy(const Context c, const Copy copy) { run_copies(c, copy, 1); }
