"""OpenClaw's records of its stored copies, which give a delivery its true file name and its bytes."""

import math
from bisect import bisect_left, insort
from typing import Any

from attrs import evolve, frozen

from acp_timeline.events import Attachment
from acp_timeline.events.framing.stamps import epoch_seconds
from acp_timeline.events.json_values import dig, dig_text

from ..document.references import OUTGOING, is_web, label
from .masks import has_mask, stands_for

# The reader of OpenClaw's store appends these records to the transcript's own, with this `type`.
STORED_COPY = "stored-copy"


@frozen
class _Copy:
    url: str
    name: str
    created: float


class StoredCopies:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        # The copies that no row refers to, oldest first. The reply to a queued prompt leaves such a copy.
        self._unclaimed: list[_Copy] = []

    def add(self, raw: Any) -> None:
        url, name, created = dig_text(raw, "url"), dig_text(raw, "name"), epoch_seconds(dig(raw, "created"))
        if url and name and url.startswith(OUTGOING):
            self._names[_id_in(url)] = name
            if created and not dig(raw, "messageId"):
                insort(self._unclaimed, _Copy(url, name, created), key=_created)

    def claimed(self, files: list[Attachment], start: float | None, end: float | None) -> list[Attachment]:
        """Links each file that has no copy to the unclaimed copy with its name, if that match is unique.

        Only copies that were created between `start` and `end` are considered.
        """
        if start is None or not self._unclaimed:
            return files
        first, last = (bisect_left(self._unclaimed, each, key=_created) for each in (start, end or math.inf))
        uris = {file.uri for file in files if not file.stored_copy}
        fitting = {
            uri: [copy.url for copy in self._unclaimed[first:last] if stands_for(label(uri), copy.name)]
            for uri in uris
        }
        taken = [url for urls in fitting.values() for url in urls]
        sure = {uri: urls[0] for uri, urls in fitting.items() if len(urls) == 1 == taken.count(urls[0])}
        return [evolve(file, stored_copy=file.stored_copy or sure.get(file.uri)) for file in files]

    def unmasked(self, file: Attachment) -> Attachment:
        """Restores a masked name from the stored copy. A file with no copy is marked `masked` instead."""
        if not has_mask(file.uri) and not has_mask(file.name or ""):
            return file
        name = self._names.get(_id_in(file.stored_copy)) if file.stored_copy else None
        if name is None or file.stored_copy is None:
            return evolve(file, masked=has_mask(file.uri) or None)
        if not has_mask(file.uri):
            return evolve(file, name=name)
        folder = file.uri.removesuffix(label(file.uri))
        only_name_is_masked = not (is_web(file.uri) or has_mask(folder)) and stands_for(label(file.uri), name)
        return evolve(file, name=name, uri=folder + label(name) if only_name_is_masked else file.stored_copy)


def _created(copy: _Copy) -> float:
    return copy.created


def _id_in(url: str) -> str:
    return url.rsplit("/", 2)[-2].lower()
