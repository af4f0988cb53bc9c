// The SIMT API, but for the maths and conversions of the 16-bit and 8-bit float types.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/debug.h"
#include "cuasc/simt/older_style.h"
#include "simt_api/common_functions.h"
#include "simt_api/device_atomic_functions.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"
#include "simt_api/math_functions.h"
#include "simt_api/vector_functions.h"

#include "cuasc/restore_short_macros.h"
