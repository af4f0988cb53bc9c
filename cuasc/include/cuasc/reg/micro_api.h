// The register API's older names. Both spellings work in both namespaces.
#pragma once
#include "cuasc/reg/cast.h"
#include "cuasc/reg/indexed.h"
#include "cuasc/reg/logic.h"
#include "cuasc/reg/ordering.h"
#include "cuasc/reg/rearrange.h"
#include "cuasc/reg/reduce.h"
#include "cuasc/reg/unaligned.h"

namespace AscendC::Reg {

// No template parameter stands for both a type and a value, so a name forwards once for each order in which its
// template arguments can come: T is a type and V a value. An alias takes only calls that its target takes.
#define CUASC_LIST(...) __VA_ARGS__
#define CUASC_FORWARD(Old, parameters, ...)                                                \
    template <CUASC_LIST parameters, typename... Args>                                     \
    __simd_callee__ inline auto Old(Args&&... args) -> decltype(Reg::__VA_ARGS__(args...)) \
    {                                                                                      \
        Reg::__VA_ARGS__(args...);                                                         \
    }
#define CUASC_T(Old, New) CUASC_FORWARD(Old, (typename... Ts), New<Ts...>)
#define CUASC_V(Old, New) CUASC_T(Old, New) CUASC_FORWARD(Old, (auto v), New<v>)
#define CUASC_TV(Old, New) CUASC_T(Old, New) CUASC_FORWARD(Old, (typename T, auto v, typename... Ts), New<T, v, Ts...>)
#define CUASC_TVV(Old, New) \
    CUASC_TV(Old, New) CUASC_FORWARD(Old, (typename T, auto v, auto w, typename... Ts), New<T, v, w, Ts...>)
#define CUASC_REDUCTION(Old, New, type)                    \
    CUASC_FORWARD(Old, (typename... Ts), New<type, Ts...>) \
    CUASC_FORWARD(Old, (typename T, auto v, typename... Ts), New<type, T, v, Ts...>)
#define CUASC_REDUCTIONS(Old, type)                                           \
    CUASC_REDUCTION(Old##WithDataBlock, ReduceDataBlock, type)                \
    CUASC_FORWARD(Old, (typename... Ts), Reduce<type, Ts...>)                 \
    CUASC_FORWARD(Old, (typename T, auto v), Reduce<type, T, DefaultType, v>) \
    CUASC_FORWARD(Old, (typename T, typename U, auto v, typename... Ts), Reduce<type, T, U, v, Ts...>)

CUASC_TVV(DataCopy, LoadAlign)
CUASC_TVV(DataCopy, StoreAlign)
CUASC_T(DataCopyUnAlignPre, LoadUnAlignPre)
CUASC_TV(DataCopyUnAlign, LoadUnAlign)
CUASC_TV(DataCopyUnAlign, StoreUnAlign)
CUASC_TV(DataCopyUnAlignPost, StoreUnAlignPost)
CUASC_T(DataCopyGather, Gather)
CUASC_T(DataCopyGatherB, GatherB)
CUASC_T(DataCopyScatter, Scatter)
CUASC_TV(CompareScalar, Compares)
CUASC_TV(Copy, Move)
CUASC_TV(GatherMask, Squeeze)
CUASC_T(PrefixSum, Unsqueeze)
CUASC_REDUCTIONS(ReduceSum, ReduceType::SUM)
CUASC_REDUCTIONS(ReduceMax, ReduceType::MAX)
CUASC_REDUCTIONS(ReduceMin, ReduceType::MIN)
CUASC_REDUCTION(PairReduceSum, PairReduceElem, PairReduce::SUM)
CUASC_T(MaskAnd, And)
CUASC_T(MaskOr, Or)
CUASC_T(MaskXor, Xor)
CUASC_T(MaskNot, Not)
CUASC_T(MaskMov, Move)
CUASC_T(MaskSel, Select)
CUASC_V(MaskPack, Pack)
CUASC_V(MaskUnPack, UnPack)
CUASC_T(MaskInterleave, Interleave)
CUASC_T(MaskDeInterleave, DeInterleave)
CUASC_TV(FusedMulDstAdd, MulDstAdd)
CUASC_TV(FusedAbsSub, AbsSub)
CUASC_T(FusedExpSub, ExpSub)
CUASC_FORWARD(FusedExpSub, (typename T, typename U, auto v), ExpSub<T, U, v>)
CUASC_FORWARD(FusedExpSub, (typename T, typename U, auto v, auto w, typename... Ts), ExpSub<T, U, v, w, Ts...>)
CUASC_T(FusedMulsCast, MulsCast)
CUASC_FORWARD(FusedMulsCast, (typename T, typename U, typename S, auto v, typename... Ts), MulsCast<T, U, S, v, Ts...>)
CUASC_T(AddCarryOut, Add)
CUASC_T(SubCarryOut, Sub)
CUASC_T(AddCarryOuts, AddC)
CUASC_T(SubCarryOuts, SubC)

#undef CUASC_LIST
#undef CUASC_FORWARD
#undef CUASC_T
#undef CUASC_V
#undef CUASC_TV
#undef CUASC_TVV
#undef CUASC_REDUCTION
#undef CUASC_REDUCTIONS

}  // namespace AscendC::Reg

namespace AscendC {
namespace MicroAPI = Reg;
}
