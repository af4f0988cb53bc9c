// The few instructions that most of the register API is made of, and the handling of register pairs.
//
// Instructions know only single registers. A pair's lanes are handed to them as two *parts*: ordinary registers that
// hold the lower and the upper half of the lanes. A single register is its own only part.
#pragma once
#include "cuasc/reg/types.h"
#include "cuasc/tensors.h"

namespace cuasc {

using AscendC::Reg::MaskMergeMode;
using AscendC::Reg::MaskReg;

constexpr uint32_t kVectorBytes = AscendC::GetVecLen();

// The mask bits that a lane owns, which is also its width in each register of a pair.
template <typename T, typename RegT>
constexpr size_t mask_width = sizeof(T) / RegT::REG_NUM;

template <typename T>
inline Handle fill(T value)
{
    return op<Handle>("reg.fill", __builtin_bit_cast(Unsigned<sizeof(T)>, value));
}

inline Handle zeros() { return op<Handle>("reg.mask_first", 1, 0); }
inline Handle full_mask(size_t width) { return op<Handle>("reg.mask_first", width, kVectorBytes); }

// A row of numerics/elementwise.py. An operand is a handle, or a scalar of type T.
template <typename T, typename... Operands>
inline Handle compute(const char* row, Operands... operands)
{
    if constexpr (is_complex<T>) {
        return op<Handle>("reg.compute_complex", Text{row}, type_name<decltype(T::real)>(), operands...);
    } else {
        return op<Handle>("reg.compute", Text{row}, type_name<T>(), operands...);
    }
}

template <typename T, typename Operand>
inline Handle compare(const char* relation, Handle mask, Handle a, Operand b)
{
    return op<Handle>("reg.compare", Text{relation}, type_name<T>(), mask, a, b);
}

inline Handle select(size_t width, Handle mask, Handle active, Handle inactive)
{
    return op<Handle>("reg.select", width, mask, active, inactive);
}

inline Handle zero_inactive(size_t width, Handle mask, Handle value)
{
    return op<Handle>("reg.zero_inactive", width, mask, value);
}

inline Handle interleave(size_t width, int upper, Handle a, Handle b)
{
    return op<Handle>("reg.interleave", width, upper, a, b);
}

inline Handle deinterleave(size_t width, int odd, Handle a, Handle b)
{
    return op<Handle>("reg.deinterleave", width, odd, a, b);
}

// Indices are types, since an array of registers that is indexed by a variable would stay in memory.
template <int k>
using Index = std::integral_constant<int, k>;

template <typename RegT, typename Visit>
inline void for_each_index(const Visit& visit)
{
    visit(Index<0>{});
    if constexpr (RegT::REG_NUM == 2) visit(Index<1>{});
}

// Register k of a pair, as it is held.
template <typename RegT, int k>
inline auto& word(RegT& value, Index<k>)
{
    if constexpr (RegT::REG_NUM == 2) return value.reg[k].handle;
    else return value.handle;
}

template <typename RegT, int k, IfRegister<RegT> = 0>
inline Handle part(const RegT& value, Index<k>)
{
    if constexpr (RegT::REG_NUM == 1) return value.handle;
    else return interleave(mask_width<typename RegT::ActualT, RegT>, k, value.reg[0].handle, value.reg[1].handle);
}

template <typename RegT, int k>
inline Handle mask_part(const MaskReg& mask, Index<k>)
{
    if constexpr (RegT::REG_NUM == 1) return mask.handle;
    else return interleave(1, k, mask.handle, zeros());
}

// `make(k)` gives part k. It may read the destination.
template <typename RegT, typename Make>
inline void assign(RegT& dst, const Make& make)
{
    if constexpr (RegT::REG_NUM == 1) {
        dst.handle = make(Index<0>{});
    } else {
        const Handle lower = make(Index<0>{}), upper = make(Index<1>{});
        dst.reg[0].handle = deinterleave(mask_width<typename RegT::ActualT, RegT>, 0, lower, upper);
        dst.reg[1].handle = deinterleave(mask_width<typename RegT::ActualT, RegT>, 1, lower, upper);
    }
}

// Only MERGING reads the old value, so that a loop's iterations do not seem to depend on each other.
template <MaskMergeMode mode>
inline void put(Handle& dst, size_t width, Handle mask, Handle value)
{
    if constexpr (mode == MaskMergeMode::MERGING) dst = select(width, mask, value, dst);
    else dst = zero_inactive(width, mask, value);
}

template <typename T, MaskMergeMode mode, typename RegT, typename Make>
inline void assign_active(RegT& dst, const MaskReg& mask, const Make& make)
{
    if constexpr (RegT::REG_NUM == 1) {
        put<mode>(dst.handle, sizeof(T), mask.handle, make(Index<0>{}));
    } else {
        RegT result;
        assign(result, make);
        put<mode>(dst.reg[0].handle, mask_width<T, RegT>, mask.handle, result.reg[0].handle);
        put<mode>(dst.reg[1].handle, mask_width<T, RegT>, mask.handle, result.reg[1].handle);
    }
}

// A scalar as an operand of `compute<T>`.
template <typename T, typename S>
inline auto scalar_operand(S scalar)
{
    if constexpr (is_complex<T>) return fill(static_cast<T>(scalar));
    else return static_cast<T>(scalar);
}

}  // namespace cuasc
