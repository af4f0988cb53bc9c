// The host side of the library: tiling structs, and the sizes of temporary buffers.
#pragma once
#include "cuasc/library/tiling.h"
#include "cuasc/operator/matmul_tiling.h"
#include "graph/tensor.h"
#include "kernel_tiling/kernel_tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
