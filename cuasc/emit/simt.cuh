// The kernel around a generated `run`. One CUDA block is one core, and each CUDA thread plays FOLD threads.
// No thread waits without spending budget. When that is gone the block saves its frames, and the host launches again.

extern "C" __global__ void __launch_bounds__(THREADS) cuasc_kernel(const __grid_constant__ Launch launch) {
    __shared__ Shared shared;
    uint64_t& unfinished = launch.status[2 + blockIdx.x];
    if (launch.resuming && !unfinished) return;

    const uint64_t* core = launch.cores + blockIdx.x * (2 + ARGUMENTS);
    const Region ub = {UB_START, launch.ub_bytes, launch.ub_bytes, reinterpret_cast<uint8_t*>(core[0])};
    if (threadIdx.x == 0) {
        shared.ub = ub;
        shared.block = core[1];
    }
    for (uint32_t index = threadIdx.x; index < ARGUMENTS; index += blockDim.x) {
        shared.arguments[index] = core[2 + index];
        shared.regions[index] = find_region(launch, ub, core[2 + index]);
    }
    __syncthreads();

    Frame* const saved = reinterpret_cast<Frame*>(launch.frames);
    const auto context = [&](uint32_t part) { return Context{launch, shared, threadIdx.x + part * uint32_t(THREADS)}; };
    Frame frames[FOLD] = {};
    int budgets[FOLD];
    for (uint32_t part = 0; part < FOLD; ++part) {
        const Context c = context(part);
        budgets[part] = launch.budget;
        if (launch.resuming) frames[part] = saved[c.slot()];
        else if (c.thread >= c.thread_count()) frames[part].step = DONE;
    }

    while (true) {
        bool any_suspended = false, any_at_barrier = false;
#pragma unroll 1
        for (uint32_t part = 0; part < FOLD; ++part) {
            Frame& frame = frames[FOLD == 1 ? 0 : part];
            if (frame.state == SUSPENDED) frame.state = run(context(part), frame, budgets[FOLD == 1 ? 0 : part]);
            any_suspended |= frame.state == SUSPENDED;
            any_at_barrier |= frame.state >= AT_BARRIER;
        }
        if (__syncthreads_or(any_suspended)) break;
        if (!HAS_BARRIER || !__syncthreads_or(any_at_barrier)) {
            if (threadIdx.x == 0) unfinished = 0;
            return;
        }
        for (Frame& frame : frames) frame.state = frame.state == FINISHED ? FINISHED : SUSPENDED;
    }
    for (uint32_t part = 0; part < FOLD; ++part) saved[context(part).slot()] = frames[part];
    if (threadIdx.x == 0) unfinished = 1;
}
