// The kernel for a whole Ascend kernel. One CUDA block is one core: THREADS threads for its SIMT functions, and then
// one warp for its scalar unit.

template <uint32_t Index, class Function, class... Others>
INLINE bool run_call(const Launch& launch, const Core& core, const Call& call, Meeting& meeting, uint32_t& meetings,
                     bool resuming) {
    if constexpr (sizeof...(Others) > 0) {
        if (call.function != Index) return run_call<Index + 1, Others...>(launch, core, call, meeting, meetings, resuming);
    }
    return run_threads<Function>(launch, core, call, meeting, meetings, resuming);
}

// Returns whether the scalar program and all its pipes have ended.
INLINE bool run_scalar_unit(const Scalar& c) {
    Entry::Frame frame = {};
    if (c.launch.resuming) frame = saved_frame<Entry::Frame>(c);
    do {
        c.budget = QUANTUM;
        if (frame.state == SUSPENDED) frame.state = Entry::run(c, frame, c.budget);
        if (c.pipes.busy && !c.drain()) __nanosleep(200);
        if (frame.state == FINISHED && !c.pipes.busy) return true;
    } while (!slice_is_over(c));
    if (c.lane() == 0) saved_frame<Entry::Frame>(c) = frame;
    return false;
}

extern "C" __global__ void __launch_bounds__(THREADS + 32, BLOCKS_PER_PROCESSOR)
cuasc_kernel(const __grid_constant__ Launch launch) {
    __shared__ Core core;
    __shared__ Call kernel_call, vector_call;
    __shared__ Meeting meeting;
    __shared__ Pipes pipes;
    __shared__ uint32_t scalar_has_left;
    extern __shared__ uint4 near_ub[];
    uint64_t& unfinished = launch.status[2 + blockIdx.x];
    if (launch.resuming && !unfinished) return;

    constexpr uint32_t PIPE_WORDS = sizeof(Pipes) / 4;
    uint32_t* const saved_pipes = reinterpret_cast<uint32_t*>(launch.pipes) + blockIdx.x * PIPE_WORDS;
    for (uint32_t at = threadIdx.x; at < PIPE_WORDS; at += blockDim.x) {
        reinterpret_cast<uint32_t*>(&pipes)[at] = launch.resuming ? saved_pipes[at] : 0;
    }
    uint4* const saved_ub = reinterpret_cast<uint4*>(launch.cores[blockIdx.x * (2 + ARGUMENTS)]);
    const uint32_t poison = *launch.scratch;
    for (uint32_t at = threadIdx.x; at < launch.near_ub_bytes / 16; at += blockDim.x) {
        near_ub[at] = launch.resuming ? saved_ub[at] : uint4{poison, poison, poison, poison};
    }
    if (threadIdx.x < 32) enter_core(launch, core, kernel_call, meeting, near_ub);
    if (threadIdx.x == 0) scalar_has_left = false;
    __syncthreads();
    int budget;
    const Scalar scalar{{launch, core, kernel_call, 0, SEATS - 1, Entry::private_bytes}, pipes, vector_call, budget};
    volatile uint32_t& call_state = pipes.call_state;
    if (launch.resuming) {
        if (threadIdx.x < 32 && call_state != NO_CALL) scalar.announce(scalar.task(PIPE_V, pipes.head[PIPE_V]));
        __syncthreads();
    }

    if (threadIdx.x >= THREADS) {
        const bool ended = run_scalar_unit(scalar);
        if (scalar.lane() == 0) unfinished = !ended;
        __threadfence_block();
        scalar.assign(scalar_has_left, 1u);
    } else {
        for (uint32_t meetings = 0;;) {
            uint32_t state = NO_CALL;
            for (bool last_look = threadIdx.x >= 32; !last_look && state == NO_CALL;) {
                last_look = Scalar::agree(*static_cast<volatile uint32_t*>(&scalar_has_left));
                state = Scalar::agree<uint32_t>(call_state) % ENDED;
                if (state == NO_CALL) __nanosleep(100);
            }
            state = meet(meeting, meetings, state);
            if (state == NO_CALL) break;
            const bool ended = run_call<0, FUNCTIONS>(launch, core, vector_call, meeting, meetings, state == CALL_SUSPENDED);
            __threadfence_block();
            if (threadIdx.x == 0) call_state = ended ? ENDED : CALL_SUSPENDED;
            __syncwarp();
            if (!ended) break;
        }
    }
    __syncthreads();
    if (!unfinished) return;
    for (uint32_t at = threadIdx.x; at < PIPE_WORDS; at += blockDim.x) {
        saved_pipes[at] = reinterpret_cast<uint32_t*>(&pipes)[at];
    }
    for (uint32_t at = threadIdx.x; at < launch.near_ub_bytes / 16; at += blockDim.x) saved_ub[at] = near_ub[at];
}
