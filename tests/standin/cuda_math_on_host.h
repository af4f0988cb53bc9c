// CUDA's maths functions, from the host's C library.
#define STANDIN_UNARY(name)                                          \
    inline float name(float a) { return __builtin_##name##f(a); }    \
    inline double name(double a) { return __builtin_##name(a); }
#define STANDIN_BINARY(name)                                                     \
    inline float name(float a, float b) { return __builtin_##name##f(a, b); }    \
    inline double name(double a, double b) { return __builtin_##name(a, b); }

namespace standin_math {

STANDIN_UNARY(fabs)
STANDIN_UNARY(sqrt)
STANDIN_BINARY(fmod)

}  // namespace standin_math

using namespace standin_math;
