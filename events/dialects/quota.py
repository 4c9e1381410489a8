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
    sent = quota["usage"] if isinstance(quota.get("usage"), dict) else {}
    counts = [dig(each, "token_count") for each in dig_list(quota, "model_usage") or [quota]]
    usage: dict[str, int] = {}
    for count in counts:
        for key in count if isinstance(count, dict) else ():
            if key in _NAMES and (number := as_count(count[key])) is not None:
                usage[_NAMES[key]] = usage.get(_NAMES[key], 0) + number
    if not usage:
        return None
    if "totalTokens" in usage:
        return Json.of(usage)
    # Gemini gives cached and reasoning counts only in `usage`, and the total there omits reasoning.
    usage["totalTokens"] = (
        usage.get("inputTokens", 0)
        + usage.get("outputTokens", 0)
        + (as_count(sent.get("thoughtTokens")) or 0)
    )
    return Json.of(sent | usage)


DIALECT = Dialect(counts={"quota": _count})
