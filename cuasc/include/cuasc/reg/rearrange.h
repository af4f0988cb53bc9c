// Moving lanes about within registers and masks.
#pragma once
#include "cuasc/reg/primitives.h"

namespace cuasc {

template <AscendC::Reg::HighLowPart side>
inline Handle pack(size_t narrow, Handle value)
{
    if constexpr (side == AscendC::Reg::HighLowPart::LOWEST) return deinterleave(narrow, 0, value, zeros());
    else return deinterleave(narrow, 0, zeros(), value);
}

}  // namespace cuasc

namespace AscendC::Reg {

enum class GatherMaskMode { NO_STORE_REG, STORE_REG };

#define CUASC_WEAVE(Name, weave)                                                                                      \
    template <typename T = DefaultType, typename RegT, cuasc::IfRegister<RegT> = 0>                                   \
    __simd_callee__ inline void Name(RegT& dst0, RegT& dst1, const RegT& src0, const RegT& src1)                      \
    {                                                                                                                 \
        using E = cuasc::Element<T, RegT>;                                                                            \
        CUASC_TAKES(Name, E, bool, CUASC_INTS, CUASC_FLOATS);                                                         \
        static_assert(cuasc::mask_width<E, RegT> <= 4, "[language-rule] " #Name " needs RegTraitNumTwo for 64 bits"); \
        cuasc::for_each_index<RegT>([&](auto k) {                                                                     \
            const cuasc::Handle a = cuasc::word(src0, k), b = cuasc::word(src1, k);                                   \
            cuasc::word(dst0, k) = weave(cuasc::mask_width<E, RegT>, 0, a, b);                                        \
            cuasc::word(dst1, k) = weave(cuasc::mask_width<E, RegT>, 1, a, b);                                        \
        });                                                                                                           \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    __simd_callee__ inline void Name(MaskReg& dst0, MaskReg& dst1, const MaskReg& src0, const MaskReg& src1)          \
    {                                                                                                                 \
        static_assert(sizeof(T) <= 4, "[language-rule] " #Name " of masks takes only types of 8, 16 and 32 bits");    \
        const cuasc::Handle a = src0.handle, b = src1.handle;                                                         \
        dst0.handle = weave(sizeof(T), 0, a, b);                                                                      \
        dst1.handle = weave(sizeof(T), 1, a, b);                                                                      \
    }
CUASC_WEAVE(Interleave, cuasc::interleave)
CUASC_WEAVE(DeInterleave, cuasc::deinterleave)
#undef CUASC_WEAVE

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename RegT,
          typename RegU, cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Pack(RegT& dst, const RegU& src)
{
    using To = cuasc::Element<T, RegT>;
    using From = cuasc::Element<U, RegU>;
    static_assert(std::is_unsigned_v<To> && std::is_integral_v<From> && sizeof(From) == 2 * sizeof(To),
                  "[language-rule] Pack gives uint8_t, uint16_t or uint32_t from an integer of twice the width");
    static_assert(RegU::REG_NUM == 1 || part == HighLowPart::LOWEST, "[language-rule] a pair takes only LOWEST");
    if constexpr (RegU::REG_NUM == 2) dst.handle = src.reg[0].handle;
    else dst.handle = cuasc::pack<part>(sizeof(To), src.handle);
}

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename RegT,
          typename RegU, cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void UnPack(RegT& dst, const RegU& src)
{
    using To = cuasc::Element<T, RegT>;
    using From = cuasc::Element<U, RegU>;
    CUASC_TAKES(UnPack, From, CUASC_INT8_32);
    constexpr bool is_alike = std::is_integral_v<To> && std::is_signed_v<To> == std::is_signed_v<From>;
    static_assert(is_alike && sizeof(To) == 2 * sizeof(From),
                  "[language-rule] UnPack gives the integer of twice the width and the same signedness");
    static_assert(RegT::REG_NUM == 1 || part == HighLowPart::LOWEST, "[language-rule] a pair takes only LOWEST");
    const cuasc::Handle low = src.handle, high = cuasc::compute<From>("shr", low, From{8 * sizeof(From)});
    if constexpr (RegT::REG_NUM == 2) dst.reg[0].handle = low, dst.reg[1].handle = high;
    else dst.handle = cuasc::interleave(sizeof(From), part == HighLowPart::HIGHEST, low, high);
}

template <HighLowPart part = HighLowPart::LOWEST>
__simd_callee__ inline void Pack(MaskReg& dst, const MaskReg& src)
{
    dst.handle = cuasc::pack<part>(1, src.handle);
}

template <HighLowPart part = HighLowPart::LOWEST>
__simd_callee__ inline void UnPack(MaskReg& dst, const MaskReg& src)
{
    dst.handle = cuasc::interleave(1, part == HighLowPart::HIGHEST, src.handle, cuasc::zeros());
}

template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename RegT>
__simd_callee__ inline void Squeeze(RegT& dst, const RegT& src, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(Squeeze, E, CUASC_INT8_32, half, float);
    dst.handle = cuasc::op<cuasc::Handle>("reg.squeeze", sizeof(E), src.handle, mask.handle);
    if constexpr (store == GatherMaskMode::STORE_REG) cuasc::op("reg.count_squeezed", sizeof(E), mask.handle);
}

template <typename T = DefaultType, typename RegT>
__simd_callee__ inline void Unsqueeze(RegT& dst, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(Unsqueeze, E, CUASC_INT8_32);
    dst.handle = cuasc::op<cuasc::Handle>("reg.count_below", sizeof(E), mask.handle);
}

}  // namespace AscendC::Reg
