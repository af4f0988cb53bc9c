// The C API's flags and barriers. They are the same flags as SetFlag's and WaitFlag's.
#pragma once
#include "cuasc/hide_short_macros.h"
#include "cuasc/flags.h"

__aicore__ inline void asc_sync_notify(pipe_t source, pipe_t target, uint64_t id) { set_flag(source, target, id); }
__aicore__ inline void asc_sync_wait(pipe_t source, pipe_t target, uint64_t id) { wait_flag(source, target, id); }
__aicore__ inline void asc_sync_pipe(pipe_t pipe) { pipe_barrier(pipe); }
__aicore__ inline void asc_sync() { pipe_barrier(PIPE_ALL); }

#include "cuasc/restore_short_macros.h"
