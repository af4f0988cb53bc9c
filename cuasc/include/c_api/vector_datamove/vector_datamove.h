// The C API's byte-granular copies, in their dav-3510 form. Strides are in bytes, from start to start.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/data_copy.h"

enum class asc_store_l2_cache_mode : uint8_t { NOTALLOC_CLEAN };

namespace cuasc {

// A hint for L2, which changes no result: an integer or any of the cache enums.
struct CacheHint {
    template <typename T, typename = std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>>>
    CacheHint(T) {}
};

template <typename T>
constexpr bool has_byte_copies = CUASC_ARCH == 3510;

}  // namespace cuasc

template <typename T>
__aicore__ inline void asc_copy_gm2ub_align(__ubuf__ T* dst, const __gm__ cuasc::Exactly<T>* src, uint32_t n_burst,
                                            uint32_t len_burst, uint8_t left_pad, uint8_t right_pad, bool pad_select,
                                            cuasc::CacheHint, uint64_t src_stride, uint32_t dst_stride)
{
    static_assert(cuasc::has_byte_copies<T>, "[unsupported-api] cuasc has asc_copy_gm2ub_align for dav-3510 only");
    const bool repeats_first = !pad_select && left_pad == 0 && right_pad == 0;
    cuasc::op("core.copy_in_padded", dst, src, n_burst, len_burst, uint64_t{dst_stride}, src_stride,
              left_pad * sizeof(T), right_pad * sizeof(T), repeats_first ? sizeof(T) : 0);
}

template <typename T>
__aicore__ inline void asc_copy_ub2gm_align(__gm__ T* dst, const __ubuf__ cuasc::Exactly<T>* src, uint32_t n_burst,
                                            uint32_t len_burst, cuasc::CacheHint, uint64_t dst_stride,
                                            uint32_t src_stride)
{
    static_assert(cuasc::has_byte_copies<T>, "[unsupported-api] cuasc has asc_copy_ub2gm_align for dav-3510 only");
    const cuasc::Bursts bursts{n_burst, len_burst, dst_stride, src_stride};
    cuasc::copy("core.copy_out", cuasc::operand(dst), cuasc::operand(src), bursts);
}

#include "cuasc/restore_short_macros.h"
