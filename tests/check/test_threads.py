"""Races between SIMT threads, and the atomics, fences and barriers that rule them out."""

import numpy as np
import pytest
from check_support import HELPERS, findings_of, summary

SOURCE = (
    HELPERS
    + """
#define KERNEL(name)                                                     \\
    __simt_vf__ inline void name##_(__gm__ int*, __ubuf__ int*, int);    \\
    __global__ __aicore__ void name(__gm__ int* gm, int how)             \\
    {                                                                    \\
        __ubuf__ int ub[128];                                            \\
        asc_vf_call<Clear>(dim3(128), ub);                               \\
        asc_vf_call<name##_>(dim3(96), gm, ub, how);                     \\
    }                                                                    \\
    __simt_vf__ inline void name##_(__gm__ int* gm, __ubuf__ int* ub, int how)
__simt_vf__ inline void Clear(__ubuf__ int* ub) { ub[threadIdx.x] = 0; }
#define OWN gm[16 + blockIdx.x * 96 + threadIdx.x]

KERNEL(exchange)
{
    ub[threadIdx.x] = threadIdx.x + 1;  // <- write
    if (how == 0 || how == 3) asc_syncthreads();
    OWN = ub[how == 2 ? threadIdx.x ^ 1 : 95 - threadIdx.x];  // <- read
    if (how == 0) asc_syncthreads();
    if (how != 1) ub[threadIdx.x] = 0;  // <- reuse
}

KERNEL(barrier)
{
    if (how == 1 && threadIdx.x >= 80) return;
    for (int n = 0; n < (how == 2 ? 1 + threadIdx.x / 64 : 2); ++n) {
        if (how != 3 || threadIdx.x < 32) asc_syncthreads();  // <- barrier
    }
}

KERNEL(lanes)
{
    if (how == 0) ub[0] = 7;
    if (how == 1 && threadIdx.x < 32) ub[0] = threadIdx.x;  // <- write
    if (how == 2) asc_atomic_add(ub, 1), asc_atomic_add(gm, 1);
    if (how == 3) gm[0] += 1;  // <- count
    if (how == 4) ((__ubuf__ uint8_t*)ub)[threadIdx.x % 32 * 3 + threadIdx.x / 32] = threadIdx.x;
}

// Every warp of every core adds to a plain counter, under a lock.
KERNEL(lock)
{
    __gm__ int* word = gm + (how >= 2 && how != 4 ? 4 * blockIdx.x : 0);
    if (laneid()) return;
    while (asc_atomic_cas(word, 0, 1)) {}
    word[1] += 1;  // <- count
    if (how == 0) asc_threadfence();
    if (how == 2 || how == 4) asc_threadfence_block();
    asc_atomic_exch(word, 0);
}

// Warp 0 of core 0 writes, a warp of core 1 passes the news on, and a warp of core 2 reads.
KERNEL(relay)
{
    __gm__ volatile int* flags = gm + 4;
    if (threadIdx.x != 32 * blockIdx.x) return;
    if (blockIdx.x == 0) {
        gm[0] = 5;  // <- write
        if (how != 1) asc_threadfence();
        flags[0] = 1;
    } else if (blockIdx.x == 1) {
        while (!flags[0]) {}
        if (how == 1) asc_threadfence();
        asc_atomic_exch(gm + 5, 1);
    } else {
        constexpr auto hint = LD_L2CacheType::L2_CACHE_HINT_NORMAL_FV;
        if (how == 3) while (!__ldg<hint, L1CacheType::NON_CACHEABLE>(gm + 5)) {}
        else if (how == 4) while (!__ldg<hint, L1CacheType::CACHEABLE>(gm + 5)) {}  // <- cached
        else while (!asc_ldcg(gm + 5)) {}
        gm[1] = gm[0];  // <- read
    }
}

// Warp 0 fills a volatile slot and announces it, and warp 1 takes it.
KERNEL(mailbox)
{
    __ubuf__ volatile int *slot = ub, *flag = ub + 8;
    if (threadIdx.x == 0) {
        *slot = 5;  // <- write
        if (how == 0) asc_threadfence();
        if (how == 1) asc_threadfence_block();
        *flag = 1;
        if (how == 3) asc_threadfence();
    } else if (threadIdx.x == 32) {
        while (how != 5 && !*flag) {}
        while (how == 4 && !*slot) {}
        for (int n = 0; n < 2; ++n) OWN += *slot;  // <- read
    }
}

// The scalar unit takes it instead.
__simt_vf__ inline void Post(__ubuf__ volatile int* ub, int how)
{
    ub[8 + threadIdx.x] = threadIdx.x;  // <- write
    if (how == 0) asc_threadfence();
    if (threadIdx.x == 0) asc_atomic_exch((__ubuf__ int*)ub, 1);
}

__global__ __aicore__ void ring(__gm__ int* gm, int how)
{
    __ubuf__ volatile int ub[40];
    ub[0] = 0;
    Event(PIPE_S, PIPE_V);
    asc_vf_call<Post>(dim3(32), ub, how);
    while (!ub[0]) {}
    gm[16 * GetBlockIdx()] = ub[20];  // <- read
}

KERNEL(bins)
{
    asc_atomic_add(ub + (how == 2 ? 0 : threadIdx.x % 5), 1);  // <- count
    if (how == 0) asc_syncthreads();
    if (threadIdx.x == 0) OWN = ub[0];  // <- flush
}

// Core 1 writes a cell in each round. A warp of core 0 hears of it, does much else, and tells the warp that reads.
// Such long ways make the checker index its graph, and only the last round goes wrong.
KERNEL(rounds)
{
    __gm__ int *sent = gm, *taken = gm + 1, *unfenced = gm + 3, *cells = gm + 16;
    for (int round = 1; round <= 20 && !laneid(); ++round) {
        const int fault = round == 20 ? how : 0;
        if (blockIdx.x == 1 && threadIdx.x == 0) {
            while (asc_ldcg(taken) < round - 1) {}
            cells[32 + round] = 1;
            if (fault == 1) asc_threadfence(), asc_atomic_exch(sent, round);
            cells[round] = 1;  // <- write
            asc_atomic_exch(unfenced, round);
            if (fault != 1) asc_threadfence(), asc_atomic_exch(sent, round);
        } else if (blockIdx.x == 0 && threadIdx.x == 0) {
            while (asc_ldcg(unfenced) < round) {}
            while (fault != 2 && asc_ldcg(sent) < round) {}
            for (int n = 0; n < 300; ++n) asc_atomic_add(ub + 8, 1);
            asc_atomic_exch(ub, round);
            while (asc_ldcg(sent) < round) {}
        } else if (blockIdx.x == 0 && threadIdx.x == 32) {
            while (*(__ubuf__ volatile int*)ub < round) {}
            gm[2] += cells[round];  // <- read
            asc_atomic_exch(taken, round);
        }
    }
}

// The block that ends last sums what all blocks wrote.
KERNEL(last_block)
{
    if (threadIdx.x == 64) gm[16 + blockIdx.x] = 1;  // <- write
    if (how == 0) asc_syncthreads();
    if (threadIdx.x == 0 && (asc_threadfence(), asc_atomic_add(gm, 1)) == gridDim.x - 1) {
        for (int block = 0; block < gridDim.x; ++block) gm[1] += gm[16 + block];  // <- read
        gm[0] = 0;
    }
}
"""
)

