// What half and bfloat16_t have in common. One name serves both types.
#pragma once
#include "cuasc/simt/conversions.h"
#include "simt_api/asc_simt.h"

namespace cuasc {

// One operand of a 16-bit type is enough: the others convert to it.
template <typename First, typename... Rest>
struct FirstNarrow : std::conditional_t<is_narrow_float<First>, std::enable_if<true, First>, FirstNarrow<Rest...>> {};
template <typename Last>
struct FirstNarrow<Last> : std::enable_if<is_narrow_float<Last>, Last> {};

template <typename... Operands>
using Narrow = typename FirstNarrow<Operands...>::type;
template <typename T>
using NarrowPair = std::enable_if_t<is_narrow_pair<T>, T>;

template <typename T>
constexpr T largest_finite = __builtin_bit_cast(T, uint16_t(std::is_same_v<T, half> ? 0x7BFF : 0x7F7F));

}  // namespace cuasc

// `name` gives `result`, an expression of the operands as the 16-bit type T. `pair_name` does so for each element.
#define CUASC_UNARY(name, pair_name, result)             \
    template <typename T>                                \
    inline cuasc::Narrow<T> name(T x) { return result; } \
    template <typename T>                                \
    inline cuasc::NarrowPair<T> pair_name(T x) { return {name(x.x), name(x.y)}; }
#define CUASC_SCALAR_BINARY(Result, name, result)                       \
    template <typename X, typename Y, typename T = cuasc::Narrow<X, Y>> \
    inline Result name(X first, Y second)                               \
    {                                                                   \
        const T x = first, y = second;                                  \
        return result;                                                  \
    }
#define CUASC_BINARY(name, pair_name, row)                \
    CUASC_SCALAR_BINARY(T, name, cuasc::op<T>(row, x, y)) \
    template <typename T>                                 \
    inline cuasc::NarrowPair<T> pair_name(T x, T y) { return {name(x.x, y.x), name(x.y, y.y)}; }
#define CUASC_MATHS(row) CUASC_UNARY(h##row, h2##row, cuasc::op<T>(#row, x))
// The form with `u` is also true where an operand is NaN.
#define CUASC_COMPARISON(name, result)           \
    CUASC_SCALAR_BINARY(bool, __h##name, result) \
    CUASC_SCALAR_BINARY(bool, __h##name##u, (result) | (x != x) | (y != y))

CUASC_MATHS(ceil) CUASC_MATHS(floor) CUASC_MATHS(rint) CUASC_MATHS(trunc) CUASC_MATHS(sqrt) CUASC_MATHS(rsqrt)
CUASC_MATHS(exp) CUASC_MATHS(exp2) CUASC_MATHS(exp10) CUASC_MATHS(log) CUASC_MATHS(log2) CUASC_MATHS(log10)
CUASC_MATHS(sin) CUASC_MATHS(cos) CUASC_MATHS(tanh)
CUASC_UNARY(hrcp, h2rcp, T(1) / x)
CUASC_UNARY(__habs, __habs2, cuasc::op<T>("abs", x))
CUASC_UNARY(__hneg, __hneg2, cuasc::op<T>("neg", x))

CUASC_BINARY(__hadd, __hadd2, "add")
CUASC_BINARY(__hsub, __hsub2, "sub")
CUASC_BINARY(__hmul, __hmul2, "mul")
CUASC_BINARY(__hdiv, __h2div, "div")
CUASC_BINARY(__hmax, __hmax2, "fmax")
CUASC_BINARY(__hmin, __hmin2, "fmin")
CUASC_BINARY(__hmax_nan, __hmax2_nan, "max")
CUASC_BINARY(__hmin_nan, __hmin2_nan, "min")

CUASC_COMPARISON(eq, x == y) CUASC_COMPARISON(ne, (x < y) | (x > y))
CUASC_COMPARISON(lt, x < y) CUASC_COMPARISON(le, x <= y) CUASC_COMPARISON(gt, x > y) CUASC_COMPARISON(ge, x >= y)

#undef CUASC_UNARY
#undef CUASC_SCALAR_BINARY
#undef CUASC_BINARY
#undef CUASC_MATHS
#undef CUASC_COMPARISON

template <typename X, typename Y, typename Z, typename T = cuasc::Narrow<X, Y, Z>>
inline T __hfma(X x, Y y, Z z) { return cuasc::op<T>("fma", T(x), T(y), T(z)); }
template <typename X, typename Y, typename Z, typename T = cuasc::Narrow<X, Y, Z>>
inline T __hfma_relu(X x, Y y, Z z) { return __hmax_nan(__hfma(x, y, z), 0); }
template <typename T>
inline cuasc::NarrowPair<T> __hfma2(T x, T y, T z) { return {__hfma(x.x, y.x, z.x), __hfma(x.y, y.y, z.y)}; }

template <typename T, typename = cuasc::Narrow<T>>
inline bool __hisnan(T x) { return isnan(x); }
template <typename T, typename = cuasc::Narrow<T>>
inline bool __hisinf(T x) { return isinf(x); }

template <typename T, typename = cuasc::NarrowPair<T>>
inline auto __low2float(T pair) { return float(pair.x); }
template <typename T, typename = cuasc::NarrowPair<T>>
inline auto __high2float(T pair) { return float(pair.y); }

#define CUASC_NARROWING(mode, rounding, name, From, To)                       \
    CUASC_CONVERSION(mode, rounding, name, From, To)                          \
    CUASC_FUNCTION To name##_##mode##_sat(From x)                             \
    {                                                                         \
        return cuasc::saturated(name##_##mode(x), cuasc::largest_finite<To>); \
    }
#define CUASC_PAIR_NARROWING(mode, rounding, word, Pair)                                 \
    CUASC_FUNCTION Pair __float22##word##2_##mode(float2 v)                              \
    {                                                                                    \
        return {__float2##word##_##mode(v.x), __float2##word##_##mode(v.y)};             \
    }                                                                                    \
    CUASC_FUNCTION Pair __float22##word##2_##mode##_sat(float2 v)                        \
    {                                                                                    \
        return {__float2##word##_##mode##_sat(v.x), __float2##word##_##mode##_sat(v.y)}; \
    }

#define CUASC_NARROW_CONVERSIONS(word, T, Pair, other_word, Other)                       \
    CUASC_FLOAT_CONVERSIONS(word, T, CUASC_NARROWING)                                    \
    CUASC_EACH_MODE(CUASC_NARROWING, __float2##word, float, T)                           \
    CUASC_EACH_MODE(CUASC_NARROWING, __##other_word##2##word, Other, T)                  \
    CUASC_EACH_MODE(CUASC_PAIR_NARROWING, word, Pair)                                    \
    CUASC_BIT_CASTS(word, T, short, short)                                               \
    CUASC_BIT_CASTS(word, T, ushort, unsigned short)                                     \
    CUASC_FUNCTION T __float2##word(float x) { return x; }                               \
    CUASC_FUNCTION float __##word##2float(T x) { return x; }                             \
    CUASC_FUNCTION Pair __floats2##word##2_rn(float x, float y) { return {T(x), T(y)}; } \
    CUASC_FUNCTION float2 __##word##22float2(Pair v) { return {float(v.x), float(v.y)}; }
