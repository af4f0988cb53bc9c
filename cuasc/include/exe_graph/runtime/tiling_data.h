// The bytes that a tiling function hands to its kernel.
#pragma once
#include <cstdint>
#include <cstring>
#include <vector>

#include "graph/ge_error_codes.h"

namespace gert {

class TilingData {
public:
    explicit TilingData(size_t capacity) : bytes_(capacity) {}
    void* GetData() { return bytes_.data(); }
    const void* GetData() const { return bytes_.data(); }
    size_t GetCapacity() const { return bytes_.size(); }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    template <typename T>
    ge::graphStatus Append(const T* values, size_t count)
    {
        if (size_ + count * sizeof(T) > GetCapacity()) return ge::GRAPH_FAILED;
        std::memcpy(bytes_.data() + size_, values, count * sizeof(T));
        size_ += count * sizeof(T);
        return ge::GRAPH_SUCCESS;
    }
    template <typename T>
    ge::graphStatus Append(const T& value) { return Append(&value, 1); }
    template <typename T>
    TilingData& operator<<(const T& value)
    {
        Append(value);
        return *this;
    }

private:
    std::vector<uint8_t> bytes_;
    size_t size_ = 0;
};

}  // namespace gert
