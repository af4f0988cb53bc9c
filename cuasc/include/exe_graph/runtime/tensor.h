// An input or output, as an operator's host functions see it.
#pragma once
#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace gert {

class StorageFormat {
public:
    explicit StorageFormat(ge::Format format) : format_(format) {}
    ge::Format GetOriginFormat() const { return format_; }
    ge::Format GetStorageFormat() const { return format_; }

private:
    ge::Format format_;
};

class CompileTimeTensorDesc {
public:
    CompileTimeTensorDesc(ge::DataType type, ge::Format format) : type_(type), format_(format) {}
    ge::DataType GetDataType() const { return type_; }
    const StorageFormat& GetFormat() const { return format_; }
    ge::Format GetOriginFormat() const { return format_.GetOriginFormat(); }
    ge::Format GetStorageFormat() const { return format_.GetStorageFormat(); }

private:
    ge::DataType type_;
    StorageFormat format_;
};

class Tensor : public CompileTimeTensorDesc {
public:
    // `data` is null unless the operator declares that its tiling depends on the values.
    Tensor(ge::DataType type, ge::Format format, const Shape& shape, const void* data)
        : CompileTimeTensorDesc(type, format), shape_(shape, shape), data_(data)
    {}
    const StorageShape& GetShape() const { return shape_; }
    const Shape& GetOriginShape() const { return shape_.GetOriginShape(); }
    const Shape& GetStorageShape() const { return shape_.GetStorageShape(); }
    int64_t GetShapeSize() const { return GetStorageShape().GetShapeSize(); }
    size_t GetSize() const { return GetShapeSize() * ge::GetSizeByDataType(GetDataType()); }
    const void* GetAddr() const { return data_; }
    template <typename T>
    const T* GetData() const { return static_cast<const T*>(data_); }

private:
    StorageShape shape_;
    const void* data_;
};

}  // namespace gert
