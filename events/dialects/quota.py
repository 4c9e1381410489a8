"""Claude, Codex and Gemini: `_meta.quota` counts a turn's tokens by model, with subagents and compactions."""

from ..json_values import Json, as_count, dig, dig_list
from .dialect import Dialect, Fields

_NAMES = {
    "totalTokens": "totalTokens",
    "inputTokens": "inputTokens",
    "input_tokens": "inputTokens",
    "outputTokens": "outputTokens",
    "output_tokens": "outputTokens",
    "cachedInputTokens": "cachedReadTokens",
    "cachedWriteTokens": "cachedWriteTokens",
    "cacheWriteInputTokens": "cachedWriteTokens",
    "reasoningOutputTokens": "thoughtTokens",
}


def _count(quota: Fields) -> Json | None:
    usage: dict[str, int] = {}
    for each in dig_list(quota, "model_usage") or [quota]:
        count = dig(each, "token_count")
        for key in count if isinstance(count, dict) else ():
            if key in _NAMES and (number := as_count(count[key])) is not None:
                usage[_NAMES[key]] = usage.get(_NAMES[key], 0) + number
    if usage and "totalTokens" not in usage:
        usage["totalTokens"] = usage.get("inputTokens", 0) + usage.get("outputTokens", 0)
    return Json.of(usage) if usage else None


DIALECT = Dialect(counts={"quota": _count})
