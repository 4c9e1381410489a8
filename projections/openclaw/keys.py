"""Prompts as OpenClaw stores them, and the keys that pair them. No view ever shows this text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from acp_timeline.events import Block, ResourceBlock, ResourceLink, TextBlock
from acp_timeline.reducer import Session

# A folder's name may hold a bracket, so the one that ends the line is preferred.
_PREFIX = re.compile(r"\[Working directory: [^\n]*?\](?:(?=\n)|(?![^\n]{0,4096}\]\n))\s*")
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_INBOUND_MEDIA = re.compile(r"(?:\A|\n)\[media attached: media://inbound/[^\]\n]*\]$", re.MULTILINE)
_NO_CAPTION = "[User sent media without caption]"
INTERRUPTED = "[System] Your previous turn was interrupted"
_INTERNAL_OPENINGS = ("[Inter-session message] ", INTERRUPTED)
_ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **{ord(char): f"\\{name}" for char, name in zip("\0\r\n\t\v\f", "0rntvf", strict=True)},
    **{code: f"\\u{code:04x}" for code in (0x2028, 0x2029)},
}


class TurnKey(NamedTuple):
    """A normalized prompt, and which of its repeats this is. The newest is 1."""

    text: str
    number: int


def prompt_text_blocks(content: Iterable[Block]) -> tuple[str, ...]:
    """The text that OpenClaw makes of each block, in order. Binary blocks make none."""
    texts = []
    for block in content:
        if isinstance(block, TextBlock):
            texts.append(block.text)
        elif isinstance(block, ResourceBlock) and block.resource.text:
            texts.append(block.resource.text)
        elif isinstance(block, ResourceLink):
            title = re.sub(r"[()\[\]]", r"\\\g<0>", (block.title or "").translate(_ESCAPES))
            marker = f"[Resource link ({title})]" if title else "[Resource link]"
            texts.append(f"{marker} {block.uri.translate(_ESCAPES)}" if block.uri else marker)
    return tuple(texts)


def normalize(text: str) -> str:
    """The changes that OpenClaw makes to any text that it stores."""
    return _CONTROLS.sub("", unicodedata.normalize("NFC", text)).replace("\r\n", "\n").strip()


def without_prefix(text: str) -> str:
    """Normalized text less one leading `[Working directory: …]`."""
    found = _PREFIX.match(text)
    return text[found.end() :] if found else text


def sent_forms(stored: str) -> frozenset[str]:
    """Each normalized prompt that OpenClaw could have stored as this normalized text."""
    forms = {stored, _INBOUND_MEDIA.sub("", stored).strip()}
    forms |= {without_prefix(form) for form in forms}
    return frozenset(forms | {""} if _NO_CAPTION in forms else forms)


def core(text: str) -> str:
    """What a prompt shares with every stored form of it. It only finds candidates; `sent_forms` decides."""
    text, start = _INBOUND_MEDIA.sub("", text).strip(), 0
    while found := _PREFIX.match(text, start):
        start = found.end()
    return "" if text[start:] == _NO_CAPTION else text[start:]


def looks_internal(text: str) -> bool:
    return text.startswith(_INTERNAL_OPENINGS)


def tail_keys(texts: Sequence[str]) -> list[TurnKey]:
    seen: Counter[str] = Counter()
    keys = []
    for text in reversed(texts):
        seen[text] += 1
        keys.append(TurnKey(text, seen[text]))
    return keys[::-1]


def turn_keys(session: Session) -> dict[str, TurnKey]:
    """The key of each turn that has a prompt, by turn id."""
    texts = {}
    for turn in session.turns:
        if turn.prompt:
            text = normalize("\n".join(prompt_text_blocks(turn.prompt.content)))
            # Only a fallback load replays OpenClaw's own prefix. In a sent prompt it is the user's text.
            texts[turn.id] = text if turn.prompt.sent else without_prefix(text)
    return dict(zip(texts, tail_keys(list(texts.values())), strict=True))
