// Maths and conversions of bfloat16_t and bfloat16x2_t.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/simt/narrow_functions.h"

#define ASCRT_MAX_NORMAL_BF16 (cuasc::largest_finite<bfloat16_t>)

CUASC_NARROW_CONVERSIONS(bfloat16, bfloat16_t, bfloat16x2_t, half, half)

#include "cuasc/restore_short_macros.h"
