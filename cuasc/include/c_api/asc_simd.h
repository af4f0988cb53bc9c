// The SIMD C API.
#pragma once
#include "c_api/sync/sync.h"
#include "c_api/vector_datamove/vector_datamove.h"
#include "cuasc/core.h"
#include "cuasc/debug.h"
#include "simt_api/common_functions.h"

__aicore__ inline int64_t asc_get_system_cycle() { return AscendC::GetSystemCycle(); }
