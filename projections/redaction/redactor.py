"""Walks exported data and wire messages, and returns copies with their secrets masked."""

import base64
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import Any

from ..document.export import exported
from ..document.types import Data, Document
from . import fields
from .credentials import without_credentials
from .names import is_secret
from .randomness import pieces_of
from .spans import MASK, Span, changed_spans, masked, masked_pieces, merged, secret_spans, within_patch_lines


def redact(data: Document, patterns: Iterable[str | re.Pattern[str]] = ()) -> Document:
    """A copy of exported data with secrets, home folder names and your own patterns masked."""
    result: Document = Redactor(patterns).data(exported(data))
    return result


class Redactor:
    """Masks secrets and your own patterns. It returns copies, and keeps only ids between calls."""

    def __init__(self, patterns: Iterable[str | re.Pattern[str]] = ()) -> None:
        listed = [patterns] if isinstance(patterns, str) else patterns
        self._patterns = [re.compile(pattern) for pattern in listed]
        self._aliases: dict[str, dict[str, int]] = {}
        self._id_pieces: set[str] = set()
        self._spans = partial(secret_spans, patterns=self._patterns, known_ids=self._id_pieces)

    def keep_ids(self, value: Any) -> None:
        """From now on, the protocol ids in these messages or this data are not masked for looking random."""
        self._id_pieces.update(piece for id in fields.protocol_ids(value) for piece in pieces_of(id))

    def text(self, text: str, *, may_go_on: bool = False) -> str:
        """Mask a text. With `may_go_on`, also mask a token that is cut off at the end of the text."""
        return masked(text, self._spans(text, may_go_on=may_go_on))

    def pieces(self, pieces: Sequence[str]) -> list[str]:
        """Mask consecutive pieces as one text. A piece that lies inside a secret comes back empty."""
        return masked_pieces(pieces, self._spans("".join(pieces)))

    def data(self, value: Any) -> Any:
        """Mask an export, or a part such as a turn or an item. Pass a payload as `{key: payload}`."""
        self.keep_ids(value)
        return _Walk(self._spans, self._aliases, wire=False).value(value)

    def message(self, message: Any) -> Any:
        """Mask a JSON-RPC message. The result is still valid ACP."""
        self.keep_ids(message)
        return _Walk(self._spans, self._aliases, wire=True).value(message)


