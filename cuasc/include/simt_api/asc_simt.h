// The SIMT API, but for the 16-bit and 8-bit float types.
#pragma once
#include "cuasc/debug.h"
#include "cuasc/small_floats.h"
#include "simt_api/common_functions.h"
#include "simt_api/device_atomic_functions.h"
#include "simt_api/device_functions.h"
#include "simt_api/device_sync_functions.h"
#include "simt_api/device_warp_functions.h"
