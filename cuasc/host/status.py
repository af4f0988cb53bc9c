"""The ACL error codes that the emulator returns. `include/acl/acl_base.h` has them all."""

from __future__ import annotations

from enum import IntEnum


class Status(IntEnum):
    INVALID_PARAM = 100000
    REPEAT_INITIALIZE = 100002
    REPEAT_FINALIZE = 100037
    RT_PARAM_INVALID = 107000
    RT_INVALID_DEVICEID = 107001
    RT_CONTEXT_NULL = 107002
    RT_STREAM_CONTEXT = 107003
    RT_EVENT_TIMESTAMP_INVALID = 107006
    RT_EVENT_TIMESTAMP_REVERSAL = 107007
    RT_INVALID_HANDLE = 107017
    RT_FEATURE_NOT_SUPPORT = 207000
    RT_MEMORY_ALLOCATION = 207001
    RT_STREAM_SYNC_TIMEOUT = 507046


class Refused(Exception):
    """An ACL call fails with this status. `aclGetRecentErrMsg` returns the reason."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status
