#include "kernel_operator.h"
using namespace AscendC;
static_assert(PI == 3.14159265f);

extern "C" __global__ __aicore__ void row_softmax(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(plan, tiling);
    const uint32_t count = plan.softmax.srcSize;
    GlobalTensor<float> input, output;
    input.SetGlobalBuffer((__gm__ float*)x + GetBlockIdx() * count);
    output.SetGlobalBuffer((__gm__ float*)y + GetBlockIdx() * count);

    TPipe pipe;
    TBuf<TPosition::VECCALC> data, tmp;
    pipe.InitBuffer(data, count * sizeof(float));
    pipe.InitBuffer(tmp, plan.tmpBytes);
    const LocalTensor<float> rows = data.Get<float>();
    DataCopy(rows, input, count);
    PipeBarrier<PIPE_ALL>();
    SoftMax<float>(rows, rows, tmp.Get<uint8_t>(), plan.softmax);
    PipeBarrier<PIPE_ALL>();
    DataCopy(output, rows, count);
}
