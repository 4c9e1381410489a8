"""Applies patches to exported data, as a front end does."""

from typing import Any


def applied(data: Any, operations: list[Any]) -> Any:
    """Apply the operations to `data` in place, and return it."""
    for operation in operations:
        holder: Any = [data]
        key: Any = 0
        for step in operation["path"].split("/")[1:]:
            holder, name = holder[key], step.replace("~1", "/").replace("~0", "~")
            key = name if isinstance(holder, dict) else len(holder) if name == "-" else int(name)
        if operation["op"] == "append":
            holder[key] += operation["value"]
        elif operation["op"] == "remove":
            del holder[key]
        elif operation["op"] == "add" and isinstance(holder, list):
            holder.insert(key, operation["value"])
        else:
            holder[key] = operation["value"]
    return data
