// Printing and stopping. The front end knows the C library's printf and assert in device code.
#pragma once
#include <cassert>
#include <cstdio>

namespace cuasc {

inline void print_reason() {}
template <typename... Values>
inline void print_reason(const char* format, Values... values) { ::printf(format, values...); }

}  // namespace cuasc

// An assert that can print a message first.
#define ascendc_assert(condition, ...)                \
    ((condition) ? void()                             \
                 : (cuasc::print_reason(__VA_ARGS__), \
                    cuasc::op("debug.fail", cuasc::Text{"[ASSERT] `" #condition "` is false"})))

namespace AscendC {

using ::printf;

__aicore__ inline void Trap() { __builtin_trap(); }

}  // namespace AscendC
