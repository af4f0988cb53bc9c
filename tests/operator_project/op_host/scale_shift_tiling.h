#pragma once
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"

namespace optiling {

using Count = uint32_t;

BEGIN_TILING_DATA_DEF(Share)
TILING_DATA_FIELD_DEF(Count, perCore)
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(ShareOp, Share)

// The order of the fields needs padding.
BEGIN_TILING_DATA_DEF(ScaleShiftTiling)
TILING_DATA_FIELD_DEF(bool, negate);
TILING_DATA_FIELD_DEF(uint64_t, total);
TILING_DATA_FIELD_DEF_ARR(int16_t, 3, shape);
TILING_DATA_FIELD_DEF_STRUCT(Share, share);
TILING_DATA_FIELD_DEF(int8_t, rank);
TILING_DATA_FIELD_DEF_STRUCT(TCubeTiling, cube);
TILING_DATA_FIELD_DEF(float, scale);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleShift, ScaleShiftTiling);

BEGIN_TILING_DATA_DEF(FillTiling)
TILING_DATA_FIELD_DEF(int32_t, value);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(ScaleShift_7, FillTiling);

}  // namespace optiling
