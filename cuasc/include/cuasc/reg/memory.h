// Moving registers to and from UB.
#pragma once
#include "cuasc/reg/types.h"

namespace AscendC::Reg {

enum class LoadDist { DIST_NORM };
enum class StoreDist { DIST_NORM };

template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U>
__simd_callee__ inline void LoadAlign(RegTensor<U>& dst, const __ubuf__ cuasc::Element<T, U>* src)
{
    dst.handle = cuasc::op<cuasc::Handle>("reg.load", src);
}

template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U>
__simd_callee__ inline void StoreAlign(__ubuf__ cuasc::Element<T, U>* dst, const RegTensor<U>& src, const MaskReg& mask)
{
    cuasc::op("reg.store", sizeof(*dst), dst, src.handle, mask.handle);
}

}  // namespace AscendC::Reg
