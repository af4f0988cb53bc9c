#pragma once
#include "graph/types.h"

namespace ge {

struct TypeUtils {
    static bool GetDataTypeLength(DataType type, uint32_t& bytes)
    {
        const int size = GetSizeByDataType(type);
        if (size > 0) bytes = size;
        return size > 0;
    }
};

}  // namespace ge
