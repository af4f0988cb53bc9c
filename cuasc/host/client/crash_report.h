// Tells the emulator where the host program was when a signal killed it. host/crashes.py reads the report.
// It has a pipe of its own, since another thread may be halfway through a call on the socket.
#pragma once
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <initializer_list>

extern "C" char __executable_start, __etext;

namespace cuasc {

inline int crash_descriptor = -1;
inline pid_t watched_process;

// The report is words: the signal, the address that was touched, and the frames that lie in the executable.
inline void report_crash(int number, siginfo_t* info, void*)
{
    if (getpid() != watched_process) {  // a fork's death is its parent's business
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    static std::atomic_flag reporting = ATOMIC_FLAG_INIT;
    while (reporting.test_and_set()) pause();
    constexpr int kOwnFrames = 2, kDepth = 64;  // this handler, and the return from the signal
    void* frames[kDepth];
    const int depth = backtrace(frames, kDepth);
    uint64_t words[kDepth] = {uint64_t(number), info->si_code > 0 ? uint64_t(info->si_addr) : 0};
    int count = 2;
    for (int index = kOwnFrames; index < depth; ++index) {
        // A return address belongs to the line after the call.
        const char* code = static_cast<char*>(frames[index]) - (index > kOwnFrames);
        if (code >= &__executable_start && code < &__etext) words[count++] = code - &__executable_start;
    }
    (void)!write(crash_descriptor, words, count * sizeof(*words));
    _exit(128 + number);
}

inline void watch_for_crashes(int descriptor)
{
    crash_descriptor = descriptor;
    watched_process = getpid();
    static char spare_stack[1 << 17];  // the program's own may be the one that overflowed
    const stack_t stack = {spare_stack, 0, sizeof(spare_stack)};
    sigaltstack(&stack, nullptr);
    void* frame;
    backtrace(&frame, 1);  // its first call loads a library, which a handler must not
    struct sigaction action = {};
    action.sa_sigaction = report_crash;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigfillset(&action.sa_mask);  // so a crash in the handler ends the program
    for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT}) sigaction(number, &action, nullptr);
}

}  // namespace cuasc
