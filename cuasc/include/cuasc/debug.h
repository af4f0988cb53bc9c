// Printing and stopping. The front end knows the C library's printf and assert in device code.
#pragma once
#include <cassert>
#include <cstdio>

namespace AscendC {

using ::printf;

__aicore__ inline void Trap() { __builtin_trap(); }

}  // namespace AscendC
