// A tensor's shape, as an operator's host functions see it.
#pragma once
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace gert {

class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = INT64_MIN;

    Shape() = default;
    Shape(const std::initializer_list<int64_t>& dims)
    {
        for (const int64_t dim : dims) AppendDim(dim);
    }
    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank) { rank_ = rank; }
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }
    int64_t GetDim(size_t index) const { return index < kMaxDimNum ? dims_[index] : kInvalidDimValue; }
    const int64_t& operator[](size_t index) const { return dims_[index]; }
    int64_t& operator[](size_t index) { return dims_[index]; }
    void SetDim(size_t index, int64_t value)
    {
        if (index >= kMaxDimNum) return;
        dims_[index] = value;
        if (rank_ < index) rank_ = index;  // not index + 1, as in the vendor's class
    }
    Shape& AppendDim(int64_t value)
    {
        if (rank_ < kMaxDimNum) dims_[rank_++] = value;
        return *this;
    }
    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (size_t index = 0; index < rank_; ++index) size *= dims_[index];
        return size;
    }
    bool operator==(const Shape& other) const
    {
        bool same = rank_ == other.rank_;
        for (size_t index = 0; same && index < rank_; ++index) same = dims_[index] == other.dims_[index];
        return same;
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum] = {};
};

class StorageShape {
public:
    StorageShape() = default;
    StorageShape(const Shape& origin, const Shape& storage) : origin_(origin), storage_(storage) {}
    const Shape& GetOriginShape() const { return origin_; }
    const Shape& GetStorageShape() const { return storage_; }
    Shape& MutableOriginShape() { return origin_; }
    Shape& MutableStorageShape() { return storage_; }

private:
    Shape origin_, storage_;
};

}  // namespace gert
