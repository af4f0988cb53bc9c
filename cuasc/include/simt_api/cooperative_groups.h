// Groups of threads: the block, tiles of a warp, and the lanes that are together.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_warp_functions.h"

namespace cooperative_groups {

class thread_block {
public:
    __simt_callee__ static void sync() { asc_syncthreads(); }
    __simt_callee__ static unsigned int num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
    __simt_callee__ static unsigned int size() { return num_threads(); }
    __simt_callee__ static unsigned int thread_rank()
    {
        return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    }
    __simt_callee__ static dim3 group_index() { return blockIdx; }
    __simt_callee__ static dim3 thread_index() { return threadIdx; }
    __simt_callee__ static dim3 dim_threads() { return blockDim; }
};

__simt_callee__ inline thread_block this_thread_block() { return {}; }

}  // namespace cooperative_groups

namespace cuasc {

// Some lanes of one warp. They already run in step, so `sync` only orders memory.
class LaneGroup {
public:
    __simt_callee__ LaneGroup(uint32_t lanes, uint32_t index, uint32_t count)
        : lanes_(lanes), index_(index), count_(count) {}

    __simt_callee__ void sync() const { asc_threadfence_block(); }
    __simt_callee__ unsigned long long num_threads() const { return __popc(lanes_); }
    __simt_callee__ unsigned long long size() const { return num_threads(); }
    __simt_callee__ unsigned long long thread_rank() const { return __popc(lanes_ & lanemask_lt()); }
    __simt_callee__ unsigned long long meta_group_rank() const { return index_; }
    __simt_callee__ unsigned long long meta_group_size() const { return count_; }
    __simt_callee__ int32_t any(int32_t p) const { return (asc_ballot(p) & lanes_) != 0; }
    __simt_callee__ int32_t all(int32_t p) const { return !any(!p); }

protected:
    uint32_t lanes_, index_, count_;
};

}  // namespace cuasc

namespace cooperative_groups {

template <unsigned int Size, typename Parent = void>
class thread_block_tile : public cuasc::LaneGroup {
    static_assert(Size > 0 && (Size & (Size - 1)) == 0, "[language-rule] a tile's size must be a power of two");
    static_assert(Size <= warpSize, "[unsupported-api] cuasc implements tiles of at most 32 threads");

public:
    __simt_callee__ thread_block_tile(uint32_t rank_in_parent, uint32_t parent_size)
        : LaneGroup(~0u >> (warpSize - Size) << first(), rank_in_parent / Size, (parent_size + Size - 1) / Size) {}
    template <typename Other>
    __simt_callee__ thread_block_tile(const thread_block_tile<Size, Other>& other) : LaneGroup(other) {}

    static constexpr unsigned long long num_threads() { return Size; }
    static constexpr unsigned long long size() { return Size; }
    __simt_callee__ uint32_t ballot(int32_t p) const { return (asc_ballot(p) & lanes_) >> first(); }
    template <typename T>
    __simt_callee__ T shfl(T value, int32_t rank) const { return asc_shfl(value, rank, Size); }
    template <typename T>
    __simt_callee__ T shfl_up(T value, uint32_t delta) const { return asc_shfl_up(value, delta, Size); }
    template <typename T>
    __simt_callee__ T shfl_down(T value, uint32_t delta) const { return asc_shfl_down(value, delta, Size); }
    template <typename T>
    __simt_callee__ T shfl_xor(T value, uint32_t mask) const { return asc_shfl_xor(value, mask, Size); }

private:
    __simt_callee__ static uint32_t first() { return cuasc::group_start(Size); }
};

class coalesced_group : public cuasc::LaneGroup {
public:
    __simt_callee__ explicit coalesced_group(uint32_t lanes) : LaneGroup(lanes, 0, 1) {}

    // Bit i is the vote of the thread of rank i.
    __simt_callee__ uint32_t ballot(int32_t p) const { return asc_reduce_add(uint32_t(p != 0) << thread_rank()); }
    template <typename T>
    __simt_callee__ T shfl(T value, uint32_t rank) const { return asc_shfl(value, lane_of(rank % size())); }
    template <typename T>
    __simt_callee__ T shfl_up(T value, uint32_t delta) const
    {
        return shfl(value, thread_rank() - delta * (delta <= thread_rank()));
    }
    template <typename T>
    __simt_callee__ T shfl_down(T value, uint32_t delta) const
    {
        return shfl(value, thread_rank() + delta * (thread_rank() + delta < size()));
    }

private:
    // A binary search for the last lane that has at most `rank` members below it.
    __simt_callee__ uint32_t lane_of(uint32_t rank) const
    {
        uint32_t lane = 0;
        for (uint32_t step = warpSize / 2; step > 0; step /= 2) {
            lane += step * (__popc(lanes_ & ((1u << (lane + step)) - 1)) <= rank);
        }
        return lane;
    }
};

__simt_callee__ inline coalesced_group coalesced_threads() { return coalesced_group(asc_activemask()); }

template <unsigned int Size, typename Parent>
__simt_callee__ inline thread_block_tile<Size, Parent> tiled_partition(const Parent& parent)
{
    static_assert(!std::is_same_v<Parent, coalesced_group>, "[unsupported-api] cuasc cannot tile a coalesced_group");
    return {uint32_t(parent.thread_rank()), uint32_t(parent.size())};
}

template <typename Group>
__simt_callee__ inline void sync(const Group& group) { group.sync(); }

}  // namespace cooperative_groups

#include "cuasc/restore_short_macros.h"
