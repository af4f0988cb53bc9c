#pragma once
#include <cstdint>

namespace report {

struct Tiling {
    uint64_t ub_bytes;
    int64_t numbers[8];
    float weight;
};

}  // namespace report
