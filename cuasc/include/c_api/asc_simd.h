// The SIMD C API.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "c_api/sync/sync.h"
#include "c_api/vector_datamove/vector_datamove.h"
#include "cuasc/core.h"
#include "cuasc/debug.h"
#include "cuasc/soc_state.h"
#include "simt_api/common_functions.h"

__aicore__ inline int64_t asc_get_system_cycle() { return AscendC::GetSystemCycle(); }
__aicore__ inline int64_t asc_get_block_idx() { return block_idx; }
__aicore__ inline int64_t asc_get_block_num() { return block_num; }
__aicore__ inline void asc_set_mask_count() { AscendC::SetMaskCount(); }
__aicore__ inline void asc_init() { AscendC::InitSocState(); }

#include "cuasc/restore_short_macros.h"
