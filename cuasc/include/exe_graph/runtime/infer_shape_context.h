// The caller allocates an operator's outputs, so its shape inference is compiled and never called.
#pragma once
#include "exe_graph/runtime/extended_kernel_context.h"

namespace gert {

class InferShapeContext : public ExtendedKernelContext {
public:
    InferShapeContext() = delete;
    const Shape* GetInputShape(size_t index) const
    {
        return GetInputTensor(index) ? &GetInputTensor(index)->GetOriginShape() : nullptr;
    }
    CUASC_INPUT_FORMS(Shape)
    Shape* GetOutputShape(size_t index) { return index < shapes_.size() ? &shapes_[index] : nullptr; }

private:
    std::vector<Shape> shapes_;
};

template <typename T>
class Range {
public:
    Range(T* least = nullptr, T* most = nullptr) : least_(least), most_(most) {}
    T* GetMin() const { return least_; }
    T* GetMax() const { return most_; }
    void SetMin(T* least) { least_ = least; }
    void SetMax(T* most) { most_ = most; }

private:
    T *least_, *most_;
};

class InferShapeRangeContext : public ExtendedKernelContext {
public:
    InferShapeRangeContext() = delete;
    const Range<Shape>* GetInputShapeRange(size_t index) const { return index < in_.size() ? &in_[index] : nullptr; }
    CUASC_INPUT_FORMS(ShapeRange)
    Range<Shape>* GetOutputShapeRange(size_t index) { return index < out_.size() ? &out_[index] : nullptr; }

private:
    std::vector<Range<Shape>> in_, out_;
};

}  // namespace gert
