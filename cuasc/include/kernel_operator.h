// The Ascend C kernel API, as far as cuasc implements it.
#pragma once
#include "cuasc/core.h"
#include "cuasc/data_copy.h"
#include "cuasc/debug.h"
#include "cuasc/flags.h"
#include "cuasc/reg/arithmetic.h"
#include "cuasc/reg/masks.h"
#include "cuasc/reg/memory.h"
#include "cuasc/tensors.h"
#include "simt_api/asc_simt.h"
