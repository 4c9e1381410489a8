"""Reads the files out of one transcript record.

*Named* files are those that the model or a tool sent, and count as evidence. *Shown* files are those that a
record only displays as delivered.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from attrs import evolve

from acp_timeline.events import Attachment
from acp_timeline.events.json_values import dig, dig_list, dig_text

from ..document.references import is_web, label, normalized
from .directives import find_directives, reference_refusal
from .records import Record, described, tool_result

_DELIVERED_HERE = {
    "status": "ok",
    "deliveryStatus": "sent",
    "sourceReplySink": "internal-ui",
    "sourceReplyDeliveryMode": "message_tool_only",
}
_REFERENCE_KEYS = ("media", "path", "url", "mediaUrl", "filePath", "fileUrl")
_MEDIA_BLOCKS = ("image", "audio", "video", "file", "attachment", "attachment_error")


class Named(NamedTuple):
    kind: str
    file: Attachment
    refusal: str | None


def named_files(record: Record, cwd: str | None) -> Iterator[Named]:
    """The files that the model or a tool sent, in declared order. Those with a `refusal` are included."""
    if record.role == "toolresult":
        tool, details = tool_result(record)
        named = _message_tool(details) if tool == "message" else _tool_media(record, details)
    elif record.role == "assistant" and not record.is_copy:
        named = _assistant(record, cwd)
    else:
        return
    for kind, file, refusal in named:
        yield Named(kind, file, refusal or reference_refusal(file.uri, cwd))


def shown_files(record: Record, cwd: str | None) -> list[Attachment]:
    """The files that an assistant record displays as delivered, but that are not evidence themselves."""
    if record.role != "assistant":
        return []
    blocks, uris = _media_blocks(record), _media_urls(record)
    if blocks and not (uris and not record.is_copy):
        return [evolve(described(_url(block), block), name=_name(block)) for block in blocks]
    if not record.is_copy:
        return []
    written = [line.reference for line in find_directives(record.text, cwd) if not line.refusal]
    return [Attachment(uri) for uri in uris or written]


def with_original(file: Attachment, arguments: Any, cwd: str | None) -> Attachment:
    """Sets `copied_from` from the call's arguments, since the `message` tool delivers a renamed copy."""
    arguments = dig(arguments, "args") or arguments  # Inside the `tool_call` wrapper.
    given = _texts(dig_list(arguments, "mediaUrls"))
    given += [uri for each in (arguments, *dig_list(arguments, "attachments")) for uri in _references(each)]
    names = {plain_name(file.uri), plain_name(file.name or file.uri)}
    paths = {normalized(uri, cwd) for uri in given if plain_name(uri) in names}
    is_copy = original_name(file.uri) != label(file.uri) and normalized(file.uri, cwd) not in paths
    return evolve(file, copied_from=paths.pop()) if is_copy and len(paths) == 1 else file


def plain_name(name: str) -> str:
    """Only the letters and digits of a name. OpenClaw changes the other characters when it names a copy."""
    return re.sub(r"[\W_]", "", original_name(name))


def original_name(reference: str) -> str:
    """The file's name, less the id that OpenClaw adds to the name of a copy."""
    return re.sub(r"---[0-9a-f-]{36}", "", label(reference))


def paired_by_name(uris: Sequence[str], names: Sequence[str]) -> dict[int, int]:
    """Maps each reference's index to an index in `names`, wherever the name is unambiguous."""
    pairs: dict[int, int] = {}
    for spelling in (label, plain_name):
        ours, theirs = places_by_name(uris, spelling), places_by_name(names, spelling)
        for name, places in ours.items():
            if len(places) == len(theirs.get(name, ())) == 1:
                pairs.setdefault(places[0], theirs[name][0])
    return pairs


def places_by_name(names: Sequence[str], spelling: Callable[[str], str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(spelling(name), []).append(place)
    return places


def _assistant(record: Record, cwd: str | None) -> Iterator[Named]:
    for media in dig_list(record.message, "__openclaw", "media"):
        if uri := dig_text(media, "path") or dig_text(media, "url"):
            yield Named("declared", described(uri, media), None)
    uris = _media_urls(record)
    for file in _with_descriptions(uris, _media_blocks(record)) if uris else ():
        yield Named("declared", file, None)
    for line in find_directives(record.text, cwd):
        # `mediaUrls` is the result of OpenClaw's own parsing of the directives, so it replaces them.
        if not uris or line.refusal in ("in-fence", "mid-line"):
            yield Named("directive", Attachment(line.reference), line.refusal)


def _message_tool(details: Any) -> Iterator[Named]:
    here = all(dig(details, key) == value for key, value in _DELIVERED_HERE.items())
    reply = dig(details, "sourceReply") or (None if here else dig(details, "result") or details)
    uris = list(dict.fromkeys(_texts([dig(reply, "mediaUrl"), *dig_list(reply, "mediaUrls")])))
    for file in _with_descriptions(uris, dig_list(reply, "attachments")):
        yield Named("message-tool", file, None if here else "not-sent-here")


def _tool_media(record: Record, details: Any) -> Iterator[Named]:
    media = dig(details, "media")
    if not isinstance(media, dict):
        return
    facts: dict[str, Any] = dict.fromkeys(_references(media) + _texts(dig_list(media, "mediaUrls")))
    facts |= {uri: each for each in dig_list(media, "attachments") for uri in _references(each)}
    withheld = media.get("outbound") is False or record.message.get("isError") is True
    source = dig(record.message, "details", "tool", "source")
    is_mcp = source == "mcp" or dig(details, "mcpServer") or dig(details, "mcpTool")
    for uri, each in facts.items():
        # OpenClaw does not send a local file that an MCP server names.
        refused = withheld or (is_mcp and not is_web(uri))
        yield Named("tool-media", described(uri, each), "not-delivered" if refused else None)


def _with_descriptions(uris: list[str], descriptions: list[Any]) -> list[Attachment]:
    """The files with their descriptions, which have no path and so are matched by name, or else by order.

    Matching by order requires equal counts.
    """
    pairs = paired_by_name(uris, [_name(each) or "" for each in descriptions])
    taken = set(pairs.values())
    ours = [place for place in range(len(uris)) if place not in pairs]
    theirs = [place for place in range(len(descriptions)) if place not in taken]
    # Failed deliveries may be listed out of order.
    in_order = len(theirs) == 1 or not any(dig(descriptions[place], "code") for place in theirs)
    if len(ours) == len(theirs) and in_order:
        pairs.update(zip(ours, theirs, strict=True))
    return [described(uri, descriptions[pairs[n]] if n in pairs else None) for n, uri in enumerate(uris)]


def _media_urls(record: Record) -> list[str]:
    return _texts(dig_list(record.message, "openclawDelivery", "mediaUrls"))


def _media_blocks(record: Record) -> list[Any]:
    blocks = dig_list(record.message, "openclawDisplayContent") or dig_list(record.message, "content")
    return [dig(block, "attachment") or block for block in blocks if dig(block, "type") in _MEDIA_BLOCKS]


def _name(facts: Any) -> str | None:
    return next(iter(_texts([dig(facts, key) for key in ("fileName", "label", "name", "alt")])), None)


def _url(block: Any) -> str:
    url = dig_text(block, "url") or ""
    return url if url and not url.startswith("data:") else _name(block) or "(no name)"


def _references(facts: Any) -> list[str]:
    return _texts([dig(facts, key) for key in _REFERENCE_KEYS])


def _texts(values: list[Any]) -> list[str]:
    return [value for value in values if isinstance(value, str) and value]
