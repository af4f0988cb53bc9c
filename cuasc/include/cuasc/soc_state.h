// A core's modes, all at once.
#pragma once
#include "cuasc/data_copy_pad.h"
#include "cuasc/vector_mask.h"

namespace AscendC {

__aicore__ inline void InitSocState() { SetMaskNorm(), ResetMask(), SetAtomicNone(); }

}  // namespace AscendC
