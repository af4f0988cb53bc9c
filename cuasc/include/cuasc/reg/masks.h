// Making masks.
#pragma once
#include "cuasc/core.h"
#include "cuasc/reg/types.h"

namespace AscendC::Reg {

enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

template <typename T, MaskPattern pattern = MaskPattern::ALL>
__simd_callee__ inline MaskReg CreateMask()
{
    constexpr uint32_t lanes = GetVecLen() / sizeof(T);
    if constexpr (pattern == MaskPattern::M3 || pattern == MaskPattern::M4) {
        return {cuasc::op<cuasc::Handle>("reg.mask_every", sizeof(T), pattern == MaskPattern::M3 ? 3 : 4)};
    } else {
        constexpr uint32_t counts[] = {lanes, 1, 2, 3, 4, 8, 16, 32, 64, 128, 0, 0, lanes / 2, lanes / 4, 0, 0};
        constexpr uint32_t count = counts[static_cast<int>(pattern)];
        return {cuasc::op<cuasc::Handle>("reg.mask_first", sizeof(T), count)};
    }
}

template <typename T>
__simd_callee__ inline MaskReg UpdateMask(uint32_t& count)
{
    const MaskReg mask{cuasc::op<cuasc::Handle>("reg.mask_first", sizeof(T), count)};
    count = cuasc::op<uint32_t>("use_up", count, uint32_t{GetVecLen() / sizeof(T)});
    return mask;
}

}  // namespace AscendC::Reg
