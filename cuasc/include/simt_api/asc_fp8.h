// Conversions of pairs of 8-bit floats.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/simt/conversions.h"

using __asc_fp8x2_storage_t = unsigned short;
enum __asc_saturation_t { __ASC_NOSAT, __ASC_SATFINITE };
enum __asc_fp8_interpretation_t { __ASC_E4M3, __ASC_E5M2 };

namespace cuasc {

inline uint8_t to_fp8(float value, __asc_saturation_t saturation, __asc_fp8_interpretation_t format)
{
    if (saturation == __ASC_SATFINITE) value = saturated(value, format == __ASC_E4M3 ? 448.0f : 57344.0f);
    return format == __ASC_E4M3 ? op<uint8_t>("encode_e4m3fn", value) : op<uint8_t>("encode_e5m2", value);
}

}  // namespace cuasc

CUASC_FUNCTION __asc_fp8x2_storage_t
__asc_cvt_float2_to_fp8x2(float2 v, __asc_saturation_t saturation, __asc_fp8_interpretation_t format)
{
    return cuasc::to_fp8(v.x, saturation, format) | cuasc::to_fp8(v.y, saturation, format) << 8;
}

#define CUASC_WIDENING(name, Pair, row) \
    CUASC_FUNCTION float2 name(Pair v) { return {cuasc::op<float>(row, v.x.bits), cuasc::op<float>(row, v.y.bits)}; }
CUASC_WIDENING(__e4m3x22float2, float8_e4m3x2_t, "decode_e4m3fn")
CUASC_WIDENING(__e5m2x22float2, float8_e5m2x2_t, "decode_e5m2")
#undef CUASC_WIDENING

#define CUASC_HIFLOAT8(Result, name)                                                                           \
    template <typename T>                                                                                      \
    inline Result name(T)                                                                                      \
    {                                                                                                          \
        static_assert(!sizeof(T), "[unsupported-api] cuasc stores hifloat8_t, but does not implement " #name); \
    }
CUASC_HIFLOAT8(hifloat8x2_t, __float22hif82_rh)
CUASC_HIFLOAT8(hifloat8x2_t, __float22hif82_rh_sat)
CUASC_HIFLOAT8(hifloat8x2_t, __float22hif82_rna)
CUASC_HIFLOAT8(hifloat8x2_t, __float22hif82_rna_sat)
CUASC_HIFLOAT8(float2, __hif822float2)
#undef CUASC_HIFLOAT8

#include "cuasc/restore_short_macros.h"
