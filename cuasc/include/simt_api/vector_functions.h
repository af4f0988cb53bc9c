// Short vectors and their constructors.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/small_floats.h"

#define CUASC_PAIR(name, T)              \
    struct alignas(2 * sizeof(T)) name { \
        T x, y;                          \
    };
#define CUASC_VECTORS(stem, T)                                    \
    CUASC_PAIR(stem##2, T)                                        \
    struct alignas(4 * sizeof(T)) stem##4 {                       \
        T x, y, z, w;                                             \
    };                                                            \
    constexpr stem##2 make_##stem##2(T x, T y) { return {x, y}; } \
    constexpr stem##4 make_##stem##4(T x, T y, T z, T w) { return {x, y, z, w}; }

CUASC_VECTORS(char, signed char)
CUASC_VECTORS(uchar, unsigned char)
CUASC_VECTORS(short, short)
CUASC_VECTORS(ushort, unsigned short)
CUASC_VECTORS(int, int)
CUASC_VECTORS(uint, unsigned int)
CUASC_VECTORS(long, long)
CUASC_VECTORS(ulong, unsigned long)
CUASC_VECTORS(longlong, long long)
CUASC_VECTORS(ulonglong, unsigned long long)
CUASC_VECTORS(float, float)
CUASC_PAIR(half2, half)
CUASC_PAIR(bfloat16x2_t, bfloat16_t)
CUASC_PAIR(float8_e4m3x2_t, float8_e4m3_t)
CUASC_PAIR(float8_e5m2x2_t, float8_e5m2_t)
CUASC_PAIR(hifloat8x2_t, hifloat8_t)
#undef CUASC_VECTORS
#undef CUASC_PAIR

constexpr half2 make_half2(half x, half y) { return {x, y}; }
constexpr bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y) { return {x, y}; }

namespace cuasc {

template <typename T>
constexpr bool is_narrow_float = is_one_of<T, half, bfloat16_t>;
template <typename T>
constexpr bool is_narrow_pair = is_one_of<T, half2, bfloat16x2_t>;
template <typename T>
constexpr bool is_device_float = is_narrow_float<T> || is_one_of<T, float>;

}  // namespace cuasc

#include "cuasc/restore_short_macros.h"
