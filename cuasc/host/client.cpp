// Linked into every host program. It passes ACL calls and launches to the emulator, where runtime.py answers them.
#include <sys/prctl.h>

#include <algorithm>
#include <set>
#include <string>

#include "cuasc/prelude.h"

#include "acl/acl.h"
#include "cuasc/connection.h"
#include "cuasc/crash_report.h"
#include "cuasc/narrow_floats.h"

using namespace cuasc;

namespace {

constexpr uint64_t kSynchronous = ~uint64_t{0};  // in place of a stream
uint64_t heap_start, heap_end;
thread_local char recent_error[sizeof(Reply::text)];

struct Staged {
    const char* kernel;
    std::string arguments;
};
thread_local Staged staged;

std::set<void*>& host_allocations()
{
    static auto* allocations = new std::set<void*>;  // never destroyed: a static destructor may still free memory
    return *allocations;
}

aclError fail(aclError status, const char* reason)
{
    std::snprintf(recent_error, sizeof(recent_error), "%s", reason);
    return status;
}

aclError status_of(const Reply& reply) { return reply.status ? fail(aclError(reply.status), reply.text) : ACL_SUCCESS; }

template <typename... Arguments>
aclError call(const char* name, Arguments... arguments)
{
    return status_of(ask(name, arguments...));
}

template <typename Result, typename... Arguments>
aclError fetch(Result* result, const char* name, Arguments... arguments)
{
    if (result == nullptr) return fail(ACL_ERROR_INVALID_PARAM, "the pointer for the result is null");
    const Reply reply = ask(name, arguments...);
    if (reply.status == 0) std::memcpy(result, reply.values, sizeof(Result));
    return status_of(reply);
}

bool on_device(const void* pointer) { return uint64_t(pointer) >= heap_start && uint64_t(pointer) < heap_end; }

// Reading every page makes a bad host pointer crash here, at the user's call, and not halfway through a transfer.
void touch(const void* data, size_t size)
{
    const auto* bytes = static_cast<const volatile char*>(data);
    for (size_t offset = 0; offset < size; offset += 4096) (void)bytes[offset];
    (void)bytes[size - 1];
}

// The addresses say which way a copy goes.
aclError copy(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind, uint64_t stream)
{
    if (count > capacity) return fail(ACL_ERROR_INVALID_PARAM, "the count is larger than the destination's capacity");
    if (unsigned(kind) > ACL_MEMCPY_DEFAULT) return fail(ACL_ERROR_INVALID_PARAM, "unknown kind of copy");
    if (count == 0) return ACL_SUCCESS;
    if (dst == nullptr || src == nullptr) return fail(ACL_ERROR_INVALID_PARAM, "a pointer is null");
    if (on_device(dst) && on_device(src)) return call("copy_on_device", dst, src, count, stream);
    if (!on_device(dst) && !on_device(src)) {
        const aclError status = stream == kSynchronous ? ACL_SUCCESS : call("synchronize_stream", stream);
        if (status == ACL_SUCCESS) std::memmove(dst, src, count);
        return status;
    }
    const std::lock_guard lock(conversation);
    const bool upload = on_device(dst);
    const aclError status = call("check_range", upload ? dst : src, count, stream);
    if (status != ACL_SUCCESS) return status;
    touch(upload ? src : dst, count);
    tell(upload ? "upload" : "download", upload ? dst : src, count, stream);
    if (!(upload ? send_bytes(src, count) : receive_bytes(dst, count))) raise(SIGSEGV);
    return ACL_SUCCESS;
}

aclError fill(void* pointer, size_t capacity, int32_t value, size_t count, uint64_t stream)
{
    if (pointer == nullptr) return fail(ACL_ERROR_INVALID_PARAM, "the pointer is null");
    if (count > capacity) return fail(ACL_ERROR_INVALID_PARAM, "the count is larger than the capacity");
    if (on_device(pointer)) return call("fill", pointer, uint8_t(value), count, stream);
    std::memset(pointer, value, count);
    return ACL_SUCCESS;
}

// Before the program's own constructors, which may call ACL.
[[gnu::constructor(101)]] void start()
{
    const char* descriptor = std::getenv("CUASC_SOCKET");
    if (descriptor == nullptr) {
        std::fputs("this program must be started by cuasc\n", stderr);
        _exit(2);
    }
    socket_descriptor = std::atoi(descriptor);
    unsetenv("CUASC_SOCKET");
    fcntl(socket_descriptor, F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setvbuf(stdout, nullptr, _IOLBF, 1 << 14);
    const Reply heap = ask("device_heap");
    heap_start = heap.values[0], heap_end = heap.values[1];
    watch_for_crashes();
}

}  // namespace

extern "C" void cuasc_stage(const char* kernel, const char* arguments, size_t size) { staged = {kernel, {arguments, size}}; }

void cuasc::send_launch(Place place, Extent blocks, Extent threads, int64_t dynamic_bytes, void* stream)
{
    const std::string names = std::string(staged.kernel ? staged.kernel : "") + '\n' + place.file;
    const std::lock_guard lock(conversation);
    tell("launch", stream, names.size(), staged.arguments.size(), place.line, place.column, dynamic_bytes, blocks.x,
         blocks.y, blocks.z, threads.x, threads.y, threads.z);
    send_bytes(names.data(), names.size());
    send_bytes(staged.arguments.data(), staged.arguments.size());
    staged.kernel = nullptr;
}

aclError aclInit(const char* path)
{
    if (path && *path && access(path, R_OK) != 0) return fail(ACL_ERROR_INVALID_FILE, "the configuration cannot be read");
    return call("initialize");
}

aclError aclFinalize() { return call("finalize"); }
const char* aclGetRecentErrMsg() { return *recent_error ? recent_error : nullptr; }

aclError aclrtGetVersion(int32_t* major, int32_t* minor, int32_t* patch)
{
    if (!major || !minor || !patch) return fail(ACL_ERROR_INVALID_PARAM, "a pointer is null");
    *major = 1, *minor = 0, *patch = 0;
    return ACL_SUCCESS;
}

const char* aclrtGetSocName()
{
    static const Reply reply = ask("soc_name");
    return reply.text;
}

float aclFloat16ToFloat(aclFloat16 value) { return __builtin_bit_cast(half, value); }
aclFloat16 aclFloatToFloat16(float value) { return __builtin_bit_cast(aclFloat16, half(value)); }

size_t aclDataTypeSize(aclDataType type)
{
    switch (type) {
        case ACL_INT8: case ACL_UINT8: case ACL_BOOL: return 1;
        case ACL_FLOAT16: case ACL_BF16: case ACL_INT16: case ACL_UINT16: return 2;
        case ACL_FLOAT: case ACL_INT32: case ACL_UINT32: return 4;
        case ACL_DOUBLE: case ACL_INT64: case ACL_UINT64: return 8;
        default: return 0;
    }
}

aclError aclrtSetDevice(int32_t device) { return call("set_device", device); }
aclError aclrtResetDevice(int32_t device) { return call("reset_device", device, false); }
aclError aclrtResetDeviceForce(int32_t device) { return call("reset_device", device, true); }
aclError aclrtGetDevice(int32_t* device) { return fetch(device, "get_device"); }
aclError aclrtGetDeviceCount(uint32_t* count) { return fetch(count, "device_count"); }
aclError aclrtGetRunMode(aclrtRunMode* mode) { return fetch(mode, "run_mode"); }
aclError aclrtSynchronizeDevice() { return call("synchronize_device"); }

aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t* value)
{
    return fetch(value, "device_info", device, attribute);
}

