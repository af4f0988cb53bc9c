// Atomics on GM and UB. Each returns the old value.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "simt_api/vector_functions.h"

namespace cuasc {

template <typename T>
constexpr bool is_atomic_integer = std::is_integral_v<T> && sizeof(T) >= 4;
template <typename T>
constexpr bool is_atomic_word = is_atomic_integer<T> || is_one_of<T, float> || is_narrow_pair<T>;
template <typename T>
constexpr bool is_atomic_number = is_atomic_word<T> || is_narrow_float<T>;
template <typename T>
constexpr bool is_atomic_counter = is_atomic_integer<T> && std::is_unsigned_v<T>;

// Arithmetic on a pair acts on each element.
template <typename T>
inline T atomic_combine(const char* operation, volatile T* address, T value)
{
    if constexpr (is_narrow_pair<T>) {
        return {atomic_combine(operation, &address->x, value.x), atomic_combine(operation, &address->y, value.y)};
    } else {
        return op<T>("atomic", Text{operation}, address, value);
    }
}

// A pair is replaced as a whole.
template <typename T, typename... Values>
inline T atomic_replace(const char* operation, volatile T* address, Values... values)
{
    using Word = std::conditional_t<is_narrow_pair<T>, uint32_t, T>;
    return __builtin_bit_cast(T, op<Word>("atomic", Text{operation}, address, __builtin_bit_cast(Word, values)...));
}

}  // namespace cuasc

#define CUASC_ATOMIC(name, way, operation, accepts)                                                             \
    template <typename T>                                                                                       \
    __simt_callee__ inline cuasc::Exactly<T> asc_atomic_##name(T* address, cuasc::Exactly<T> value)             \
    {                                                                                                           \
        static_assert(cuasc::accepts<T>, "[language-rule] asc_atomic_" #name " has no overload for this type"); \
        return cuasc::atomic_##way(operation, address, value);                                                  \
    }

CUASC_ATOMIC(add, combine, "add", is_atomic_number)
CUASC_ATOMIC(sub, combine, "sub", is_atomic_word)
CUASC_ATOMIC(max, combine, "max", is_atomic_number)
CUASC_ATOMIC(min, combine, "min", is_atomic_number)
CUASC_ATOMIC(and, combine, "and", is_atomic_integer)
CUASC_ATOMIC(or, combine, "or", is_atomic_integer)
CUASC_ATOMIC(xor, combine, "xor", is_atomic_integer)
CUASC_ATOMIC(inc, combine, "count_up", is_atomic_counter)
CUASC_ATOMIC(dec, combine, "count_down", is_atomic_counter)
CUASC_ATOMIC(exch, replace, "exchange", is_atomic_word)
#undef CUASC_ATOMIC

template <typename T>
__simt_callee__ inline cuasc::Exactly<T> asc_atomic_cas(T* address, cuasc::Exactly<T> compare, cuasc::Exactly<T> value)
{
    static_assert(cuasc::is_atomic_word<T>, "[language-rule] asc_atomic_cas has no overload for this type");
    return cuasc::atomic_replace("cas", address, value, compare);
}

#include "cuasc/restore_short_macros.h"
