// Integer intrinsics, conversions of float, and loads and stores with cache hints.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/simt/conversions.h"

#define CUASC_BIT_FUNCTIONS(T)                                                                                     \
    CUASC_FUNCTION int __popc(T x) { return cuasc::op<T>("popc", x); }                                             \
    CUASC_FUNCTION int __clz(T x) { return cuasc::op<T>("clz", x); }                                               \
    CUASC_FUNCTION int __ffs(T x) { return cuasc::op<int>("select", x == 0, 0, int(cuasc::op<T>("ctz", x)) + 1); } \
    CUASC_FUNCTION std::make_unsigned_t<T> __brev(T x) { return cuasc::op<T>("brev", x); }

CUASC_BIT_FUNCTIONS(int) CUASC_BIT_FUNCTIONS(unsigned int)
CUASC_BIT_FUNCTIONS(long) CUASC_BIT_FUNCTIONS(unsigned long)
CUASC_BIT_FUNCTIONS(long long) CUASC_BIT_FUNCTIONS(unsigned long long)
#undef CUASC_BIT_FUNCTIONS

CUASC_FUNCTION int32_t __mulhi(int32_t x, int32_t y) { return cuasc::op<int32_t>("mulhi", x, y); }
CUASC_FUNCTION uint32_t __umulhi(uint32_t x, uint32_t y) { return cuasc::op<uint32_t>("mulhi", x, y); }
CUASC_FUNCTION int64_t __mul64hi(int64_t x, int64_t y) { return cuasc::op<int64_t>("mulhi", x, y); }
CUASC_FUNCTION uint64_t __umul64hi(uint64_t x, uint64_t y) { return cuasc::op<uint64_t>("mulhi", x, y); }

CUASC_FUNCTION uint32_t __umul24(uint32_t x, uint32_t y) { return (x & 0xFFFFFF) * (y & 0xFFFFFF); }
CUASC_FUNCTION int32_t __mul24(int32_t x, int32_t y)
{
    const auto low_24_bits = [](uint32_t value) { return uint32_t(int32_t(value << 8) >> 8); };
    return low_24_bits(x) * low_24_bits(y);
}

// |x - y| + z
CUASC_FUNCTION uint32_t __sad(int32_t x, int32_t y, uint32_t z)
{
    return z + cuasc::op<int32_t>("max", x, y) - cuasc::op<int32_t>("min", x, y);
}
CUASC_FUNCTION uint32_t __usad(uint32_t x, uint32_t y, uint32_t z) { return __sad(x ^ 1u << 31, y ^ 1u << 31, z); }

// Each hexadecimal digit of `selector` picks one of the eight bytes of y:x.
CUASC_FUNCTION uint32_t __byte_perm(uint32_t x, uint32_t y, uint32_t selector)
{
    const uint64_t bytes = uint64_t(y) << 32 | x;
    const auto pick = [=](int at) { return uint32_t(bytes >> 8 * (selector >> 4 * at & 7) & 0xFF) << 8 * at; };
    return pick(0) | pick(1) | pick(2) | pick(3);
}

CUASC_FLOAT_CONVERSIONS(float, float, CUASC_CONVERSION)
CUASC_BIT_CASTS(float, float, int, int)
CUASC_BIT_CASTS(float, float, uint, unsigned int)

namespace cuasc {

// A struct cannot be copied as volatile, so it goes in words.
template <typename T>
using WordOf = std::conditional_t<(alignof(T) < 4), std::conditional_t<alignof(T) == 1, uint8_t, uint16_t>,
                                  std::conditional_t<alignof(T) == 4, uint32_t, uint64_t>>;

template <size_t Count, typename To, typename From>
inline void copy_words(To* to, From* from)
{
    *to = *from;
    if constexpr (Count > 1) copy_words<Count - 1>(to + 1, from + 1);
}

// An access that bypasses the data cache sees other cores' writes, as a volatile one does.
template <typename T>
inline T load_uncached(const volatile T* address)
{
    if constexpr (std::is_class_v<T>) {
        T value;
        copy_words<sizeof(T) / sizeof(WordOf<T>)>((WordOf<T>*)&value, (const volatile WordOf<T>*)address);
        return value;
    } else {
        return *address;
    }
}

template <typename T>
inline void store_uncached(volatile T* address, T value)
{
    if constexpr (std::is_class_v<T>) {
        copy_words<sizeof(T) / sizeof(WordOf<T>)>((volatile WordOf<T>*)address, (WordOf<T>*)&value);
    } else {
        *address = value;
    }
}

}  // namespace cuasc

template <typename T>
__simt_callee__ inline T asc_ldcg(const volatile T* address) { return cuasc::load_uncached(address); }
template <typename T>
__simt_callee__ inline cuasc::Exactly<T> asc_ldca(T* address) { return *address; }
template <typename T>
__simt_callee__ inline void asc_stcg(T* address, cuasc::Exactly<T> value) { cuasc::store_uncached(address, value); }
template <typename T>
__simt_callee__ inline void asc_stwt(T* address, cuasc::Exactly<T> value) { cuasc::store_uncached(address, value); }

#include "cuasc/restore_short_macros.h"
