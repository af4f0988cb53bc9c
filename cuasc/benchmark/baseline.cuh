// The CUDA kernels that the CuPy backend is measured against: the algorithms of kernels/hash_table_mte_queue.asc,
// written by hand. They check no bounds, and keep the ring and the staging area in shared memory.
typedef unsigned int u32;
typedef unsigned long long u64;

constexpr u32 kAll = 0xFFFFFFFF, kThreads = 512, kRingSlots = 1024, kStagingBytes = 12 * 1024;
constexpr u64 kEmpty = ~0ull, kLocked = ~1ull;
enum Status : u32 { kInserted = 1, kUpdated, kBusy };

struct Bucket {
    u64 key;
    u32 state, unused;
};

__device__ __forceinline__ u32 hash(u64 bits) {
    bits = (bits ^ bits >> 33) * 0xFF51AFD7ED558CCDull;
    bits = (bits ^ bits >> 33) * 0xC4CEB9FE1A85EC53ull;
    return u32(bits ^ bits >> 33);
}

__device__ __forceinline__ u32 try_lock(Bucket* buckets, u32 capacity, u64 key, u32& bucket) {
    for (;; bucket = (bucket + 1) & (capacity - 1)) {
        const u64 seen = atomicCAS(&buckets[bucket].key, kEmpty, kLocked);
        if (seen == key) return atomicCAS(&buckets[bucket].key, key, kLocked) == key ? kUpdated : kBusy;
        if (seen >= kLocked) return seen == kEmpty ? kInserted : kBusy;
    }
}

extern "C" __global__ void __launch_bounds__(kThreads)
    warp_store(Bucket* buckets, float* table_rows, const u64* keys, const float* rows, u32* statuses, u32 count,
               u32 capacity, u32 dim) {
    const u32 lane = threadIdx.x % 32;
    for (u64 i = (blockIdx.x * kThreads + threadIdx.x) / 32; i < count; i += gridDim.x * kThreads / 32) {
        const u64 key = keys[i];
        u32 bucket = hash(key) & (capacity - 1), status = kBusy;
        do {
            if (lane == 0) status = try_lock(buckets, capacity, key, bucket);
        } while (__shfl_sync(kAll, status, 0) == kBusy);
        if (lane == 0) statuses[i] = buckets[bucket].state = status;
        bucket = __shfl_sync(kAll, bucket, 0);
        for (u32 column = lane; column < dim; column += 32) {
            table_rows[u64(bucket) * dim + column] = rows[i * dim + column];
        }
        __threadfence();
        __syncwarp();
        if (lane == 0) atomicExch(&buckets[bucket].key, key);
    }
}

struct Ring {
    u32 reserved, filled, moved, claimed, published, warps_done;
    struct {
        u64 from, to, slot, key;
    } tasks[kRingSlots];
};

__device__ __forceinline__ u32 peek(const u32& id) { return __shfl_sync(kAll, u32(*(const volatile u32*)&id), 0); }

__device__ __forceinline__ void advance(u32& id, u32 from, u32 to) {
    __threadfence_block();
    while (peek(id) != from) {}
    if (threadIdx.x % 32 == 0) atomicExch(&id, to);
}

__device__ __forceinline__ void publish(Ring& ring) {
    const u32 lane = threadIdx.x % 32, first = peek(ring.claimed), end = peek(ring.moved);
    if (first == end || !__any_sync(kAll, lane == 0 && atomicCAS(&ring.claimed, first, end) == first)) return;
    for (u32 id = first + lane; id < end; id += 32) {
        atomicExch((u64*)ring.tasks[id % kRingSlots].slot, ring.tasks[id % kRingSlots].key);
    }
    advance(ring.published, first, end);
}

// A tile of rows goes into shared memory and out again, as it goes through UB on the chip.
template <class Word>
__device__ __forceinline__ void move_rows(Ring& ring, Word* staging, u32 first, u32 count, u32 row_bytes) {
    constexpr u32 kTile = kStagingBytes / sizeof(Word), kInFlight = 8;
    const u32 width = row_bytes / sizeof(Word), lane = threadIdx.x % 32;
    for (u32 start = 0; start < count * width; start += kTile) {
        const u32 end = count * width < start + kTile ? count * width : start + kTile;
        for (u32 at = start + lane; at < end; at += 32 * kInFlight) {
            Word words[kInFlight];
#pragma unroll
            for (u32 turn = 0; turn < kInFlight; ++turn) {
                const u32 word = at + 32 * turn < end ? at + 32 * turn : at;
                words[turn] = __ldcg((const Word*)ring.tasks[(first + word / width) % kRingSlots].from + word % width);
            }
#pragma unroll
            for (u32 turn = 0; turn < kInFlight; ++turn) {
                if (at + 32 * turn < end) staging[at + 32 * turn - start] = words[turn];
            }
        }
#pragma unroll 4
        for (u32 at = start + lane; at < end; at += 32) {
            ((Word*)ring.tasks[(first + at / width) % kRingSlots].to)[at % width] = staging[at - start];
        }
    }
}

extern "C" __global__ void __launch_bounds__(kThreads + 32)
    mte_queue(Bucket* buckets, float* table_rows, const u64* keys, const float* rows, u32* statuses, u32 count,
              u32 capacity, u32 dim) {
    __shared__ Ring ring;
    __shared__ uint4 staging[kStagingBytes / 16];
    const u32 lane = threadIdx.x % 32;
    if (threadIdx.x == 0) {
        ring.reserved = ring.filled = ring.moved = ring.claimed = ring.published = ring.warps_done = 0;
    }
    __syncthreads();

    if (threadIdx.x >= kThreads) {
        for (u32 moved = 0;;) {
            const bool all_done = peek(ring.warps_done) == kThreads / 32;
            const u32 waiting = peek(ring.filled) - moved;
            if (waiting == 0 && all_done) return;
            if (waiting == 0) continue;
            if (dim % 4 == 0) move_rows(ring, staging, moved, waiting, 4 * dim);
            else move_rows(ring, (u32*)staging, moved, waiting, 4 * dim);
            __threadfence();
            __syncwarp();
            moved += waiting;
            if (lane == 0) atomicExch(&ring.moved, moved);
        }
    }

    u64 i = blockIdx.x * kThreads + threadIdx.x;
    u32 end = 0, bucket = i < count ? hash(keys[i]) & (capacity - 1) : 0;
    while (__any_sync(kAll, i < count)) {
        const u64 key = i < count ? keys[i] : 0;
        const u32 status = i < count ? try_lock(buckets, capacity, key, bucket) : kBusy;
        if (const u32 lanes = __ballot_sync(kAll, status != kBusy)) {
            const u32 first = __shfl_sync(kAll, lane == 0 ? atomicAdd(&ring.reserved, __popc(lanes)) : 0u, 0);
            end = first + __popc(lanes);
            while (peek(ring.published) + kRingSlots < end) publish(ring);
            if (status != kBusy) {
                ring.tasks[(first + __popc(lanes & ((1u << lane) - 1))) % kRingSlots] = {
                    u64(rows + i * dim), u64(table_rows + u64(bucket) * dim), u64(&buckets[bucket].key), key};
                statuses[i] = buckets[bucket].state = status;
                i += gridDim.x * kThreads;
                if (i < count) bucket = hash(keys[i]) & (capacity - 1);
            }
            advance(ring.filled, first, end);
        }
        publish(ring);
    }
    if (lane == 0) atomicAdd(&ring.warps_done, 1u);
    while (peek(ring.published) < end) publish(ring);
}