aclError aclGetDeviceCapability(uint32_t device, aclDeviceInfo info, int64_t* value)
{
    const aclrtDevAttr attributes[] = {ACL_DEV_ATTR_AICORE_CORE_NUM, ACL_DEV_ATTR_VECTOR_CORE_NUM, ACL_DEV_ATTR_L2_CACHE_SIZE};
    if (unsigned(info) > ACL_DEVICE_INFO_L2_SIZE) return fail(ACL_ERROR_INVALID_PARAM, "unknown capability");
    return aclrtGetDeviceInfo(device, attributes[info], value);
}

aclError aclrtCreateContext(aclrtContext* context, int32_t device) { return fetch(context, "create_context", device); }
aclError aclrtDestroyContext(aclrtContext context) { return call("destroy_context", context); }
aclError aclrtSetCurrentContext(aclrtContext context) { return call("set_context", context); }
aclError aclrtGetCurrentContext(aclrtContext* context) { return fetch(context, "get_context"); }

aclError aclrtCreateStream(aclrtStream* stream) { return fetch(stream, "create_stream"); }
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) { return aclrtCreateStream(stream); }
aclError aclrtDestroyStream(aclrtStream stream) { return call("destroy_stream", stream, false); }
aclError aclrtDestroyStreamForce(aclrtStream stream) { return call("destroy_stream", stream, true); }
aclError aclrtSynchronizeStream(aclrtStream stream) { return call("synchronize_stream", stream); }
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event) { return call("wait_for_event", stream, event); }

