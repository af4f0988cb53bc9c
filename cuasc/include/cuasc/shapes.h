// The shape that a tensor can carry. No operation on tensors depends on it.
#pragma once

namespace AscendC {

enum class DataFormat : uint8_t { ND, NZ, NCHW, NC1HWC0, NHWC };

struct ShapeInfo {
    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[8] = {}, originalShape[8] = {};
    DataFormat dataFormat = DataFormat::ND;

    ShapeInfo() = default;
    __aicore__ ShapeInfo(uint8_t dim, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dim, sizes, dim, sizes, format) {}
    __aicore__ ShapeInfo(uint8_t dim, const uint32_t sizes[], uint8_t originalDim, const uint32_t originalSizes[],
                         DataFormat format)
        : shapeDim(dim), originalShapeDim(originalDim), dataFormat(format)
    {
        for (uint8_t axis = 0; axis < dim; ++axis) shape[axis] = sizes[axis];
        for (uint8_t axis = 0; axis < originalDim; ++axis) originalShape[axis] = originalSizes[axis];
    }
};

__aicore__ inline int GetShapeSize(const ShapeInfo& info)
{
    int size = 1;
    for (uint8_t axis = 0; axis < info.shapeDim; ++axis) size *= info.shape[axis];
    return size;
}

}  // namespace AscendC

namespace cuasc {

// The machine keeps the numbers as a list, so that a tensor stays a few words whether or not it has a shape.
class Shaped {
public:
    __aicore__ void SetShapeInfo(const AscendC::ShapeInfo& info)
    {
        list_ = 0;
        for (uint8_t axis = 0; axis < info.shapeDim; ++axis) append(info.shape[axis]);
        for (uint8_t axis = 0; axis < info.originalShapeDim; ++axis) append(info.originalShape[axis]);
        append(info.shapeDim), append(info.originalShapeDim), append(uint32_t(info.dataFormat));
    }

    __aicore__ AscendC::ShapeInfo GetShapeInfo() const
    {
        AscendC::ShapeInfo info;
        if (list_ == 0) return info;
        info.shapeDim = item(-3), info.originalShapeDim = item(-2), info.dataFormat = AscendC::DataFormat(item(-1));
        for (uint8_t axis = 0; axis < info.shapeDim; ++axis) info.shape[axis] = item(axis);
        for (uint8_t axis = 0; axis < info.originalShapeDim; ++axis) {
            info.originalShape[axis] = item(info.shapeDim + axis);
        }
        return info;
    }

private:
    __aicore__ void append(uint32_t value) { list_ = op<uint32_t>("core.list_append", list_, value); }
    __aicore__ uint32_t item(int32_t index) const { return op<uint32_t>("core.list_item", list_, index); }

    uint32_t list_ = 0;
};

}  // namespace cuasc
