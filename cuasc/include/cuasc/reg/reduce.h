// Reductions and histograms.
#pragma once
#include "cuasc/reg/primitives.h"

namespace AscendC::Reg {

enum class ReduceType { SUM, MAX, MIN };
enum class PairReduce { SUM };
enum class HistogramsBinType { BIN0, BIN1 };
enum class HistogramsType { FREQUENCY, ACCUMULATE };

}  // namespace AscendC::Reg

namespace cuasc {

// Folds each `group` lanes into one. The results are packed from lane 0.
template <AscendC::Reg::ReduceType type, typename To, typename From, MaskMergeMode mode, typename... Parts>
inline Handle reduce(size_t group, const MaskReg& mask, Parts... parts)
{
    using AscendC::Reg::ReduceType;
    static_assert(mode == MaskMergeMode::ZEROING, "[language-rule] a reduction takes only MaskMergeMode::ZEROING");
    constexpr const char* row = type == ReduceType::SUM ? "add" : type == ReduceType::MAX ? "max" : "min";
    return op<Handle>("reg.reduce", Text{row}, type_name<To>(), type_name<From>(), group, mask.handle, parts...);
}

}  // namespace cuasc

namespace AscendC::Reg {

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename RegT, typename RegU>
__simd_callee__ inline void Reduce(RegT& dst, const RegU& src, const MaskReg& mask)
{
    using To = cuasc::Element<T, RegT>;
    using From = cuasc::Element<U, RegU>;
    CUASC_TAKES(Reduce, From, CUASC_INT16_64, half, float);
    constexpr bool widens = type == ReduceType::SUM && cuasc::is_one_of<From, int16_t, uint16_t>;
    using Wider = std::conditional_t<std::is_signed_v<From>, int32_t, uint32_t>;
    static_assert(std::is_same_v<To, std::conditional_t<widens, Wider, From>>,
                  "[language-rule] Reduce keeps the type, but sums int16_t to int32_t and uint16_t to uint32_t");
    constexpr size_t lanes = RegU::REG_NUM * GetVecLen() / sizeof(From);
    cuasc::Handle result = cuasc::part(src, cuasc::Index<0>{});
    if constexpr (RegU::REG_NUM == 1) result = cuasc::reduce<type, To, From, mode>(lanes, mask, result);
    else result = cuasc::reduce<type, To, From, mode>(lanes, mask, result, cuasc::part(src, cuasc::Index<1>{}));
    cuasc::assign(dst, [&](auto k) { return k == 0 ? result : cuasc::zeros(); });
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename RegT>
__simd_callee__ inline void ReduceDataBlock(RegT& dst, const RegT& src, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(ReduceDataBlock, E, CUASC_INT16_32, half, float);
    dst.handle = cuasc::reduce<type, E, E, mode>(cuasc::kBlockBytes / sizeof(E), mask, src.handle);
}

template <PairReduce type = PairReduce::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename RegT>
__simd_callee__ inline void PairReduceElem(RegT& dst, const RegT& src, const MaskReg& mask)
{
    using E = cuasc::Element<T, RegT>;
    CUASC_TAKES(PairReduceElem, E, half, float);
    dst.handle = cuasc::reduce<ReduceType::SUM, E, E, mode>(2, mask, src.handle);
}

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType bins, HistogramsType type,
          typename RegT, typename RegU>
__simd_callee__ inline void Histograms(RegU& dst, const RegT& src, const MaskReg& mask)
{
    static_assert(std::is_same_v<cuasc::Element<T, RegT>, uint8_t> && std::is_same_v<cuasc::Element<U, RegU>, uint16_t>,
                  "[language-rule] Histograms counts uint8_t into uint16_t, and names the source's type first");
    const auto counts = cuasc::op<cuasc::Handle>("reg.histogram", bins, type, src.handle, mask.handle);
    dst.handle = cuasc::compute<uint16_t>("add", dst.handle, counts);
}

}  // namespace AscendC::Reg
