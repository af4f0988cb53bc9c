// The state of a wave and of its cores, and what the machine asks of the scheduler of its target.
#pragma once
#include "numerics/evaluate.hpp"

namespace cuasc {

using Operand = uint64_t;  // a number's bits, or the address of a register

// An instruction that declines has changed nothing. The host then runs its array function, which also reports faults.
enum Status : uint32_t { DONE, BLOCKED, DECLINED };

struct Core;
struct Site;
using Run = Status (*)(Core&, Site&, Operand*);
struct Event;
using Observer = void (*)(Core&, const Event&);
using EntryPoint = void (*)(Core&);
using Touches = bool (*)(const Operand*, uint64_t address, uint64_t size);

template <Name> constexpr uint32_t special_index = ~0u;
template <Name call> constexpr uint64_t routes_of(uint32_t arch);  // a bit for each source and target
template <Name source, Name target> constexpr uint64_t fitting_modes = 0;  // a bit for each quantisation mode

#include "generated/layouts.hpp"

struct alignas(64) Register {
    uint8_t bytes[VECTOR_BYTES];

    template <class T> INLINE T* lanes() { return reinterpret_cast<T*>(bytes); }
    template <class T> INLINE const T* lanes() const { return reinterpret_cast<const T*>(bytes); }
};

// Memory that outlives a launch, so that the next need not allocate.
struct Storage {
    uint8_t* data;
    uint64_t capacity;
};

// These do not return if the host ends the launch.
SHARED void grow(Core&, Storage&, uint64_t bytes);
SHARED void ask_host(Core&, RequestKind, Site&, Operand* operands, uint64_t detail = 0);
// Call before touching what other cores touch. From then on the cores take turns in a fixed order.
SHARED void in_order(Core&);

template <class T>
struct List : Storage {
    uint64_t size;

    INLINE T* begin() const { return reinterpret_cast<T*>(data); }
    INLINE T* end() const { return begin() + size; }
    INLINE T& operator[](uint64_t index) const { return begin()[index]; }

    // Pointers into the list are stale afterwards. A team calls it together, before a member changes the list alone.
    INLINE void reserve(Core& core, uint64_t count) {
        if (UNLIKELY(count * sizeof(T) > capacity)) grow(core, *this, count * sizeof(T));
    }

    INLINE T* resize(Core& core, uint64_t count) {
        reserve(core, count), size = count;
        return begin();
    }

    INLINE T& append(Core& core, T item) { return resize(core, size + 1)[size - 1] = item; }

    INLINE void remove(T* item) {
#pragma unroll 1
        for (--size; item != end(); ++item) item[0] = item[1];
    }

