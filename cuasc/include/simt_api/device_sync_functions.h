// Thread indices, the barrier and the fences.
#pragma once
#include "cuasc/hide_short_macros.h"

extern "C" const dim3 threadIdx, blockDim, blockIdx, gridDim;
constexpr int32_t warpSize = 32;

__simt_callee__ inline void asc_syncthreads() { cuasc::op("barrier"); }
__simt_callee__ inline void asc_threadfence() { cuasc::op("fence"); }
__simt_callee__ inline void asc_threadfence_block() { cuasc::op("fence.block"); }

#include "cuasc/restore_short_macros.h"
