"""The one error that this package raises."""

from __future__ import annotations

from typing import Any, Literal

ErrorKind = Literal["invalid", "refused", "not-found", "unauthenticated", "forbidden", "unavailable"]


class ToolcribError(Exception):
    """A request or a call that failed. The message names the cause and the fix, and holds no secret."""

    def __init__(self, kind: ErrorKind, code: str, message: str, details: Any = None) -> None:
        # All of them are passed on, so that the error can be pickled, as task queues do.
        super().__init__(kind, code, message, details)
        self.kind = kind
        self.code = code
        """Stable and machine-readable, such as ``invalid_arguments``."""
        self.message = message
        self.details = details
        """For a call that failed, its whole MCP result."""

    def __str__(self) -> str:
        return self.message
