// Atomics on GM and UB. Each returns the old value.
#pragma once

namespace cuasc {

template <typename T>
constexpr bool is_atomic_integer = std::is_integral_v<T> && sizeof(T) >= 4;
template <typename T>
constexpr bool is_atomic_word = is_atomic_integer<T> || is_one_of<T, float>;
template <typename T>
constexpr bool is_atomic_number = is_atomic_word<T> || is_one_of<T, half, bfloat16_t>;
template <typename T>
constexpr bool is_atomic_counter = is_atomic_integer<T> && std::is_unsigned_v<T>;

}  // namespace cuasc

#define CUASC_ATOMIC(name, combine, accepts)                                                                   \
    template <typename T>                                                                                      \
    __simt_callee__ inline cuasc::Exactly<T> asc_atomic_##name(T* address, cuasc::Exactly<T> value)            \
    {                                                                                                          \
        static_assert(cuasc::accepts<T>, "[language-rule] asc_atomic_" #name " has no overload for this type"); \
        return cuasc::op<cuasc::Exactly<T>>("atomic", cuasc::Text{combine}, address, value);                   \
    }

CUASC_ATOMIC(add, "add", is_atomic_number)
CUASC_ATOMIC(sub, "sub", is_atomic_word)
CUASC_ATOMIC(max, "max", is_atomic_number)
CUASC_ATOMIC(min, "min", is_atomic_number)
CUASC_ATOMIC(exch, "exchange", is_atomic_word)
CUASC_ATOMIC(and, "and", is_atomic_integer)
CUASC_ATOMIC(or, "or", is_atomic_integer)
CUASC_ATOMIC(xor, "xor", is_atomic_integer)
CUASC_ATOMIC(inc, "count_up", is_atomic_counter)
CUASC_ATOMIC(dec, "count_down", is_atomic_counter)
#undef CUASC_ATOMIC

template <typename T>
__simt_callee__ inline cuasc::Exactly<T> asc_atomic_cas(T* address, cuasc::Exactly<T> compare, cuasc::Exactly<T> value)
{
    static_assert(cuasc::is_atomic_word<T>, "[language-rule] asc_atomic_cas has no overload for this type");
    return cuasc::op<cuasc::Exactly<T>>("atomic", cuasc::Text{"cas"}, address, value, compare);
}
