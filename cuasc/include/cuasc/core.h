// Which core this is, and what kind of kernel it runs.
#pragma once

#define GM_ADDR __gm__ uint8_t*

enum KernelMetaType {
    KERNEL_TYPE_AIV_ONLY,
    KERNEL_TYPE_AIC_ONLY,
    KERNEL_TYPE_MIX_AIV_1_0,
    KERNEL_TYPE_MIX_AIC_1_0,
    KERNEL_TYPE_MIX_AIC_1_1,
    KERNEL_TYPE_MIX_AIC_1_2,
    KERNEL_TYPE_AICORE,
    KERNEL_TYPE_VECTORCORE,
    KERNEL_TYPE_MIX_AICORE,
    KERNEL_TYPE_MIX_VECTOR_CORE,
    KERNEL_TYPE_MAX,
};

#define KERNEL_TASK_TYPE_DEFAULT(type)                                                 \
    static_assert((type) == KERNEL_TYPE_AIV_ONLY || (type) == KERNEL_TYPE_MIX_AIV_1_0, \
                  "[unsupported-api] cuasc runs kernels on vector cores only, and this kernel type needs others")

namespace AscendC {

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;

__aicore__ inline int64_t GetBlockIdx() { return block_idx; }
__aicore__ inline int64_t GetBlockNum() { return block_num; }
// In a kernel for vector cores only, each block is one core.
__aicore__ inline int64_t GetTaskRatio() { return 1; }
__aicore__ inline int64_t GetTaskRation() { return GetTaskRatio(); }
__aicore__ inline int64_t GetSubBlockNum() { return GetTaskRatio(); }
__aicore__ inline int64_t GetSubBlockIdx() { return 0; }
__aicore__ inline int64_t GetSystemCycle() { return cuasc::op<int64_t>("clock"); }
constexpr uint32_t GetVecLen() { return 256; }

}  // namespace AscendC

__aicore__ inline int64_t get_block_idx() { return block_idx; }
__aicore__ inline int64_t get_block_num() { return block_num; }
__aicore__ inline int64_t get_subblockid() { return AscendC::GetSubBlockIdx(); }

constexpr int32_t g_coreType = AscendC::AIV;

#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
