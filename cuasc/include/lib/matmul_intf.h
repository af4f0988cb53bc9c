// Matmul is not implemented. This serves the kernels that include its header and do not use it.
#pragma once
#include "kernel_operator.h"

namespace matmul {
using namespace AscendC;
}
