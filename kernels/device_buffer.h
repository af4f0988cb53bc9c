// Host-side helpers that the example programs share.
#pragma once
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"

inline void Check(aclError status, const char* call)
{
    if (status != ACL_SUCCESS) {
        std::fprintf(stderr, "%s failed with ACL error %d\n", call, status);
        std::exit(1);
    }
}
#define CHECK(call) Check((call), #call)

// Device 0 and one stream, for as long as it lives.
class Device {
public:
    Device()
    {
        CHECK(aclInit(nullptr));
        CHECK(aclrtSetDevice(0));
        CHECK(aclrtCreateStream(&stream));
    }
    Device(const Device&) = delete;
    ~Device()
    {
        aclrtDestroyStream(stream);
        aclrtResetDevice(0);
        aclFinalize();
    }

    void Wait() const { CHECK(aclrtSynchronizeStream(stream)); }

    aclrtStream stream = nullptr;
};

template <typename T>
class DeviceBuffer {
public:
    explicit DeviceBuffer(size_t count) : bytes_(count * sizeof(T))
    {
        CHECK(aclrtMalloc(reinterpret_cast<void**>(&data_), bytes_, ACL_MEM_MALLOC_HUGE_FIRST));
    }
    explicit DeviceBuffer(const std::vector<T>& host) : DeviceBuffer(host.size())
    {
        CHECK(aclrtMemcpy(data_, bytes_, host.data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE));
    }
    DeviceBuffer(const DeviceBuffer&) = delete;
    ~DeviceBuffer() { aclrtFree(data_); }

    T* Data() const { return data_; }

    std::vector<T> ToHost() const
    {
        std::vector<T> host(bytes_ / sizeof(T));
        CHECK(aclrtMemcpy(host.data(), bytes_, data_, bytes_, ACL_MEMCPY_DEVICE_TO_HOST));
        return host;
    }

private:
    T* data_ = nullptr;
    size_t bytes_;
};

// Prints the verdict, and returns the exit status.
inline int Report(size_t errors)
{
    if (errors != 0) {
        std::printf("Verification FAILED: %zu errors\n", errors);
        return 1;
    }
    std::puts("Verification PASSED");
    return 0;
}
