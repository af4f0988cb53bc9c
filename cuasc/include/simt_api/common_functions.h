// Starts a vector function on the V pipe. The call returns at once.
#pragma once

namespace cuasc {

template <typename... Arguments>
constexpr bool starts_with_dim3 = false;
template <typename First, typename... Rest>
constexpr bool starts_with_dim3<First, Rest...> = std::is_same_v<std::decay_t<First>, dim3>;

// Whether `function` wants all these arguments itself, so that none of them is a thread count.
template <auto function, typename... Arguments>
constexpr bool takes_all = std::is_invocable_v<decltype(function), Arguments...>;

}  // namespace cuasc

template <auto function, typename... Arguments>
__aicore__ inline void asc_vf_call(dim3 threads, Arguments&&... arguments)
{
    cuasc::op("vf_shape", threads.x, threads.y, threads.z);
    function(static_cast<Arguments&&>(arguments)...);
}

template <auto function, typename... Arguments>
__aicore__ inline std::enable_if_t<cuasc::takes_all<function, Arguments...> && !cuasc::starts_with_dim3<Arguments...>>
asc_vf_call(Arguments&&... arguments)
{
    function(static_cast<Arguments&&>(arguments)...);
}
