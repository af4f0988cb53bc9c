// What kernels from the first releases of Ascend C use. Their meanings are taken from public callers.
#pragma once
#include "cuasc/core.h"
#include "cuasc/data_copy.h"

namespace tik2 = AscendC;

namespace AscendC {

// The start of this core's part, where each core has `length` elements.
template <typename T>
__aicore__ inline GM_ADDR ParamOffset(GM_ADDR start, uint64_t length)
{
    return start + GetBlockIdx() * length * sizeof(T);
}

}  // namespace AscendC

// Callers cast the result to a `__ubuf__` pointer, and our UB does not start at address 0.
__aicore__ inline uint64_t get_imm(uint64_t offset) { return cuasc::op<uint64_t>("input.ub_start") + offset; }

#define CUASC_RAW_COPY(name, instruction)                                                                      \
    __aicore__ inline void name(void* dst, const void* src, uint8_t, uint16_t nBurst, uint16_t lenBurst,       \
                                uint16_t srcGap, uint16_t dstGap)                                              \
    {                                                                                                          \
        cuasc::copy(instruction, cuasc::operand(dst), cuasc::operand(src),                                     \
                    cuasc::bursts_of<uint8_t>(AscendC::DataCopyParams(nBurst, lenBurst, srcGap, dstGap)));     \
    }

CUASC_RAW_COPY(copy_gm_to_ubuf, "core.copy_in")
CUASC_RAW_COPY(copy_ubuf_to_gm, "core.copy_out")
#undef CUASC_RAW_COPY
