// `dst = a + b` and its like, on whole tensors. The count is the destination's size, or a comparison's source's.
#pragma once
#include "cuasc/vector/arithmetic.h"
#include "cuasc/vector/compare.h"

namespace AscendC {

#define CUASC_OPERATOR(symbol, ...)                                                          \
    template <typename T>                                                                    \
    __aicore__ inline auto operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) \
    {                                                                                        \
        return cuasc::Deferred{[a, b](const auto& dst) { __VA_ARGS__; }};                    \
    }
#define CUASC_ARITHMETIC(symbol, Name) CUASC_OPERATOR(symbol, Name(dst, a, b, dst.GetSize()))
#define CUASC_RELATION(symbol, MODE) CUASC_OPERATOR(symbol, Compare(dst, a, b, CMPMODE::MODE, a.GetSize()))
CUASC_ARITHMETIC(+, Add)
CUASC_ARITHMETIC(-, Sub)
CUASC_ARITHMETIC(*, Mul)
CUASC_ARITHMETIC(/, Div)
CUASC_ARITHMETIC(&, And)
CUASC_ARITHMETIC(|, Or)
CUASC_RELATION(<, LT)
CUASC_RELATION(>, GT)
CUASC_RELATION(<=, LE)
CUASC_RELATION(>=, GE)
CUASC_RELATION(==, EQ)
CUASC_RELATION(!=, NE)
#undef CUASC_OPERATOR
#undef CUASC_ARITHMETIC
#undef CUASC_RELATION

}  // namespace AscendC
