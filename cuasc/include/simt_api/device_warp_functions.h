// Votes, shuffles and reductions. Each acts on the lanes of the warp that are together at the call.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/vector_functions.h"

__simt_callee__ inline uint32_t laneid() { return cuasc::op<uint32_t>("input.lane"); }
__simt_callee__ inline uint32_t lanemask_eq() { return 1u << laneid(); }
__simt_callee__ inline uint32_t lanemask_lt() { return lanemask_eq() - 1; }
__simt_callee__ inline uint32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
__simt_callee__ inline uint32_t lanemask_gt() { return ~lanemask_le(); }
__simt_callee__ inline uint32_t lanemask_ge() { return ~lanemask_lt(); }

__simt_callee__ inline uint32_t asc_ballot(int32_t p) { return cuasc::op<uint32_t>("warp.ballot", p != 0); }
__simt_callee__ inline uint32_t asc_activemask() { return asc_ballot(1); }
__simt_callee__ inline int32_t asc_any(int32_t p) { return asc_ballot(p) != 0; }
__simt_callee__ inline int32_t asc_all(int32_t p) { return asc_ballot(!p) == 0; }

namespace cuasc {

// Small integers are promoted, as they would be by a set of overloads.
template <typename T>
using Promoted = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int32_t, T>;

template <typename T>
inline Promoted<T> shuffle(T value, uint32_t source_lane)
{
    static_assert(!std::is_class_v<T> || is_narrow_pair<T>,
                  "[language-rule] a shuffle takes a number or a pair of 16-bit floats");
    using Bits = std::conditional_t<is_narrow_pair<T>, uint32_t, decltype(operand(Promoted<T>{}))>;
    const Bits bits = __builtin_bit_cast(Bits, Promoted<T>(value));
    return __builtin_bit_cast(Promoted<T>, op<Bits>("warp.shuffle", bits, source_lane % warpSize));
}

// The first lane of this lane's group. The plain case stays visibly the same for a whole warp.
inline uint32_t group_start(uint32_t width) { return width == warpSize ? 0 : laneid() - laneid() % width; }

template <typename T>
inline Promoted<T> reduce(const char* combine, T value)
{
    static_assert(is_one_of<Promoted<T>, int32_t, uint32_t, float, half>,
                  "[language-rule] warp reductions take int32_t, uint32_t, float or half");
    return op<Promoted<T>>("warp.reduce", Text{combine}, Promoted<T>(value));
}

}  // namespace cuasc

template <typename T>
__simt_callee__ inline auto asc_shfl(T value, int32_t source, int32_t width = warpSize)
{
    return cuasc::shuffle(value, cuasc::group_start(width) + uint32_t(source) % uint32_t(width));
}

template <typename T>
__simt_callee__ inline auto asc_shfl_up(T value, uint32_t delta, int32_t width = warpSize)
{
    return cuasc::shuffle(value, delta <= laneid() - cuasc::group_start(width) ? laneid() - delta : laneid());
}

template <typename T>
__simt_callee__ inline auto asc_shfl_down(T value, uint32_t delta, int32_t width = warpSize)
{
    return cuasc::shuffle(value, delta < cuasc::group_start(width) + width - laneid() ? laneid() + delta : laneid());
}

template <typename T>
__simt_callee__ inline auto asc_shfl_xor(T value, int32_t mask, int32_t width = warpSize)
{
    const uint32_t source = laneid() ^ mask;
    return cuasc::shuffle(value, source < cuasc::group_start(width) + width ? source : laneid());
}

template <typename T>
__simt_callee__ inline auto asc_reduce_add(T value) { return cuasc::reduce("add", value); }
template <typename T>
__simt_callee__ inline auto asc_reduce_max(T value) { return cuasc::reduce("max", value); }
template <typename T>
__simt_callee__ inline auto asc_reduce_min(T value) { return cuasc::reduce("min", value); }

#include "cuasc/restore_short_macros.h"