// Emulated time is not the chip's, so only a stream that cannot go on times out.
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t milliseconds)
{
    return call(milliseconds < 0 ? "synchronize_stream" : "query_stream", stream);
}

aclError aclrtCreateEvent(aclrtEvent* event) { return fetch(event, "create_event"); }
aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return aclrtCreateEvent(event); }
aclError aclrtDestroyEvent(aclrtEvent event) { return call("destroy_event", event); }
aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream) { return call("record_event", event, stream); }
aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream) { return call("reset_event", event, stream); }
aclError aclrtSynchronizeEvent(aclrtEvent event) { return call("synchronize_event", event); }
aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus* status) { return fetch(status, "query_event", event); }

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end)
{
    uint64_t nanoseconds;
    const aclError status = fetch(milliseconds ? &nanoseconds : nullptr, "elapsed_time", start, end);
    if (status == ACL_SUCCESS) *milliseconds = float(nanoseconds / 1e6);
    return status;
}

aclError aclrtMalloc(void** pointer, size_t size, aclrtMemMallocPolicy) { return fetch(pointer, "allocate", size, true); }
aclError aclrtMallocCached(void** pointer, size_t size, aclrtMemMallocPolicy) { return fetch(pointer, "allocate", size, true); }
aclError aclrtMallocAlign32(void** pointer, size_t size, aclrtMemMallocPolicy) { return fetch(pointer, "allocate", size, false); }
aclError aclrtFree(void* pointer) { return call("free", pointer); }

aclError aclrtMallocHost(void** pointer, size_t size)
{
    if (pointer == nullptr || size == 0) return fail(ACL_ERROR_INVALID_PARAM, "the pointer is null, or the size is 0");
    if (posix_memalign(pointer, 64, size) != 0) return fail(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of host memory");
    const std::lock_guard lock(conversation);
    host_allocations().insert(*pointer);
    return ACL_SUCCESS;
}

aclError aclrtFreeHost(void* pointer)
{
    if (pointer == nullptr) return fail(ACL_ERROR_INVALID_PARAM, "the pointer is null");
    const std::lock_guard lock(conversation);
    if (!host_allocations().erase(pointer)) return fail(ACL_ERROR_RT_PARAM_INVALID, "not a pointer from aclrtMallocHost");
    std::free(pointer);
    return ACL_SUCCESS;
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total)
{
    size_t sizes[2];
    const aclError status = fetch(free && total ? &sizes : nullptr, "memory_info");
    if (status == ACL_SUCCESS) *free = sizes[0], *total = sizes[1];
    return status;
}

aclError aclrtMemcpy(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind)
{
    return copy(dst, capacity, src, count, kind, kSynchronous);
}

aclError aclrtMemcpyAsync(void* dst, size_t capacity, const void* src, size_t count, aclrtMemcpyKind kind, aclrtStream stream)
{
    return copy(dst, capacity, src, count, kind, uint64_t(stream));
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height, aclrtMemcpyKind kind)
{
    if (width > std::min(dpitch, spitch)) return fail(ACL_ERROR_INVALID_PARAM, "the width is larger than a pitch");
    aclError status = ACL_SUCCESS;
    for (size_t row = 0; row < height && status == ACL_SUCCESS; ++row) {
        status = aclrtMemcpy((char*)dst + row * dpitch, width, (const char*)src + row * spitch, width, kind);
    }
    return status;
}

aclError aclrtMemset(void* pointer, size_t capacity, int32_t value, size_t count)
{
    return fill(pointer, capacity, value, count, kSynchronous);
}

aclError aclrtMemsetAsync(void* pointer, size_t capacity, int32_t value, size_t count, aclrtStream stream)
{
    return fill(pointer, capacity, value, count, uint64_t(stream));
}
