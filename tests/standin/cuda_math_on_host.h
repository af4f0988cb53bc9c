// CUDA's maths functions, from the host's C library.
#define STANDIN_UNARY(name)                                          \
    inline float name(float a) { return __builtin_##name##f(a); }    \
    inline double name(double a) { return __builtin_##name(a); }
#define STANDIN_BINARY(name)                                                     \
    inline float name(float a, float b) { return __builtin_##name##f(a, b); }    \
    inline double name(double a, double b) { return __builtin_##name(a, b); }

namespace standin_math {

STANDIN_UNARY(fabs) STANDIN_UNARY(sqrt) STANDIN_UNARY(rint) STANDIN_UNARY(round) STANDIN_UNARY(floor)
STANDIN_UNARY(ceil) STANDIN_UNARY(trunc) STANDIN_UNARY(exp) STANDIN_UNARY(exp2) STANDIN_UNARY(expm1) STANDIN_UNARY(log)
STANDIN_UNARY(log2) STANDIN_UNARY(log10) STANDIN_UNARY(log1p) STANDIN_UNARY(cbrt) STANDIN_UNARY(sin) STANDIN_UNARY(cos)
STANDIN_UNARY(tan) STANDIN_UNARY(sinh) STANDIN_UNARY(cosh) STANDIN_UNARY(tanh) STANDIN_UNARY(asin) STANDIN_UNARY(acos)
STANDIN_UNARY(atan) STANDIN_UNARY(asinh) STANDIN_UNARY(acosh) STANDIN_UNARY(atanh) STANDIN_UNARY(erf)
STANDIN_UNARY(erfc) STANDIN_UNARY(tgamma) STANDIN_UNARY(lgamma) STANDIN_BINARY(fmod) STANDIN_BINARY(hypot)
STANDIN_BINARY(atan2) STANDIN_BINARY(pow) STANDIN_BINARY(remainder)

inline float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }

}  // namespace standin_math

using namespace standin_math;
