// Bitwise operations, shifts, comparisons, and choosing and filling lanes.
#pragma once
#include "cuasc/modes.h"
#include "cuasc/reg/arithmetic.h"

namespace cuasc {

template <typename T>
inline Handle complement(Handle a)
{
    return compute<Unsigned<sizeof(T)>>("xor", a, static_cast<Unsigned<sizeof(T)>>(-1));
}

// Every count past the width acts alike, and this one fits any T.
template <typename T>
inline T shift_count(uint16_t count)
{
    return op<uint16_t>("min", count, uint16_t{8 * sizeof(T)});
}

template <typename T, AscendC::CMPMODE mode, typename RegT, typename Second>
inline void compare_lanes(MaskReg& dst, const RegT& a, const MaskReg& mask, const Second& second)
{
    CUASC_TAKES(a comparison, T, CUASC_INTS, CUASC_FLOATS);
    const auto holds = [&](auto k) {
        return compare<T>(relation_name<mode>().text, mask_part<RegT>(mask, k), part(a, k), second(k));
    };
    if constexpr (RegT::REG_NUM == 1) dst.handle = holds(Index<0>{});
    else dst.handle = deinterleave(1, 0, holds(Index<0>{}), holds(Index<1>{}));
}

template <typename T, typename S>
inline Handle fill_as(S scalar)
{
    if constexpr (std::is_class_v<T> && sizeof(T) == 1) {
        static_assert(std::is_integral_v<S>, "[language-rule] Duplicate takes the bits of an 8-bit or 4-bit float");
        return fill(static_cast<uint8_t>(scalar));
    } else {
        return fill(static_cast<T>(scalar));
    }
}

}  // namespace cuasc

namespace AscendC::Reg {

enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };

CUASC_BINARY(And, MaskMergeMode, CUASC_ROW("and", a, b), bool, CUASC_INTS)
CUASC_BINARY(Or, MaskMergeMode, CUASC_ROW("or", a, b), bool, CUASC_INTS)
CUASC_BINARY(Xor, MaskMergeMode, CUASC_ROW("xor", a, b), bool, CUASC_INTS)
CUASC_UNARY(Not, MaskMergeMode, cuasc::complement<E>(a), CUASC_INTS, half, float)

#define CUASC_SHIFT(Name, row)                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,  \
              typename RegT, typename RegU>                                                                     \
    __simd_callee__ inline void Name(RegT& dst, const RegT& src, const RegU& counts, const MaskReg& mask)       \
    {                                                                                                           \
        using Count = std::make_signed_t<cuasc::Unsigned<sizeof(cuasc::Element<T, RegT>)>>;                     \
        static_assert(std::is_same_v<cuasc::Element<U, RegU>, Count> && RegT::REG_NUM == RegU::REG_NUM,         \
                      "[language-rule] the counts of " #Name " are signed, and as wide as the data");           \
        CUASC_LANEWISE(Name, return CUASC_ROW(row, a, cuasc::part(counts, k)), CUASC_INTS);                     \
    }                                                                                                           \
    template <typename T = DefaultType, typename S, MaskMergeMode mode = MaskMergeMode::ZEROING, typename RegT> \
    __simd_callee__ inline void Name##s(RegT& dst, const RegT& src, S count, const MaskReg& mask)               \
    {                                                                                                           \
        CUASC_LANEWISE(Name##s, return CUASC_ROW(row, a, cuasc::shift_count<E>(count)), CUASC_INTS);            \
    }
CUASC_SHIFT(ShiftLeft, "shl")
CUASC_SHIFT(ShiftRight, "shr")
#undef CUASC_SHIFT

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename RegT>
__simd_callee__ inline void Compare(MaskReg& dst, const RegT& a, const RegT& b, const MaskReg& mask)
{
    cuasc::compare_lanes<cuasc::Element<T, RegT>, mode>(dst, a, mask, [&](auto k) { return cuasc::part(b, k); });
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename RegT, typename S>
__simd_callee__ inline void Compares(MaskReg& dst, const RegT& a, S scalar, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    cuasc::compare_lanes<E, mode>(dst, a, mask, [&](auto) { return static_cast<E>(scalar); });
}

template <typename T = DefaultType, typename RegT, cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Select(RegT& dst, const RegT& a, const RegT& b, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(Select, E, bool, CUASC_INTS, CUASC_FLOATS);
    cuasc::for_each_index<RegT>([&](auto k) {
        constexpr size_t width = cuasc::mask_width<E, RegT>;
        cuasc::word(dst, k) = cuasc::select(width, mask.handle, cuasc::word(a, k), cuasc::word(b, k));
    });
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename RegT,
          cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Move(RegT& dst, const RegT& src, const MaskReg& mask)
{
    static_assert(mode == MaskMergeMode::MERGING, "[language-rule] Move takes only MaskMergeMode::MERGING");
    CUASC_LANEWISE(Move, return a, bool, CUASC_INTS, CUASC_FLOATS);
}

template <typename T = DefaultType, typename RegT, cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Move(RegT& dst, const RegT& src)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(Move, E, bool, CUASC_INTS, CUASC_FLOATS);
    cuasc::for_each_index<RegT>([&](auto k) { cuasc::word(dst, k) = cuasc::word(src, k); });
}

template <typename T = DefaultType, typename S, typename RegT, cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Duplicate(RegT& dst, S scalar)
{
    cuasc::assign(dst, [&](auto) { return cuasc::fill_as<cuasc::Element<T, RegT>>(scalar); });
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename RegT,
          std::enable_if_t<!std::is_same_v<S, RegT>, int> = 0>
__simd_callee__ inline void Duplicate(RegT& dst, S scalar, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    cuasc::assign_active<E, mode>(dst, mask, [&](auto) { return cuasc::fill_as<E>(scalar); });
}

template <typename T = DefaultType, HighLowPart pos = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename RegT>
__simd_callee__ inline void Duplicate(RegT& dst, const RegT& src, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    static_assert(pos == HighLowPart::LOWEST, "[language-rule] Duplicate takes only HighLowPart::LOWEST");
    const auto first = cuasc::op<cuasc::Handle>("reg.fill_from_first", sizeof(E), cuasc::part(src, cuasc::Index<0>{}));
    cuasc::assign_active<E, mode>(dst, mask, [&](auto) { return first; });
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename S, typename RegT,
          cuasc::IfRegister<RegT> = 0>
__simd_callee__ inline void Arange(RegT& dst, S start)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(Arange, E, CUASC_SIGNED, half, float);
    cuasc::assign(dst, [&](auto k) {
        constexpr const char* row = order == IndexOrder::INCREASE_ORDER ? "add" : "sub";
        const auto lanes = cuasc::op<cuasc::Handle>("reg.lane_numbers", cuasc::type_name<E>(), int{k});
        return CUASC_ROW(row, static_cast<E>(start), lanes);
    });
}

}  // namespace AscendC::Reg
