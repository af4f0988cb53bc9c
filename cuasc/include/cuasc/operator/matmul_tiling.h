// Enough of Matmul's tiling for a host file to compile. Making one of its objects is an `unsupported-api` error.
#pragma once
#include "cuasc/operator/host_class.h"
#include "cuasc/operator/platform.h"
#include "kernel_tiling/kernel_tiling.h"

namespace optiling {

CUASC_TILING_CLASS_OF(TCubeTiling, CUASC_CUBE_TILING_FIELDS)

}  // namespace optiling

namespace matmul_tiling {

enum class TPosition { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = VECCALC, TSCM };
enum class CubeFormat { ND, NZ, VECTOR };
enum class DataType { DT_FLOAT, DT_FLOAT16, DT_INT8, DT_INT32, DT_UINT8, DT_BF16 = 27, DT_BFLOAT16 = 27, DT_INT4 = 29 };
enum class MatrixTraverse { NOSET, FIRSTM, FIRSTN };

class MatmulApiTiling {
public:
    template <typename... Arguments>
    explicit MatmulApiTiling(Arguments&&...) { Refuse(); }
#define CUASC_CALL(name) template <typename... Arguments> int32_t name(Arguments&&...) { Refuse(); }
    CUASC_CALL(SetAType) CUASC_CALL(SetBType) CUASC_CALL(SetCType) CUASC_CALL(SetBiasType) CUASC_CALL(SetBias)
    CUASC_CALL(EnableBias) CUASC_CALL(SetShape) CUASC_CALL(SetOrgShape) CUASC_CALL(SetSingleShape) CUASC_CALL(SetDim)
    CUASC_CALL(SetFixSplit) CUASC_CALL(SetBufferSpace) CUASC_CALL(SetTraverse) CUASC_CALL(GetTiling)
#undef CUASC_CALL

private:
    [[noreturn]] static void Refuse() { cuasc::not_implemented("Matmul tiling"); }
};

using MultiCoreMatmulTiling = MatmulApiTiling;
using BatchMatmulTiling = MatmulApiTiling;

}  // namespace matmul_tiling
