// Runs a CUDA kernel on the host: one fiber for each thread, with blocks, warps and lanes in seeded random order.
// It fails where a *_sync names other lanes than those that arrive.
#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

struct Index {
    unsigned x, y, z;
};
enum Meeting { kSyncWarp, kBallot, kShuffle, kSyncBlock };

extern "C" {
Index threadIdx, blockIdx, blockDim, gridDim;
}

namespace {

constexpr size_t kStackBytes = 1 << 17;
constexpr unsigned kBarriers = 16, kCyclesPerMeeting = 1000;
constexpr unsigned kLongestTurn = 8;  // meetings that a warp gets through before another may run

struct Fiber {
    jmp_buf place;
    enum { kNew, kReady, kWaiting, kEnded } state = kNew;
    Meeting kind;
    unsigned mask, source;
    unsigned long long value, result;
};

Fiber fibers[1024];
jmp_buf scheduler;
void (*entry)(void**);
void** arguments;
const char* problem;
unsigned at_barrier[kBarriers];
bool barrier_opened;
long long cycles;

void Pause()
{
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

void Live()
{
    Pause();
    while (true) {
        entry(arguments);
        fibers[threadIdx.x].state = Fiber::kEnded;
        Pause();
    }
}

void Create(unsigned thread)
{
    static void* stacks[1024];
    if (!stacks[thread]) stacks[thread] = std::malloc(kStackBytes);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[thread], 0, kStackBytes};
    makecontext(&context, Live, 0);
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

__attribute__((noinline)) void Resume(unsigned thread)
{
    threadIdx.x = thread;
    if (!_setjmp(scheduler)) _longjmp(fibers[thread].place, 1);
}

// Lets each group of lanes go whose members have all arrived.
bool ReleaseLanes(Fiber* warp, unsigned lanes)
{
    bool released = false;
    for (unsigned lane = 0; lane < lanes; ++lane) {
        const Fiber& first = warp[lane];
        if (first.state != Fiber::kWaiting || first.kind == kSyncBlock) continue;
        if (!(first.mask >> lane & 1)) problem = "a lane is missing from the mask of its own *_sync";
        unsigned arrived = 0, votes = 0;
        for (unsigned other = 0; other < lanes; ++other) {
            const Fiber& fiber = warp[other];
            if (fiber.state != Fiber::kWaiting || fiber.kind != first.kind || fiber.mask != first.mask) continue;
            arrived |= 1u << other;
            votes |= unsigned(fiber.value != 0) << other;
        }
        if (arrived != first.mask) continue;
        for (unsigned other = 0; other < lanes; ++other) {
            if (!(arrived >> other & 1)) continue;
            Fiber& fiber = warp[other];
            if (first.kind == kShuffle && !(arrived >> fiber.source & 1)) {
                problem = "a shuffle reads a lane outside its mask";
            }
            fiber.result = first.kind == kShuffle ? warp[fiber.source].value : votes;
            fiber.state = Fiber::kReady;
        }
        released = true;
    }
    return released;
}

// A barrier's number is in `source`, and the number of threads that it waits for in `mask`.
void ArriveAtBarrier(unsigned id, unsigned expected)
{
    if (++at_barrier[id] < expected) return;
    at_barrier[id] = 0, barrier_opened = true;
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
        Fiber& fiber = fibers[thread];
        if (fiber.state == Fiber::kWaiting && fiber.kind == kSyncBlock && fiber.source == id) {
            fiber.state = Fiber::kReady;
        }
    }
}

void RunBlock(unsigned threads, std::minstd_rand& random)
{
    for (unsigned thread = 0; thread < threads; ++thread) {
        if (fibers[thread].state == Fiber::kNew) Create(thread);
        fibers[thread].state = Fiber::kReady;
    }
    std::fill_n(at_barrier, kBarriers, 0);
    std::vector<unsigned> warps;
    for (barrier_opened = true; (barrier_opened || !warps.empty()) && !problem;) {
        if (std::exchange(barrier_opened, false)) {
            warps.resize((threads + 31) / 32);
            std::iota(warps.begin(), warps.end(), 0);
        }
        const size_t chosen = random() % warps.size();
        const unsigned first = warps[chosen] * 32, lanes = std::min(32u, threads - first);
        bool can_go_on = true;
        for (unsigned turn = random() % kLongestTurn + 1; turn > 0 && can_go_on; --turn) {
            const unsigned start = random(), step = random() | 1;
            for (unsigned count = 0; count < 32; ++count) {
                const unsigned lane = (start + count * step) % 32;
                if (lane < lanes && fibers[first + lane].state == Fiber::kReady) Resume(first + lane);
            }
            can_go_on = ReleaseLanes(fibers + first, lanes);
            cycles += kCyclesPerMeeting;
        }
        if (!can_go_on) warps.erase(warps.begin() + chosen);
    }
    const auto has_ended = [](const Fiber& fiber) { return fiber.state == Fiber::kEnded; };
    if (!problem && !std::all_of(fibers, fibers + threads, has_ended)) {
        problem = "a *_sync or a barrier waits for threads that never arrive";
    }
}

}  // namespace

extern "C" unsigned long long standin_meet(Meeting kind, unsigned mask, unsigned long long value, unsigned source)
{
    Fiber& fiber = fibers[threadIdx.x];
    fiber.state = Fiber::kWaiting, fiber.kind = kind, fiber.mask = mask, fiber.value = value, fiber.source = source;
    if (kind == kSyncBlock) ArriveAtBarrier(source, mask);
    Pause();
    return fiber.result;
}

extern "C" long long standin_clock() { return cycles; }
extern "C" void standin_misaligned() { problem = "a misaligned access, which is error 716 on the GPU"; }

// Returns what went wrong, or null.
extern "C" const char* standin_launch(void (*kernel)(void**), void** values, unsigned blocks, unsigned threads,
                                      unsigned seed)
{
    entry = kernel, arguments = values, problem = nullptr;
    gridDim = {blocks, 1, 1}, blockDim = {threads, 1, 1};
    std::minstd_rand random(seed);
    std::vector<unsigned> order(blocks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    for (size_t at = 0; at < blocks && !problem; ++at) {
        blockIdx.x = order[at];
        RunBlock(threads, random);
    }
    if (problem) {
        for (Fiber& fiber : fibers) fiber.state = Fiber::kNew;
    }
    return problem;
}
