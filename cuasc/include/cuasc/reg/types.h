// The registers of a SIMD vector function, and the element types that its instructions take.
#pragma once
#include "cuasc/core.h"
#include "cuasc/packed_types.h"
#include "cuasc/small_floats.h"

namespace cuasc {

template <size_t width>
using Unsigned = std::conditional_t<
    width == 1, uint8_t, std::conditional_t<width == 2, uint16_t, std::conditional_t<width == 4, uint32_t, uint64_t>>>;

}  // namespace cuasc

namespace AscendC::Reg {

struct DefaultType;

enum class MaskMergeMode { UNKNOWN, MERGING, ZEROING };
enum class HighLowPart { LOWEST, HIGHEST };

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

template <typename T, const RegTrait& trait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    static constexpr int REG_NUM = 1;
    cuasc::Handle handle;
};

// The low words or real parts are in reg[0], and the high words or imaginary parts in reg[1].
template <typename T>
struct RegTensor<T, RegTraitNumTwo> {
    static_assert(sizeof(T) == 8 || std::is_same_v<T, complex32>,
                  "[language-rule] RegTraitNumTwo is only for 64-bit types and complex32");
    using ActualT = T;
    static constexpr int REG_NUM = 2;
    RegTensor<cuasc::Unsigned<sizeof(T) / 2>> reg[2];
};

struct MaskReg {
    cuasc::Handle handle;
};

}  // namespace AscendC::Reg

namespace cuasc {

// The type that an instruction works on: the one named, or else that of its register.
template <typename Named, typename RegT>
using Element = std::conditional_t<std::is_same_v<Named, AscendC::Reg::DefaultType>, typename RegT::ActualT, Named>;

// Keeps a template from taking masks and tensors, for which there are functions of the same name.
template <typename RegT>
using IfRegister = std::enable_if_t<(RegT::REG_NUM > 0), int>;

template <typename T>
constexpr bool is_complex = is_one_of<T, complex32, complex64>;

}  // namespace cuasc

#define CUASC_INT16_32 int16_t, uint16_t, int32_t, uint32_t
#define CUASC_INT8_32 int8_t, uint8_t, CUASC_INT16_32
#define CUASC_INT16_64 CUASC_INT16_32, int64_t, uint64_t
#define CUASC_INTS int8_t, uint8_t, CUASC_INT16_64
#define CUASC_SIGNED int8_t, int16_t, int32_t, int64_t
#define CUASC_FLOATS half, bfloat16_t, float
#define CUASC_COMPLEX complex32, complex64

#define CUASC_SPELLED(...) #__VA_ARGS__
#define CUASC_TAKES(Name, T, ...) \
    static_assert(cuasc::is_one_of<T, __VA_ARGS__>, "[language-rule] " #Name " takes only " CUASC_SPELLED(__VA_ARGS__))
