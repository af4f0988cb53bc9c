#include "kernel_operator.h"
#include "report_tiling.h"

#ifndef MARK
#define MARK 1
#endif

// With no workspace parameter, as in older projects.
extern "C" __global__ __aicore__ void report_kernel(GM_ADDR sizes, GM_ADDR totals, GM_ADDR data)
{
    REGISTER_TILING_DEFAULT(report::Tiling);
    GET_TILING_DATA(tiling, data);
    GET_TILING_DATA_MEMBER(report::Tiling, numbers, numbers, data);
    GET_TILING_DATA_PTR_WITH_STRUCT(report::Tiling, pointer, data);
    ((__gm__ int64_t*)totals)[0] += MARK * (tiling.numbers[0] + numbers[1] + pointer->numbers[2]);
}
