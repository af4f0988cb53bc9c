// Sums, maxima and minima of a LocalTensor. The order of `mask` and `repeatTime` differs between the families.
#pragma once
#include "cuasc/vector/issue.h"

namespace cuasc {

template <typename T>
inline void fold(const char* name, const char* row, int32_t option, const Sweep& sweep, const LocalTensor<T>& dst,
                 const LocalTensor<T>& src)
{
    issue(name, row, option, sweep, lanes_of<T>, numbers(dst), numbers(src));
}

}  // namespace cuasc

namespace AscendC {

enum class ReduceOrder { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

// `dstRepStride` counts the results of one repeat.
#define CUASC_BY_REPEAT(Name, name, row, option, First, Second, ...)                                          \
    template <typename T, bool isSetMask = true>                                                              \
    __aicore__ inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, First, Second,          \
                                int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride __VA_ARGS__) \
    {                                                                                                         \
        const cuasc::Strides strides(1, dstRepStride, srcBlkStride, srcRepStride);                            \
        cuasc::fold(name, row, option, cuasc::repeated<isSetMask>(mask, repeatTime, strides), dst, src);      \
    }
#define CUASC_BY_GROUP(Name, row, size) \
    CUASC_BY_REPEAT(Name, "vector.reduce_groups", row, size, int32_t repeatTime, cuasc::Mask mask, )
#define CUASC_WHOLE_EXTREME(Name, row)                                                                     \
    CUASC_BY_REPEAT(Name, "vector.extreme_of_repeats", row, static_cast<int32_t>(order), cuasc::Mask mask, \
                    int32_t repeatTime, , ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX)
CUASC_BY_GROUP(PairReduceSum, "add", 2)
CUASC_BY_GROUP(BlockReduceSum, "add", cuasc::kBlockBytes / sizeof(T))
CUASC_BY_GROUP(BlockReduceMax, "max", cuasc::kBlockBytes / sizeof(T))
CUASC_BY_GROUP(BlockReduceMin, "min", cuasc::kBlockBytes / sizeof(T))
CUASC_BY_REPEAT(WholeReduceSum, "vector.reduce_groups", "add", cuasc::lanes_of<T>, cuasc::Mask mask,
                int32_t repeatTime, )
CUASC_WHOLE_EXTREME(WholeReduceMax, "max")
CUASC_WHOLE_EXTREME(WholeReduceMin, "min")
#undef CUASC_BY_REPEAT
#undef CUASC_BY_GROUP
#undef CUASC_WHOLE_EXTREME

template <typename T, bool isSetMask = true>
__aicore__ inline void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                                       int32_t mask, int32_t /* dstBlkStride */, int32_t srcBlkStride,
                                       int32_t dstRepStride, int32_t srcRepStride)
{
    WholeReduceSum<T, isSetMask>(dst, src, mask, repeatTime, dstRepStride, srcBlkStride, srcRepStride);
}

// One result for the whole source. The temporary is not needed.
#define CUASC_OF_ALL(Name, name, row, counted_option, option, ...)                                           \
    template <typename T, bool isSetMask = true>                                                             \
    __aicore__ inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, \
                                int32_t count __VA_ARGS__)                                                   \
    {                                                                                                        \
        cuasc::fold(name, row, counted_option, cuasc::counted(count), dst, src);                             \
    }                                                                                                        \
    template <typename T>                                                                                    \
    __aicore__ inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, \
                                cuasc::Mask mask, int32_t repeatTime, int32_t srcRepStride __VA_ARGS__)      \
    {                                                                                                        \
        const cuasc::Strides strides(1, 1, 1, srcRepStride);                                                 \
        cuasc::fold(name, row, option, cuasc::repeated<true>(mask, repeatTime, strides), dst, src);          \
    }
CUASC_OF_ALL(ReduceSum, "vector.sum", "", cuasc::kIsA2, false, )  // there it adds the repeats' sums in sequence
CUASC_OF_ALL(ReduceMax, "vector.extreme", "max", calIndex, calIndex, , bool calIndex = false)
CUASC_OF_ALL(ReduceMin, "vector.extreme", "min", calIndex, calIndex, , bool calIndex = false)
#undef CUASC_OF_ALL

// The result of the latest ReduceSum.
template <typename T>
__aicore__ inline T GetAccVal() { return cuasc::vector_result<T>("ACC_VAL"); }

}  // namespace AscendC