CASES = {
    "barriers": ("exchange", 0, []),
    "no barrier": ("exchange", 1, ["data-race read write"]),
    "a warp keeps program order": ("exchange", 2, []),
    "no second barrier": ("exchange", 3, ["data-race reuse read"]),
    "all threads reach the barrier": ("barrier", 0, []),
    "some have returned": ("barrier", 1, ["data-race barrier"]),
    "some loop longer": ("barrier", 2, ["data-race barrier"]),
    "some go round it": ("barrier", 3, ["data-race barrier"]),
    "all write one value": ("lanes", 0, []),
    "lanes write different values": ("lanes", 1, ["data-race write"]),
    "atomics": ("lanes", 2, []),
    "a plain counter": ("lanes", 3, ["data-race count"]),
    "neighbouring bytes": ("lanes", 4, []),
    "a lock": ("lock", 0, []),
    "a lock without its fence": ("lock", 1, ["data-race count"]),
    "a block's lock with a block fence": ("lock", 2, []),
    "a block's lock without it": ("lock", 3, ["data-race count"]),
    "a block fence does not reach other cores": ("lock", 4, ["data-race count"]),
    "a chain of flags": ("relay", 0, []),
    "only the writer's fence publishes": ("relay", 1, ["data-race read write"]),
    "a load past the cache acquires": ("relay", 3, []),
    "a cached load does not": ("relay", 4, ["data-race cached", "data-race read write"]),
    "a volatile slot and a fence": ("mailbox", 0, []),
    "the same with a block fence": ("mailbox", 1, []),
    "a volatile slot needs the fence too": ("mailbox", 2, ["data-race read write"]),
    "a fence after the flag is too late": ("mailbox", 3, ["data-race read write"]),
    "a slot that is polled itself": ("mailbox", 4, []),
    "a volatile word that nothing announces": ("mailbox", 5, []),
    "a ring for the scalar unit": ("ring", 0, []),
    "a ring without its fence": ("ring", 1, ["data-race read write"]),
    "atomics, a barrier and a read": ("bins", 0, []),
    "no barrier after the atomics": ("bins", 1, ["data-race count flush"]),
    "nor when all take turns on one word": ("bins", 2, ["data-race count flush"]),
    "a long way round": ("rounds", 0, []),
    "a write after its release": ("rounds", 1, ["data-race read write"]),
    "an acquire after the news was passed on": ("rounds", 2, ["data-race read write"]),
    "a barrier publishes": ("last_block", 0, []),
    "another warp's fence does not": ("last_block", 1, ["data-race read write"]),
}


def lines_of(kernel, how, blocks=3, **options):
    found = findings_of(SOURCE, kernel, blocks, np.zeros(16 + 96 * blocks, np.int32), how, **options)
    return {frozenset(line.split()) for line in summary(SOURCE, found)}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_findings_do_not_depend_on_the_schedule(case, seed):
    kernel, how, expected = CASES[case]
    assert lines_of(kernel, how, seed=seed) == {frozenset(line.split()) for line in expected}


@pytest.mark.parametrize("kernel", ["lock", "last_block"])
def test_order_carries_over_to_later_waves(kernel):
    assert lines_of(kernel, 0, blocks=70) == set()
    assert len(lines_of(kernel, 1, blocks=70)) == 1


def test_a_finding_names_both_threads():
    (finding,) = findings_of(SOURCE, "relay", 3, np.zeros(16, np.int32), 1)
    assert "by core 2, thread 64, at byte 0 of argument gm" in str(finding)
    assert "that write is here, by core 0, thread 0" in str(finding)
