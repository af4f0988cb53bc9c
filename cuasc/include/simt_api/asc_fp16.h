// Maths and conversions of half and half2.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/simt/narrow_functions.h"

#define ASCRT_MAX_NORMAL_FP16 (cuasc::largest_finite<half>)

CUASC_NARROW_CONVERSIONS(half, half, half2, bfloat16, bfloat16_t)
CUASC_NARROWING(ro, "odd", __float2half, float, half)
CUASC_PAIR_NARROWING(ro, "odd", half, half2)

#include "cuasc/restore_short_macros.h"
