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

template <auto function, typename... Arguments>
inline void start(Arguments&&... arguments)
{
    constexpr bool is_member = std::is_member_function_pointer_v<decltype(function)>;
    static_assert(!is_member, "[language-rule] a vector function must be a free function or a static member");
    if constexpr (!is_member) function(static_cast<Arguments&&>(arguments)...);
}

}  // namespace cuasc

template <auto function, typename... Arguments>
__aicore__ inline void asc_vf_call(dim3 threads, Arguments&&... arguments)
{
    cuasc::op("vf_shape", threads.x, threads.y, threads.z);
    cuasc::start<function>(static_cast<Arguments&&>(arguments)...);
}

template <auto function, typename... Arguments>
__aicore__ inline std::enable_if_t<cuasc::takes_all<function, Arguments...> && !cuasc::starts_with_dim3<Arguments...>>
asc_vf_call(Arguments&&... arguments)
{
    cuasc::start<function>(static_cast<Arguments&&>(arguments)...);
}
