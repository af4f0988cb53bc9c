// The state of the scheduler on a CPU. A round gives each block a turn, in order.
#pragma once
#include "cpu/fiber.hpp"
#include "cpu/warps.hpp"

namespace cuasc {

// A turn ends after a fixed amount of work, not of time, so that every run has the same order.
constexpr uint64_t TURN_WORK = 512 * FUEL;
constexpr uint32_t MOST_WRITTEN_ALLOCATIONS = 32;

// The C library's, with room for any platform's form of them. Zeros are their initial values.
struct alignas(16) Lock { uint64_t words[8]; };
struct alignas(16) Condition { uint64_t words[8]; };
struct Moment { int64_t seconds, nanoseconds; };

extern "C" {
void* aligned_alloc(unsigned long alignment, unsigned long size);
void free(void*);
int clock_gettime(int clock, Moment*);
int pthread_create(unsigned long* thread, const void* attributes, void* (*function)(void*), void* argument);
int pthread_join(unsigned long thread, void** result);
int pthread_mutex_lock(Lock*);
int pthread_mutex_unlock(Lock*);
int pthread_cond_wait(Condition*, Lock*);
int pthread_cond_broadcast(Condition*);
}

inline int64_t nanoseconds() {
    Moment now;
    clock_gettime(1, &now);
    return now.seconds * 1'000'000'000 + now.nanoseconds;
}

struct Turns {
    uint32_t block;  // in the wave
    uint64_t round;  // the last in which it has had its whole turn
    uint64_t next_breath;  // the work after which it looks at the time
    bool is_interrupted, is_direct, holds_order;
    const uint8_t* wanted;  // an allocation that it waits to write
    Stretch granted[2][2];  // all around its judged hints, by whether in GM and whether for loads too
    uint64_t retired_counts[2];
    Clock retired_ends[2];  // of their times
};

// A ring of the accesses that have left one part of the table of hazards.
struct Retired {
    static constexpr uint32_t SLOTS = 256;
    alignas(64) uint32_t keys[SLOTS], spans[SLOTS];
    InFlight accesses[SLOTS];
};

struct alignas(64) CpuCore : Core, Turns {
    Fiber fiber;
    Retired retired[2];
};

// The writes to GM that a block has made ahead of its turn: for each a `Deferred`, and then its bytes.
struct Deferred {
    uint8_t* target;
    uint64_t size;
};

struct alignas(64) WriteLog {
    uint8_t* data;
    uint64_t size;
    Deferred* last;
};

// A signal between cores that an observer has heard of, until it is taken.
struct Travelling {
    uint64_t channel, signal;
    uint32_t core;
};

struct Rounds {
    uint64_t round, rounds_left, work_left, signal_count, chances;
    int64_t deadline;
    uint32_t next, oldest;  // the first block that no thread has taken, and the first whose turn has not ended
    bool in_round, is_stopping, is_parallel, has_long_turns;
    bool wants_order, is_ordered;  // some core has asked for it; that was in an earlier round
    const uint8_t* written[MOST_WRITTEN_ALLOCATIONS];
    uint32_t written_count;
};

struct Scheduler : Wave, Rounds {
    Lock lock, order;
    Condition changed;
    List<Travelling> sent, delivered;
    Site no_site;
    WriteLog logs[MOST_THREADS];
    CpuCore storage[MOST_CORES];  // the host finds them at the end, each with its `SharedState` first
};

INLINE CpuCore& cpu(Core& core) { return static_cast<CpuCore&>(core); }
INLINE Scheduler& scheduler_of(const Core& core) { return *static_cast<Scheduler*>(core.wave); }

template <class T> INLINE T peek(const T& shared) { return __atomic_load_n(&shared, __ATOMIC_ACQUIRE); }
template <class T> INLINE void publish(T& shared, T value) { __atomic_store_n(&shared, value, __ATOMIC_RELEASE); }

inline void release_order(CpuCore& core) {
    if (core.holds_order) pthread_mutex_unlock(&scheduler_of(core).order);
    core.holds_order = false;
}

inline void end_turn(CpuCore& core) {
    release_order(core);
    core.fiber.suspend();
}

// Lets the host see to signals and time limits. The turn goes on afterwards.
inline void interrupt(CpuCore& core) {
    core.is_interrupted = true;
    end_turn(core);
}

inline void mind_the_time(CpuCore& core) {
    if (core.spent < core.next_breath) return;
    core.next_breath = core.spent + FUEL;
    release_order(core);
    if (nanoseconds() > scheduler_of(core).deadline) interrupt(core);
}

}  // namespace cuasc
