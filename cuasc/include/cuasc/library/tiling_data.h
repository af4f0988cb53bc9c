// What the tensor library's host functions share with its kernel side: the options, and the tilings as plain structs.
#pragma once
#include <cstdint>

#define CUASC_SOFTMAX_TILING(FIELD)                                                                           \
    FIELD(srcM) FIELD(srcK) FIELD(srcSize) FIELD(outMaxM) FIELD(outMaxK) FIELD(outMaxSize) FIELD(splitM)      \
    FIELD(splitK) FIELD(splitSize) FIELD(reduceM) FIELD(reduceK) FIELD(reduceSize) FIELD(rangeM) FIELD(tailM) \
    FIELD(tailSplitSize) FIELD(tailReduceSize)
#define CUASC_UNPAD_TILING(FIELD) FIELD(srcHeight) FIELD(srcWidth)
// Opaque: its fields differ between releases, and TopK has all that it needs in its other arguments.
#define CUASC_TOPK_TILING(FIELD) FIELD(cuascUnused)

#define CUASC_FIELD(name) uint32_t name = 0;
struct SoftMaxTiling { CUASC_SOFTMAX_TILING(CUASC_FIELD) };
struct UnPadTiling { CUASC_UNPAD_TILING(CUASC_FIELD) };
struct TopkTiling { CUASC_TOPK_TILING(CUASC_FIELD) };
#undef CUASC_FIELD

namespace AscendC {

namespace tiling {
using ::SoftMaxTiling;
using ::TopkTiling;
using ::UnPadTiling;
}  // namespace tiling

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};

enum TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};

}  // namespace AscendC
