// Tells the emulator where the host program was when a signal killed it.
#pragma once
#include <execinfo.h>
#include <signal.h>

#include "cuasc/connection.h"

extern "C" char __executable_start, __etext;

namespace cuasc {

inline void report_crash(int number, siginfo_t* info, void*)
{
    constexpr int kOwnFrames = 2, kDepth = 64;  // this handler, and the return from the signal
    void* frames[kDepth];
    const int depth = backtrace(frames, kDepth);
    Request request = make_request("crash", number, info->si_code > 0 ? info->si_addr : nullptr);
    for (int index = kOwnFrames; index < depth && request.count < kMaxArguments; ++index) {
        // A return address belongs to the line after the call.
        const char* code = static_cast<char*>(frames[index]) - (index > kOwnFrames);
        if (code >= &__executable_start && code < &__etext) request.arguments[request.count++] = code - &__executable_start;
    }
    send_bytes(&request, sizeof(request));
    _exit(128 + number);
}

inline void watch_for_crashes()
{
    static char spare_stack[1 << 17];  // the program's own may be the one that overflowed
    const stack_t stack = {spare_stack, 0, sizeof(spare_stack)};
    sigaltstack(&stack, nullptr);
    void* frame;
    backtrace(&frame, 1);  // its first call loads a library, which a handler must not
    struct sigaction action = {};
    action.sa_sigaction = report_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(number, &action, nullptr);
}

}  // namespace cuasc
