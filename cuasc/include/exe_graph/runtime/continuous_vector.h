// The value of a list attribute.
#pragma once
#include <cstddef>

namespace gert {

class ContinuousVector {
public:
    ContinuousVector(size_t size, const void* data) : size_(size), data_(data) {}
    size_t GetSize() const { return size_; }
    size_t GetCapacity() const { return size_; }
    const void* GetData() const { return data_; }

private:
    size_t size_;
    const void* data_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    const T* GetData() const { return static_cast<const T*>(ContinuousVector::GetData()); }
};

class ContinuousVectorVector {
public:
    size_t GetSize() const { return rows_.GetSize(); }
    const ContinuousVector* Get(size_t index) const { return index < GetSize() ? rows_.GetData() + index : nullptr; }

private:
    TypedContinuousVector<ContinuousVector> rows_;
};

}  // namespace gert
