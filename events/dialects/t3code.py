"""t3code's recordings: calls have no ids, and a response names its method."""

from .dialect import Fields

_KEYS = frozenset(("kind", "method", "params", "result", "error"))


def messages_in(record: Fields) -> list[Fields]:
    kind, method = record.get("kind"), record.get("method")
    if kind not in ("request", "response") or not isinstance(method, str) or record.keys() - _KEYS:
        return []
    keys = ("method", "params") if kind == "request" else ("result", "error")
    message = {"id": f"unnumbered {method}", **{key: record[key] for key in keys if key in record}}
    return [message if len(message) > 1 else message | {"result": None}]
