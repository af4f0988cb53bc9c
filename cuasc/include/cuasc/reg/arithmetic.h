// Lane-by-lane arithmetic. Each line names a row of numerics/elementwise.py.
#pragma once
#include "cuasc/reg/types.h"

namespace cuasc {

// An operand is a register's handle or a scalar. ZEROING does not read the old destination.
template <typename T, AscendC::Reg::MaskMergeMode mode, typename... Operands>
inline void lanewise(const char* name, Handle& dst, AscendC::Reg::MaskReg mask, Operands... operands)
{
    const Handle result = op<Handle>("reg.compute", Text{name}, type_name<T>(), operands...);
    if constexpr (mode == AscendC::Reg::MaskMergeMode::MERGING) {
        dst = op<Handle>("reg.select", sizeof(T), mask.handle, result, dst);
    } else {
        dst = op<Handle>("reg.zero_inactive", sizeof(T), mask.handle, result);
    }
}

}  // namespace cuasc

namespace AscendC::Reg {

#define CUASC_UNARY(Name, row)                                                                                   \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>                 \
    __simd_callee__ inline void Name(RegTensor<U>& dst, const RegTensor<U>& a, const MaskReg& mask)              \
    {                                                                                                            \
        cuasc::lanewise<cuasc::Element<T, U>, mode>(row, dst.handle, mask, a.handle);                            \
    }
#define CUASC_BINARY(Name, row)                                                                                  \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>                 \
    __simd_callee__ inline void Name(RegTensor<U>& dst, const RegTensor<U>& a, const RegTensor<U>& b,            \
                                     const MaskReg& mask)                                                        \
    {                                                                                                            \
        cuasc::lanewise<cuasc::Element<T, U>, mode>(row, dst.handle, mask, a.handle, b.handle);                  \
    }
#define CUASC_WITH_SCALAR(Name, row)                                                                             \
    template <typename T = DefaultType, typename S, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>     \
    __simd_callee__ inline void Name(RegTensor<U>& dst, const RegTensor<U>& a, S scalar, const MaskReg& mask)    \
    {                                                                                                            \
        using E = cuasc::Element<T, U>;                                                                          \
        cuasc::lanewise<E, mode>(row, dst.handle, mask, a.handle, static_cast<E>(scalar));                       \
    }

CUASC_UNARY(Abs, "abs")
CUASC_UNARY(Neg, "neg")
CUASC_UNARY(Sqrt, "sqrt")
CUASC_BINARY(Add, "add")
CUASC_BINARY(Sub, "sub")
CUASC_BINARY(Mul, "mul")
CUASC_BINARY(Div, "div")
CUASC_BINARY(Max, "max")
CUASC_BINARY(Min, "min")
CUASC_WITH_SCALAR(Adds, "add")
CUASC_WITH_SCALAR(Muls, "mul")
CUASC_WITH_SCALAR(Maxs, "max")
CUASC_WITH_SCALAR(Mins, "min")
#undef CUASC_UNARY
#undef CUASC_BINARY
#undef CUASC_WITH_SCALAR

template <typename T = DefaultType, typename S, typename U>
__simd_callee__ inline void Duplicate(RegTensor<U>& dst, S scalar)
{
    dst.handle = cuasc::op<cuasc::Handle>("reg.fill", static_cast<cuasc::Element<T, U>>(scalar));
}

}  // namespace AscendC::Reg
