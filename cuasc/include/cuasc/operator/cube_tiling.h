// The tiling of a matrix multiplication, as plain data.
#pragma once
#include <cstdint>

#define CUASC_CUBE_TILING_FIELDS(X)                                                                                 \
    X(usedCoreNum) X(M) X(N) X(Ka) X(Kb) X(singleCoreM) X(singleCoreN) X(singleCoreK) X(baseM) X(baseN) X(baseK)    \
    X(depthA1) X(depthB1) X(stepM) X(stepN) X(isBias) X(transLength) X(iterateOrder) X(shareMode) X(shareL1Size)    \
    X(shareL0CSize) X(shareUbSize) X(batchM) X(batchN) X(singleBatchM) X(singleBatchN) X(stepKa) X(stepKb)          \
    X(depthAL1CacheUB) X(depthBL1CacheUB) X(dbL0A) X(dbL0B) X(dbL0C)

namespace AscendC::tiling {

struct TCubeTiling {
#define CUASC_FIELD(name) int32_t name = 0;
    CUASC_CUBE_TILING_FIELDS(CUASC_FIELD)
#undef CUASC_FIELD
    int32_t cuasc_batch_layout[17] = {};  // which makes it 200 bytes
};

}  // namespace AscendC::tiling
