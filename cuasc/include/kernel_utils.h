// Kernels include this part of the API by name.
#pragma once
#include "kernel_operator.h"
