// An operator's attributes, by their position in its definition.
#pragma once
#include <cstdint>
#include <vector>

#include "exe_graph/runtime/continuous_vector.h"

namespace gert {

class RuntimeAttrs {
public:
    explicit RuntimeAttrs(const std::vector<const void*>& values) : values_(values) {}
    size_t GetAttrNum() const { return values_.size(); }
    // It only casts, so an Int attribute can be read as a narrower integer.
    template <typename T>
    const T* GetAttrPointer(size_t index) const
    {
        return index < values_.size() ? static_cast<const T*>(values_[index]) : nullptr;
    }
    const int64_t* GetInt(size_t index) const { return GetAttrPointer<int64_t>(index); }
    const float* GetFloat(size_t index) const { return GetAttrPointer<float>(index); }
    const bool* GetBool(size_t index) const { return GetAttrPointer<bool>(index); }
    const char* GetStr(size_t index) const { return GetAttrPointer<char>(index); }
    auto GetListInt(size_t index) const { return GetAttrPointer<TypedContinuousVector<int64_t>>(index); }
    auto GetListFloat(size_t index) const { return GetAttrPointer<TypedContinuousVector<float>>(index); }
    auto GetListListInt(size_t index) const { return GetAttrPointer<ContinuousVectorVector>(index); }

private:
    std::vector<const void*> values_;
};

}  // namespace gert