    // The item with this `key`, which starts as zeros.
    INLINE T& find(Core& core, uint64_t key) {
#pragma unroll 1
        for (T& item : *this) {
            if (item.key == key) return item;
        }
        return append(core, {key});
    }
};

struct Stretch {
    uint64_t start, end;
};

// Where an access last found memory. It is dropped whenever it may have become wrong.
struct Hint {
    uint64_t start, count;  // elements that may be accessed in place
    uint64_t shift;  // from an address to the real one
    uint64_t deferred_bytes;  // of GM that may be written, but only through `defer_write`
    Stretch quiet;  // where an observer need not hear of loads
    uint32_t log_size;
    uint16_t how;  // of its site
    bool is_judged;  // so it is among the core's `judged_hints`
};

constexpr uint32_t PIPES = 8, EVENT_IDS = 8;

// PIPE_FIX takes the place of PIPE_ALL, and every number that is no pipe shares the last.
constexpr uint32_t pipe_index(uint64_t pipe) {
    return pipe < PIPE_ALL ? pipe : pipe == PIPE_FIX ? PIPE_ALL : PIPES - 1;
}

// A pipe's work is over if its time is less than what its column has here. The last column is `EARLY`.
struct Clock {
    uint32_t at[PIPES];
};

struct Signal {
    Clock clock;
    uint32_t next;  // of its flag, or of the spare ones
    bool is_posted;
};

struct Flag {
    uint64_t key;  // its id and its two pipes
    uint32_t newest;  // of the signals that wait to be taken, which form a ring
    int32_t balance;  // its sets less its waits, in the order of the program
    uint32_t last_set;  // a site
};

// Its operands follow it in the queue.
struct Task {
    Run run;
    Site* site;
    uint64_t number;
    uint32_t operand_count, has_started;
    // As the scalar unit had them when it issued this.
    Clock known;
    uint64_t freed;
};

struct PipeQueue {
    uint64_t head, queued, ended;
};

struct Pool {
    uint64_t start, size, used[SPACES], buffers;
    uint32_t hardware;
    bool is_pipe;  // then it has all of every memory
};

struct Buffer {
    uint64_t key;  // its word
    uint64_t start;
    uint32_t size, last_use;  // a signal
    uint32_t filler;  // the pipe that must wait for the last use
    uint32_t origin, queue, freed_at;  // the site of its InitBuffer, its queue's handle, and the site of FreeTensor
    uint8_t event;  // the two pipes of which it holds an event id, or 0
    bool is_taken, is_freed;
};

struct Queue {
    uint64_t first;
    uint32_t count, members, turn, length;  // `members` is where its buffers' numbers start in that list
};

struct Entry {
    uint64_t queue, buffer;
    uint32_t filled, user;  // a signal, and the pipe that waits for it
};

struct Mutex {
    uint64_t key;
    uint32_t unlocked;  // a signal
    bool is_locked;
};

struct Cell {
    uint64_t key, value;
};

// The on-chip memory that one LocalTensor or buffer was given.
struct Extent {
    uint64_t start;
    uint32_t size, site;
};

// An access: runs of `size` bytes that start `stride` apart, or with no stride one run.
struct InFlight {
    uint64_t start;
    uint32_t span, size, stride;
    uint32_t site, call, time, how;  // `call` is the site that started its vector function
};

// All around the accesses of one kind that have left the table.
struct Forgotten {
    Stretch bytes;
    uint32_t end;  // of their times
};

// A finding that waits for the end of its instruction.
struct Suspicion {
    InFlight earlier, later;
    Stretch bytes;
    uint64_t hash;  // of those
    Fault fault;
    bool is_open, needs_change;
};

constexpr uint32_t TABLE_PART = 16, TABLE_SLOTS = 3 * TABLE_PART;
constexpr uint32_t MOST_UB_BYTES = 1 << 18, MARKED_PAGE_BYTES = 4096, MOST_MARKED_SITES = (1 << 15) - 1;

// What machine/order.hpp and machine/hazards.hpp keep.
struct OrderState {
    Clock known[PIPES], sent_out;
    alignas(64) uint32_t keys[TABLE_SLOTS], spans[TABLE_SLOTS];
    InFlight in_flight[TABLE_SLOTS];
    uint64_t used_slots, freed, freed_at_issue;  // the last two have a bit for each of the first buffers
    // For each familiar slot, a bit for the others that meet it and for the buffers that it starts in.
    uint64_t buffers_under[2 * TABLE_PART];
    uint32_t neighbours[2 * TABLE_PART], familiar_slots;
    uint8_t recent_slots[128];  // by a hash of an access
    uint32_t now, spare_signal, call_site, turns[3];
    Forgotten forgotten[2][3][2];  // by whether in GM, by the pipe, and by whether written
    Suspicion suspicion;
    alignas(8) bool is_marked[2 * MOST_UB_BYTES / MARKED_PAGE_BYTES];
    bool has_news, has_raw_stores, has_unlisted_extents, pools_overlap;
};

// The lists hold all state that has no fixed size.
struct CoreLists {
    List<Operand> tasks[PIPES];
    List<Pool> pools;
    List<Buffer> buffers;
    List<Queue> queues;
    List<uint32_t> members;
    List<Entry> entries;  // of all queues, in order
    List<Mutex> mutexes;
    List<Signal> signals;
    List<Flag> flags;
    List<Extent> extents;
    List<uint16_t> marks;  // for each block of UB a site that has read it, and then for each one that has written it
    List<Cell> tags, list_items;
    List<Hint> hints;
    List<uint32_t> judged_hints;  // those that hold what `judge_element` has granted
    List<uint8_t> scalar_private, vector_private, frames, scratch;
    List<Accumulator> accumulators;
    List<uint8_t> sums;  // of those accumulators
};

// The elements of an atomic copy.
struct AtomicType {
    void (*combine)(uint32_t operation, uint8_t* target, const uint8_t* values, uint64_t size);
    uint64_t size;
};

// The function that the V pipe is running.
struct VectorCall {
    const Operand* arguments;
    uint32_t threads[3], warps;  // no warps while no SIMT function runs
    uint32_t private_bytes, first_thread;  // of the warp whose turn it is
    const struct ThreadFunction* function;
    bool is_running;
};

// All of this is zero at a core's start.
struct CoreState : SharedState, OrderState {
    uint32_t busy;  // a bit for each pipe that has queued tasks
    uint32_t latest_pipe;
    uint64_t spent;  // work in this turn, in units of about one scalar operation
    uint64_t tasks_queued;
    uint8_t* memories[SPACES];
    struct Wave* wave;
    Observer observer;
    uint32_t index, block_index;
    bool is_cube;
    PipeQueue pipes[PIPES];
    uint8_t recent_flags[64];  // by a hash of a flag's key, where it last was in the list
    uint8_t held_events[PIPES * PIPES];  // how many ids the queues hold
    uint8_t reserved_events[256];
    uint32_t reserved_mutexes;
    uint32_t awaited_flag;  // the cross-core flag that the scalar unit last waited for
    uint32_t recent_buffers[64];  // by a buffer's number in its pool, where it last was in the list
    int32_t latest_accesses[SITE_HINTS], latest_steps[SITE_HINTS];  // of instructions in GM, as their low bits
    uint16_t recent_ends[TEAM_SIZE == 1 ? 512 : 2];  // of the scattered ones among those, hashed
    Extent latest_buffers;  // the first of the last InitBuffer
    VectorCall call;
    AtomicType atomic_types[2];  // of MTE3, and of FIX
    // For the watchdog: where it stands, its control values at its last loop, and how often it has moved on since.
    Site* place;
    uint64_t control, vector_control, moves;
    uint64_t compare_mask[2];  // for an instruction that takes or gives that register as an operand
    uint64_t nowhere;  // takes the place of an element that does not exist
};

struct Core : CoreState, CoreLists {};

// What the cores of a wave change together.
struct Exchange {
    List<Channel> arrivals, releases;
};

struct Wave : Settings, Exchange {
    Register poison_register;
    Core* cores[MOST_CORES];  // the vector cores, and then the cube cores
    uint32_t core_count, vector_cores;
};

}  // namespace cuasc
