"""A client of toolcrib, the versioned tool registry for AI agents. ``toolcrib.aio`` is the same with ``await``."""

from . import aio
from ._sync import Crib, Task, Turn, connect
from .errors import ToolcribError

__all__ = ["Crib", "Task", "ToolcribError", "Turn", "aio", "connect"]
