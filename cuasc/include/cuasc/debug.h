// Printing and stopping. The front end knows the C library's printf and assert in device code.
#pragma once
#include <cassert>
#include <cstdio>

namespace cuasc {

#if defined(ASCENDC_DUMP) && ASCENDC_DUMP + 0 == 0
constexpr bool kPrints = false;
#else
constexpr bool kPrints = true;
#endif

inline void print() {}
template <typename... Values>
inline void print(const char* format, Values... values)
{
    if constexpr (kPrints) ::printf(format, values...);
}

}  // namespace cuasc

// Host code keeps its printf, since only the device's pass over the file defines __NPU_ARCH__.
#if defined(ASCENDC_DUMP) && ASCENDC_DUMP + 0 == 0 && defined(__NPU_ARCH__)
#define printf cuasc_silent_printf
template <typename... Values>
inline int printf(const char*, Values...) { return 0; }
namespace std {
using ::printf;
}
#endif

// An assert that can print a message first.
#define ascendc_assert(condition, ...)                \
    ((condition) ? void()                             \
                 : (cuasc::print(__VA_ARGS__),        \
                    cuasc::op("debug.fail", cuasc::Text{"[ASSERT] `" #condition "` is false"})))

namespace AscendC {

using ::printf;

__aicore__ inline void Trap() { __builtin_trap(); }

}  // namespace AscendC
