#include "kernel_operator.h"
using namespace AscendC;

static_assert(TWO == 2 && MAX_REPEAT_TIMES == 255);
static_assert(FORMAT_X == FORMAT_ND && std::is_same_v<DTYPE_X, DTYPE_X_REF>);
#if ORIG_DTYPE_X == DT_FLOAT
static_assert(std::is_same_v<DTYPE_X, float>);
#else
static_assert(std::is_same_v<DTYPE_X, int32_t>);
#endif

extern "C" __global__ __aicore__ void scale_shift(GM_ADDR x, GM_ADDR shift, GM_ADDR y, GM_ADDR workspace, GM_ADDR data)
{
    KERNEL_TASK_TYPE(1, KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(99, KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(tiling, data);
#if TILING_KEY_IS(7)
    ((__gm__ DTYPE_X_REF*)y)[GetBlockIdx()] = tiling.value;
#else
    SetSysWorkspace(workspace);
    if (!GetSysWorkSpacePtr()) return;
    const uint64_t first = GetBlockIdx() * tiling.share.perCore;
    for (uint64_t at = first; at < first + tiling.share.perCore && at < tiling.total; ++at) {
        ((__gm__ float*)workspace)[at] = ((__gm__ DTYPE_X*)x)[at] * (tiling.negate ? -tiling.scale : tiling.scale);
        float result = ((__gm__ float*)GetUserWorkspace(workspace))[at];
#ifdef DTYPE_SHIFT
        if (TILING_KEY_LIST(2, 3)) result += ((__gm__ DTYPE_SHIFT*)shift)[at];
#endif
        ((__gm__ DTYPE_X_REF*)y)[at] = result;
    }
#endif
}
