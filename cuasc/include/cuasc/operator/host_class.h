// Gives one of the library's plain tiling structs the accessors that host code uses. FIELDS lists its members.
#pragma once
#include <cstring>

#define CUASC_ACCESSORS(name)                               \
    void set_##name(decltype(name) value) { name = value; } \
    auto get_##name() const { return name; }

#define CUASC_TILING_CLASS_OF(Name, FIELDS)                                          \
    struct Name : ::Name {                                                           \
        FIELDS(CUASC_ACCESSORS)                                                      \
        size_t GetDataSize() const { return sizeof(*this); }                         \
        void SaveToBuffer(void* buffer, size_t capacity) const                       \
        {                                                                            \
            if (capacity >= GetDataSize()) std::memcpy(buffer, this, GetDataSize()); \
        }                                                                            \
    };
