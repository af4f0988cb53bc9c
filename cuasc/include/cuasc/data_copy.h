// DataCopy: whole 32-byte blocks between GM and UB, or within UB.
#pragma once
#include "cuasc/tensors.h"

namespace AscendC {

// Lengths and gaps count 32-byte blocks. A gap runs from the end of one burst to the start of the next.
struct DataCopyParams {
    uint16_t blockCount = 1, blockLen = 0, srcStride = 0, dstStride = 0;

    constexpr DataCopyParams() = default;
    constexpr DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap) {}
};

}  // namespace AscendC

namespace cuasc {

// In bytes, with strides from start to start. See ops/copies.py.
struct Bursts {
    uint64_t count, size, target_stride, source_stride;
};

template <typename T>
inline Bursts bursts_of(uint32_t elements)
{
    return {1, bytes_of<T>(elements) / kBlockBytes * kBlockBytes, 0, 0};
}

template <typename T>
inline Bursts bursts_of(const AscendC::DataCopyParams& params)
{
    const uint64_t size = params.blockLen * kBlockBytes;
    return {params.blockCount, size, size + params.dstStride * kBlockBytes, size + params.srcStride * kBlockBytes};
}

inline void copy(const char* name, uint64_t target, uint64_t source, Bursts bursts, uint64_t target_limit = kNoLimit,
                 uint64_t source_limit = kNoLimit)
{
    op(name, target, source, bursts.count, bursts.size, bursts.target_stride, bursts.source_stride, target_limit,
       source_limit);
}

}  // namespace cuasc

namespace AscendC {

#define CUASC_DATA_COPY(Amount)                                                                                       \
    template <typename T>                                                                                             \
    __aicore__ inline void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, Amount amount)             \
    {                                                                                                                 \
        cuasc::copy("core.copy_in", dst.cuasc_address, cuasc::operand(src.GetPhyAddr()), cuasc::bursts_of<T>(amount), \
                    dst.cuasc_limit);                                                                                 \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    __aicore__ inline void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, Amount amount)             \
    {                                                                                                                 \
        cuasc::copy("core.copy_out", cuasc::operand(dst.GetPhyAddr()), src.cuasc_address,                             \
                    cuasc::bursts_of<T>(amount), cuasc::kNoLimit, src.cuasc_limit);                                   \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    __aicore__ inline void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, Amount amount)              \
    {                                                                                                                 \
        cuasc::copy("core.copy_within", dst.cuasc_address, src.cuasc_address, cuasc::bursts_of<T>(amount),            \
                    dst.cuasc_limit, src.cuasc_limit);                                                                \
    }

CUASC_DATA_COPY(uint32_t)
CUASC_DATA_COPY(const DataCopyParams&)
#undef CUASC_DATA_COPY

}  // namespace AscendC