class _Walk:
    """One walk over a value. `name` is the key above a value, and `opaque` says that it is in a payload."""

    def __init__(
        self, spans: Callable[[str], list[Span]], aliases: dict[str, dict[str, int]], *, wire: bool
    ) -> None:
        self._aliases, self._wire = aliases, wire
        self._payloads = fields.WIRE_PAYLOADS if wire else fields.EXPORT_PAYLOADS
        # The same keys, terms and paths occur many times.
        self._spans = lru_cache(4096)(spans)

    def value(self, value: Any, name: str = "", opaque: bool = False) -> Any:
        if fields.is_named_secret(name, value):
            return MASK
        if isinstance(value, str):
            return self._string(value, name)
        if isinstance(value, list):
            return self._list(value, name, opaque)
        if not isinstance(value, dict):
            return value
        result: Data = {}
        repeats: dict[str, int] = {}
        for key in value:
            shown = self._string(key) if opaque or not key.isidentifier() else key
            repeats[shown] = repeats.get(shown, 0) + 1
            if repeats[shown] > 1:  # Number keys that mask to the same text, so that no value is lost.
                shown = f"{shown} ({repeats[shown]})"
            result[shown] = self._field(name, value, key, opaque)
        return result

    def _field(self, parent: str, holder: Data, key: str, opaque: bool) -> Any:
        if (value := holder[key]) is None or value is True or value is False:
            return value
        if key in ("params", "result") and not opaque:
            value = without_credentials(holder.get("method"), value)
        if key == "items" and not (opaque or self._wire) and isinstance(value, list):
            return self._items(value)
        if fields.is_form_answer(holder, key) or fields.is_setting(parent, holder, key):
            return _blanked(value)
        if key in fields.TERMINAL_DELTAS and opaque and not self._wire:
            return MASK
        if isinstance(value, str):
            if fields.is_structure(key, value, opaque):
                return value
            if fields.is_file_bytes(holder, key, value):
                return self._encoded(value, binary_stays=True)
            if fields.is_link(key, opaque):
                return self._link(value)
            if self._wire and not opaque and fields.is_terminal_bytes(parent, holder, key):
                return self._encoded(value, binary_stays=False)
            if key.startswith("new") and isinstance(old := holder.get(f"old{key[3:]}"), str):
                return self._edited(key, old, value)
            if (parent, key) == ("patch", "text"):
                return masked(value, merged(within_patch_lines(value, self._spans(value))))
        if key == "audience" and _are_words(value) and set(value) <= {"user", "assistant"}:
            return list(value)
        if key == "args" and _are_words(value) and isinstance(command := holder.get("command"), str):
            return self._words([command, *value], key)[1:]
        return self.value(value, fields.name_of(parent, holder, key), opaque or key in self._payloads)

    def _link(self, name: str) -> str:
        """Mask an id. Different ids with the same mask each get a number, so that links stay correct."""
        shown = self._string(name)
        if shown == name:
            return name
        alike = self._aliases.setdefault(shown, {})
        number = alike.setdefault(name, len(alike) + 1)
        return shown if number == 1 else f"{shown} ({number})"

    def _string(self, text: str, name: str = "") -> str:
        return self._rooted(name, text, masked(text, spans)) if (spans := self._spans(text)) else text

    def _rooted(self, name: str, text: str, shown: str) -> str:
        root = fields.root_of(name, text) if self._wire else ""
        return shown if shown.startswith(root) else root + shown

    def _edited(self, name: str, old: str, new: str) -> str:
        if is_secret(name, new):
            return MASK
        spans = self._spans(new)
        return masked(new, spans, changed_spans(old, self._spans(old), new, spans))

    def _encoded(self, encoded: str, *, binary_stays: bool) -> str:
        """Mask text that was sent as base64. With `binary_stays`, an image or an archive is left intact."""
        letters = "".join(encoded.split()).rstrip("=")
        try:
            data = base64.b64decode(letters + "=" * (-len(letters) % 4), altchars=b"-_", validate=True)
        except ValueError:
            return encoded if binary_stays else self._string(encoded)
        if binary_stays and b"\0" in data:
            return encoded
        text = data.decode(errors="surrogateescape")
        shown = self._string(text)
        return encoded if shown == text else base64.b64encode(shown.encode(errors="surrogateescape")).decode()

    def _items(self, items: list[Any]) -> list[Any]:
        """Mask a turn's items. Each speaker's messages are also searched as one text."""
        copies = [self.value(each) for each in items]
        for places in fields.messages_by_speaker(items):
            old, new = ([side[place] for place in places] for side in (items, copies))
            if any("content" in each for each in old):
                blocks = [
                    [block for each in side for block in fields.text_blocks(each)] for side in (old, new)
                ]
                self._mask_together(blocks[0], blocks[1], "text")
            self._mask_together(old, new, "sent_text")
            self._mask_together(old, new, "text")
        return copies

    def _mask_together(self, old: list[Data], new: list[Data], key: str) -> None:
        if any(key in each for each in old):
            texts = self._together([each[key if key in each else "text"] for each in old])
            for copy, text in zip(new, texts, strict=True):
                copy.update({key: text} if key in copy else {})

    def _list(self, values: list[Any], name: str, opaque: bool) -> list[Any]:
        if _are_words(values):
            return self._words(values, name)
        result = []
        for is_text, group in groupby(values, lambda each: fields.text_of(each) is not None):
            run = list(group)
            copies = [self.value(each, name, opaque) for each in run]
            if is_text and len(run) > 1:
                texts = [fields.text_of(each) or "" for each in run]
                for copy, text in zip(copies, self._together(texts), strict=True):
                    _set_text(copy, text)
            result += copies
        return result

    def _words(self, words: list[str], name: str) -> list[str]:
        """Mask a list of arguments or lines. A flag is joined to its neighbours, as on a command line."""
        pieces, secret = [], []
        for before, word in zip(["", *words], words, strict=False):
            follows_flag = before.startswith("-") and "=" not in before and not word.startswith("-")
            secret.append(is_secret(name, word) or (follows_flag and is_secret(before, word)))
            pieces += [" " if follows_flag or word.startswith("-") else "\n", word]
        shown = self._together(pieces)[1::2]
        return [
            MASK if is_hidden else self._rooted(name, word, each)
            for word, each, is_hidden in zip(words, shown, secret, strict=True)
        ]

    def _together(self, pieces: list[str]) -> list[str]:
        """Mask pieces that a reader may see either separately or joined."""
        spans, offset = [*self._spans("".join(pieces))], 0
        for piece in pieces:
            spans += [(offset + start, offset + end) for start, end in self._spans(piece)]
            offset += len(piece)
        return masked_pieces(pieces, merged(spans))


def _are_words(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _set_text(copy: Data, text: str) -> None:
    if fields.text_of(copy) is not None:  # In a payload, a pattern may have masked the block's own keys.
        block = copy["content"] if copy["type"] == "content" else copy
        block["text"] = text


def _blanked(value: Any) -> Any:
    """Mask every text and number. Booleans and nulls stay."""
    if isinstance(value, dict):
        return {key: _blanked(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_blanked(each) for each in value]
    return value if value is None or isinstance(value, bool) else MASK
