// The host program's end of its socket to the emulator. host/connection.py is the other end.
#pragma once
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

namespace cuasc {

constexpr int kMaxArguments = 16;

struct Request {
    char name[24];
    uint64_t thread, count, arguments[kMaxArguments];
};

struct Reply {
    int64_t status;
    uint64_t values[2];
    char text[232];
};

inline int socket_descriptor = -1;
inline std::recursive_mutex conversation;

// Returns false if the memory is not the program's.
template <typename Move, typename Byte>
bool transfer(Move move, Byte* data, size_t size)
{
    while (size > 0) {
        const ssize_t moved = move(socket_descriptor, data, size, MSG_NOSIGNAL);
        if (moved < 0 && errno == EINTR) continue;
        if (moved < 0 && errno == EFAULT) return false;
        if (moved <= 0) _exit(1);  // the emulator has gone, and has said why
        data += moved;
        size -= moved;
    }
    return true;
}

inline bool send_bytes(const void* data, size_t size) { return transfer(::send, static_cast<const char*>(data), size); }
inline bool receive_bytes(void* data, size_t size) { return transfer(::recv, static_cast<char*>(data), size); }

template <typename... Arguments>
Request make_request(const char* name, Arguments... arguments)
{
    Request request = {{}, uint64_t(syscall(SYS_gettid)), sizeof...(arguments), {uint64_t(arguments)...}};
    std::strncpy(request.name, name, sizeof(request.name) - 1);
    return request;
}

template <typename... Arguments>
void tell(const char* name, Arguments... arguments)
{
    std::fflush(stdout);  // what was printed so far comes before what a kernel prints
    const Request request = make_request(name, arguments...);
    send_bytes(&request, sizeof(request));
}

template <typename... Arguments>
Reply ask(const char* name, Arguments... arguments)
{
    const std::lock_guard lock(conversation);
    tell(name, arguments...);
    Reply reply;
    receive_bytes(&reply, sizeof(reply));
    return reply;
}

}  // namespace cuasc
