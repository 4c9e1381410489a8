"""The text of a prompt as OpenClaw stores it. It is used to pair turns, and is never shown."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from acp_timeline.events import Block, ResourceBlock, ResourceLink, TextBlock

# A folder's name may contain `]`, so prefer to end the prefix at a `]` that ends the line.
_PREFIX = re.compile(r"\[Working directory: [^\n]*?\](?:(?=\n)|(?![^\n]{0,4096}\]\n))\s*")
_CONTROLS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f]")
_INBOUND_MEDIA = re.compile(r"(?:\A|\n)\[media attached: media://inbound/[^\]\n]*\]$", re.MULTILINE)
_NO_CAPTION = "[User sent media without caption]"
INTERRUPTED = "[System] Your previous turn was interrupted"
_INTERNAL_OPENINGS = ("[Inter-session message] ", INTERRUPTED)
_COLLECTED = "[Queued messages while agent was busy]\n"
_QUEUED = re.compile(r"\n\n---\nQueued #(\d+)(?: \(from [^\n]*\))?$", re.MULTILINE)
_ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    **{ord(char): f"\\{name}" for char, name in zip("\0\r\n\t\v\f", "0rntvf", strict=True)},
    **{code: f"\\u{code:04x}" for code in (0x2028, 0x2029)},
}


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


def prompt_text(content: Iterable[Block]) -> str:
    return normalize("\n".join(prompt_text_blocks(content)))


def normalize(text: str) -> str:
    """Applies the changes that OpenClaw makes to any text that it stores."""
    return _CONTROLS.sub("", unicodedata.normalize("NFC", text)).replace("\r\n", "\n").strip()


def without_prefix(text: str) -> str:
    """Normalized text without one leading `[Working directory: …]`."""
    found = _PREFIX.match(text)
    return text[found.end() :] if found else text


def sent_forms(stored: str) -> frozenset[str]:
    """Each normalized prompt that OpenClaw could have stored as this normalized text."""
    forms = {stored, _INBOUND_MEDIA.sub("", stored).strip()}
    forms |= {without_prefix(form) for form in forms}
    return frozenset(forms | {""} if _NO_CAPTION in forms else forms)


def bare_text(text: str) -> str:
    """The text without anything that OpenClaw may have added.

    Prompts with equal bare texts are only candidates for a match. `sent_forms` gives the exact test.
    """
    text, start = _INBOUND_MEDIA.sub("", text).strip(), 0
    while found := _PREFIX.match(text, start):
        start = found.end()
    return "" if text[start:] == _NO_CAPTION else text[start:]


def looks_internal(text: str) -> bool:
    return text.startswith(_INTERNAL_OPENINGS)


def collected_prompts(text: str) -> list[str]:
    """The queued prompts that OpenClaw's collect mode joined into this text, or else `[text]`."""
    headings: list[re.Match[str]] = []
    for heading in _QUEUED.finditer(text) if text.startswith(_COLLECTED) else ():
        # A prompt may itself quote such a heading, so only the next number counts.
        if heading[1] == str(len(headings) + 1):
            headings.append(heading)
    bounds = pairwise([*headings, None])
    return [text[this.end() : after and after.start()].strip() for this, after in bounds if this] or [text]
