// What a thread knows of the emulated machine: its place, its memory, and the log that the host reads.
// Nothing here traps, since a trap would ruin the CUDA context for the rest of the process.

struct Region {
    uint64_t start, readable, writable;  // an emulated address, and how many bytes may be accessed from there
    uint8_t* data;
};

// machine/cuda_runner.py fills this in, field for field.
struct Launch {
    const Region* regions;  // in order of address
    uint64_t region_count;
    const uint64_t* cores;  // for each CUDA block: its UB's address, its block index, and its arguments
    uint64_t ub_bytes, static_ub_bytes;
    uint8_t* private_memory;
    uint8_t* frames;
    uint64_t* status;  // the number of words logged, whether the clock was read, and whether each block is unfinished
    uint32_t* reported;  // for each site
    uint64_t* log;
    uint64_t log_capacity;
    uint64_t* scratch;  // poison for a refused load to read, then a word for a refused store to write
    uint64_t threads[3], blocks[3];
    uint64_t resuming, budget, cycle;
};

struct Shared {
    uint64_t block, arguments[ARGUMENTS + 1];
    Region ub, regions[ARGUMENTS + 1];  // the region that each argument points into
};

INLINE Region find_region(const Launch& launch, const Region& ub, uint64_t address) {
    if (address - ub.start < ub.readable) return ub;
    uint32_t low = 0, high = launch.region_count;
    while (high - low > 1) {
        const uint32_t middle = (low + high) / 2;
        if (launch.regions[middle].start <= address) low = middle;
        else high = middle;
    }
    return high ? launch.regions[low] : ub;
}

struct Context {
    const Launch& launch;
    const Shared& shared;
    uint32_t thread;

    INLINE uint64_t argument(int index) const { return shared.arguments[index]; }
    INLINE uint32_t threads_x() const { return launch.threads[0]; }
    INLINE uint32_t threads_y() const { return launch.threads[1]; }
    INLINE uint32_t threads_z() const { return launch.threads[2]; }
    INLINE uint32_t thread_count() const { return threads_x() * threads_y() * threads_z(); }
    INLINE uint32_t thread_x() const { return thread < threads_x() ? thread : thread % threads_x(); }
    INLINE uint32_t thread_y() const { return thread / threads_x() % threads_y(); }
    INLINE uint32_t thread_z() const { return thread / threads_x() / threads_y(); }
    INLINE uint32_t lane() const { return thread % 32; }
    INLINE uint32_t blocks_x() const { return launch.blocks[0]; }
    INLINE uint32_t blocks_y() const { return launch.blocks[1]; }
    INLINE uint32_t blocks_z() const { return launch.blocks[2]; }
    INLINE uint32_t block_num() const { return blocks_x() * blocks_y() * blocks_z(); }
    INLINE uint32_t block_index() const { return shared.block; }
    INLINE uint32_t block_x() const { return block_index() < blocks_x() ? block_index() : block_index() % blocks_x(); }
    INLINE uint32_t block_y() const { return block_index() / blocks_x() % blocks_y(); }
    INLINE uint32_t block_z() const { return block_index() / blocks_x() / blocks_y(); }
    INLINE uint64_t ub_start() const { return UB_START; }
    INLINE uint32_t static_ub_bytes() const { return launch.static_ub_bytes; }
    INLINE uint64_t private_start() const { return PRIVATE_START; }
    INLINE uint64_t slot() const { return uint64_t(blockIdx.x) * THREADS * FOLD + thread; }

    INLINE int64_t cycle() const {
        launch.status[1] = 1;
        return launch.cycle;
    }

    INLINE const Region& region_of(int argument) const { return shared.regions[argument]; }
    INLINE const Region& ub_region() const { return shared.ub; }
    INLINE Region private_region() const {
        return {PRIVATE_START, PRIVATE_BYTES, PRIVATE_BYTES, launch.private_memory + slot() * PRIVATE_BYTES};
    }

    // A record is the site, the CUDA block, the thread, and the site's operands.
    template <class... Words>
    INLINE void log(uint64_t site, Words... operands) const {
        const uint64_t record[] = {site, blockIdx.x, thread, operands...};
        constexpr uint64_t size = 3 + sizeof...(Words);
        const uint64_t at = atomicAdd(launch.status, size);
        if (at + size > launch.log_capacity) return;
        for (uint32_t word = 0; word < size; ++word) launch.log[at + word] = record[word];
    }

    template <class... Words>
    INLINE void report(uint32_t site, Words... operands) const {
        if (atomicExch(launch.reported + site, 1u) == 0) log(site, operands...);
    }

    template <class T, bool Writes>
    INLINE static bool holds(const Region& region, uint64_t address) {
        const uint64_t offset = address - region.start, size = Writes ? region.writable : region.readable;
        return offset < size && size - offset >= sizeof(T);
    }

    // Where an emulated address really is. The host works out why an access was refused.
    template <class T, bool Writes>
    INLINE T* locate(const Region& likely, uint64_t address, uint32_t site) const {
        if (address % sizeof(T) == 0) {
            if (holds<T, Writes>(likely, address)) return reinterpret_cast<T*>(likely.data + (address - likely.start));
            const bool is_private = PRIVATE_BYTES && address - PRIVATE_START < PRIVATE_BYTES;
            const Region found = is_private ? private_region() : find_region(launch, shared.ub, address);
            if (holds<T, Writes>(found, address)) return reinterpret_cast<T*>(found.data + (address - found.start));
        }
        report(site, address);
        return reinterpret_cast<T*>(launch.scratch + Writes);
    }
};
