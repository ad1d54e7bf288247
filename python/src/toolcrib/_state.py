"""A task's state between requests. The server computes it, and this only joins the answers of requests that overlap."""

from __future__ import annotations

import copy
import threading

from .errors import ToolcribError
from .types import Json


class State:
    def __init__(self, saved: Json | None) -> None:
        if saved is None:
            saved = {"tools": [], "referenced": []}
        if not isinstance(saved, dict) or not all(isinstance(saved.get(key), list) for key in ("tools", "referenced")):
            hint = " It is text: pass it through json.loads first." if isinstance(saved, str) else ""
            raise ToolcribError("invalid", "invalid_state", f"This state is not one that task.save() gave.{hint}")
        self.current = copy.deepcopy(saved)
        self._lock = threading.Lock()

    def take_turn(self, sent: Json, answered: Json) -> None:
        """A turn decides what is shown. Tools that were found while it was under way wait for the next one."""
        with self._lock:
            self.current = _joined(answered, self.current, sent)

    def take_additions(self, sent: Json, answered: Json) -> None:
        """A search or a call only adds tools, or marks them as used."""
        with self._lock:
            self.current = _joined(self.current, answered, sent)


def _joined(base: Json, other: Json, sent: Json) -> Json:
    """``base``, with what ``other`` has gained since it was ``sent``."""
    tools = {tool["id"]: tool for tool in base["tools"]}
    before = {tool["id"]: tool["used"] for tool in sent["tools"]}
    for tool in other["tools"]:
        if before.get(tool["id"]) == tool["used"]:
            continue
        known = tools.get(tool["id"])
        tools[tool["id"]] = {**known, "used": max(known["used"], tool["used"])} if known else {**tool, "shown": False}
    referenced = list(dict.fromkeys([*base["referenced"], *other["referenced"]]))
    # Any other key is a flag that a server only ever sets.
    return {
        **other,
        **base,
        "tools": list(tools.values()),
        "referenced": referenced,
        "waiting": _waiting(base, other, sent),
    }


def _waiting(base: Json, other: Json, sent: Json) -> list[Json]:
    """The calls that wait in ``base``, less those that have ended in ``other``, and with its new ones."""
    calls, now, before = ({call["approval"]: call for call in each.get("waiting", [])} for each in (base, other, sent))
    calls = {key: call for key, call in calls.items() if key in now or key not in before}
    calls.update({key: call for key, call in now.items() if before.get(key) != call})
    return list(calls.values())
