"""Devices, streams, events and raw memory."""

import ctypes as _ctypes
import os as _os
import time as _time

import numpy as _np

_MEMORY = 4 << 30


def is_available():
    return not _os.environ.get("STANDIN_NO_GPU")


class Device:
    id = 0
    compute_capability = "90"
    mem_info = (_MEMORY, _MEMORY)


class Stream:
    def synchronize(self):
        pass


def get_current_stream():
    return Stream()


class Event:
    def record(self):
        self._seconds = _time.perf_counter()

    def synchronize(self):
        pass


def get_elapsed_time(start_event, end_event):
    return 1000 * (end_event._seconds - start_event._seconds)


class UnownedMemory:
    def __init__(self, ptr, size, owner):
        self._window = (_ctypes.c_ubyte * size).from_address(ptr)
        self._window._owner = owner


class MemoryPointer:
    def __init__(self, mem, offset):
        self._bytes = lambda: _np.frombuffer(mem._window, _np.uint8)[offset:]


class runtime:
    @staticmethod
    def getDeviceProperties(device):
        return {"name": b"no GPU: the test stand-in", "multiProcessorCount": 4, "sharedMemPerBlockOptin": 99 * 1024}
