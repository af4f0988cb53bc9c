// The registers of a SIMD vector function.
#pragma once

namespace AscendC::Reg {

struct DefaultType;

enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };

template <typename T>
struct RegTensor {
    using ActualT = T;
    cuasc::Handle handle;
};

struct MaskReg {
    cuasc::Handle handle;
};

}  // namespace AscendC::Reg

namespace cuasc {

// The type that an instruction works on: the one named, or else that of its register.
template <typename Named, typename Held>
using Element = std::conditional_t<std::is_same_v<Named, AscendC::Reg::DefaultType>, Held, Named>;

}  // namespace cuasc
