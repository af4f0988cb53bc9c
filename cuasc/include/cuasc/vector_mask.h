// The mask special registers, MASK1:MASK0. They change in order with the vector pipe's other work.
#pragma once

namespace AscendC {

enum class MaskMode : uint8_t { NORMAL, COUNTER };

template <typename T, MaskMode mode = MaskMode::NORMAL>
__aicore__ inline void SetVectorMask(uint64_t maskHigh, uint64_t maskLow)
{
    cuasc::op("core.set_vector_mask", maskHigh, maskLow);
}

template <typename T, MaskMode mode = MaskMode::NORMAL>
__aicore__ inline void SetVectorMask(int32_t len)
{
    const auto ones = [](int32_t count) { return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (1ull << count) - 1; };
    if constexpr (mode == MaskMode::COUNTER) {
        SetVectorMask<T, mode>(0, len);
    } else {
        SetVectorMask<T, mode>(ones(len - 64), ones(len));
    }
}

__aicore__ inline void ResetMask() { SetVectorMask<half>(UINT64_MAX, UINT64_MAX); }

}  // namespace AscendC
