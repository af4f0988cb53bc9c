#include "graph/utils/type_utils.h"
#include "register/op_def_registry.h"
#include "scale_shift_tiling.h"

namespace optiling {

static ge::graphStatus Tile(gert::TilingContext* context)
{
    const platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    const gert::Shape& shape = context->GetInputShape(0)->GetStorageShape();
    if (shape != context->GetOutputShape(0)->GetStorageShape()) return ge::GRAPH_PARAM_INVALID;
    if (shape.GetShapeSize() > std::numeric_limits<uint32_t>::max()) return ge::GRAPH_FAILED;  // with no <limits>
    const uint32_t cores = platform.GetCoreNumAiv(), total = shape.GetShapeSize();
    ScaleShiftTiling tiling;
    tiling.set_total(total);
    tiling.share.set_perCore((total + cores - 1) / cores);
    tiling.set_rank(shape.GetDimNum());
    for (size_t axis = 0; axis < shape.GetDimNum(); ++axis) tiling.get_shape()[axis] = shape.GetDim(axis);
    uint32_t bytes;
    ge::TypeUtils::GetDataTypeLength(context->GetInputDesc(0)->GetDataType(), bytes);
    tiling.cube.set_baseK(bytes);
    tiling.set_scale(*context->GetAttrs()->GetFloat(0));
    tiling.set_negate(*context->GetAttrs()->GetAttrPointer<bool>(1));
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim((total + tiling.share.get_perCore() - 1) / tiling.share.get_perCore());
    context->SetTilingKey(context->GetOptionalInputShape(1) ? 2 : 1);
    context->GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + total * sizeof(float);
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

static ge::graphStatus InferShape(gert::InferShapeContext* context)
{
    *context->GetOutputShape(0) = *context->GetInputShape(0);
    return ge::GRAPH_SUCCESS;
}

namespace ops {

class ScaleShift : public OpDef {
public:
    explicit ScaleShift(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT, ge::DT_INT32}).Format({ge::FORMAT_ND, ge::FORMAT_ND});
        Input("shift").ParamType(OPTIONAL).DataType({ge::DT_FLOAT, ge::DT_FLOAT16});
        Output("x").Follow("x");
        Attr("scale").Float();
        Attr("negate").AttrType(OPTIONAL).Bool(true);
        SetInferShape(InferShape);
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(ScaleShift);

}  // namespace ops
