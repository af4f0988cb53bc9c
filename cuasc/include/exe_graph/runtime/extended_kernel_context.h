// What the contexts of an operator's host functions share.
#pragma once
#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"
#include "graph/ge_error_codes.h"

namespace cuasc {

// One call of an operator. An optional tensor that is absent keeps its position, and is null.
struct OperatorCall {
    const char* type;
    std::vector<const gert::Tensor*> inputs, outputs;
    gert::RuntimeAttrs attributes;
};

}  // namespace cuasc

// Positions count the declared inputs, so the four ways to ask for one agree.
#define CUASC_INPUT_FORMS(What)                                                      \
    auto GetRequiredInput##What(size_t index) const { return GetInput##What(index); } \
    auto GetOptionalInput##What(size_t index) const { return GetInput##What(index); } \
    auto GetDynamicInput##What(size_t index, size_t item) const { return GetInput##What(item ? SIZE_MAX : index); }

namespace gert {

class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(const cuasc::OperatorCall& call) : call_(call) {}
    const char* GetNodeName() const { return call_.type; }
    const char* GetNodeType() const { return call_.type; }
    const RuntimeAttrs* GetAttrs() const { return &call_.attributes; }
    size_t GetComputeNodeInputNum() const { return Present(call_.inputs); }
    size_t GetComputeNodeOutputNum() const { return Present(call_.outputs); }
    const Tensor* GetInputTensor(size_t index) const { return At(call_.inputs, index); }
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return GetInputTensor(index); }
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return OutputTensor(index); }
    CUASC_INPUT_FORMS(Tensor)
    CUASC_INPUT_FORMS(Desc)

protected:
    const Tensor* OutputTensor(size_t index) const { return At(call_.outputs, index); }

private:
    using Tensors = std::vector<const Tensor*>;
    static const Tensor* At(const Tensors& all, size_t index) { return index < all.size() ? all[index] : nullptr; }
    static size_t Present(const Tensors& all)
    {
        size_t count = 0;
        for (const Tensor* tensor : all) count += tensor != nullptr;
        return count;
    }

    const cuasc::OperatorCall& call_;
};

}  // namespace gert
