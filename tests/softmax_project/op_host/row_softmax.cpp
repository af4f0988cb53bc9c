#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"
#include "tiling/tiling_api.h"

namespace optiling {

BEGIN_TILING_DATA_DEF(RowSoftmaxTiling)
TILING_DATA_FIELD_DEF(uint32_t, tmpBytes);
TILING_DATA_FIELD_DEF_STRUCT(SoftMaxTiling, softmax);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(RowSoftmax, RowSoftmaxTiling)

// Each of two cores takes half the rows.
static ge::graphStatus Tile(gert::TilingContext* context)
{
    const gert::Shape& whole = context->GetInputShape(0)->GetStorageShape();
    const ge::Shape share({whole.GetDim(0) / 2, whole.GetDim(1)});
    RowSoftmaxTiling tiling;
    tiling.set_tmpBytes(AscendC::GetSoftMaxMinTmpSize(share, sizeof(float), false));
    AscendC::SoftMaxTilingFunc(share, sizeof(float), tiling.get_tmpBytes(), tiling.softmax);
    tiling.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(tiling.GetDataSize());
    context->SetBlockDim(2);
    return ge::GRAPH_SUCCESS;
}

}  // namespace optiling

namespace ops {

class RowSoftmax : public OpDef {
public:
    explicit RowSoftmax(const char* name) : OpDef(name)
    {
        Input("x").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        Output("y").ParamType(REQUIRED).DataType({ge::DT_FLOAT}).Format({ge::FORMAT_ND});
        AICore().SetTiling(optiling::Tile).AddConfig("ascend910b");
    }
};
OP_ADD(RowSoftmax);

}  // namespace ops
