// What the generated aclrtlaunch_<kernel>.h headers are made of. frontend/launchers.py writes them.
#pragma once
#include "acl/acl.h"

#ifndef ACLRT_LAUNCH_KERNEL
#define ACLRT_LAUNCH_KERNEL(kernel) aclrtlaunch_##kernel
#endif

extern "C" void cuasc_stage(const char* kernel, const char* arguments, size_t size);

namespace cuasc {

// Each of these two is passed just as its one member would be, so a program's own declaration of a launcher fits too.
template <typename Integer>
struct IntegerArgument {
    Integer value;
    template <typename T, typename = decltype(static_cast<Integer>(std::declval<T>()))>
    IntegerArgument(T given) : value(static_cast<Integer>(given)) {}
};

// A struct that the kernel takes by value: the object, or its address on the host.
template <size_t size>
struct StructArgument {
    const void* address;
    StructArgument(const void* given) : address(given) {}
    template <typename T, typename = std::enable_if_t<sizeof(T) == size && (std::is_class_v<T> || std::is_union_v<T>)>>
    StructArgument(const T& given) : address(&given) {}
};

template <typename T>
void pack(char* at, T value) { __builtin_memcpy(at, &value, sizeof value); }
template <size_t size>
void pack(char* at, StructArgument<size> value) { __builtin_memcpy(at, value.address, size); }

inline uint32_t send_packed(Place place, const char* kernel, uint32_t blocks, void* stream, const char* arguments,
                            size_t size)
{
    cuasc_stage(kernel, arguments, size);
    send_launch(place, blocks, 0, 0, stream);
    return ACL_SUCCESS;
}

}  // namespace cuasc
