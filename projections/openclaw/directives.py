"""The grammar of OpenClaw's `MEDIA:` lines."""

import re
from collections.abc import Callable, Iterator

from attrs import frozen

from ..document.references import MAX_REFERENCE, is_relative, is_web, path_of, scheme

MARKER = "media:"
_MARKER = re.compile(r"(?<![a-z0-9])MEDIA:", re.IGNORECASE | re.ASCII)
_JOINED = re.compile(r"(.*?[.!?:。]|\s*)(MEDIA: *)(.+)", re.IGNORECASE)
_GOES_ON = re.compile(r"[\s./\\_a-z0-9'\"-]")
_MAX_JOINED = 300
_TRAILING_MARKS = "`\"'\\})],"
_BEFORE_JSON = re.compile(r'\.\w{1,10}(?=\\?"[\]},:])')
_PATH_LIKE = re.compile(r"[/\\]|\.\w{1,10}$")
_OPENING_FENCE = re.compile(r" {0,3}(?:(`{3,})[^`]*|(~{3,}).*)")


@frozen(slots=False)
class Directive:
    """A line that contains `MEDIA:`. It is evidence only if it has no `refusal`."""

    line: int
    reference: str
    refusal: str | None = None


def reference_refusal(reference: str, cwd: str | None) -> str | None:
    if not reference.strip():
        return "empty"
    if len(reference) > MAX_REFERENCE:
        return "too-long"
    kind = scheme(reference)
    if kind in ("http", "https"):
        return None if is_web(reference) else "malformed-url"
    if kind == "file":
        return None if reference[5:7] == "//" and path_of(reference) else "malformed-url"
    if kind is not None:
        return "scheme"
    return "relative-without-cwd" if is_relative(reference) and not cwd else None


def find_directives(text: str, cwd: str | None = None) -> Iterator[Directive]:
    """Every line of an assistant's text that contains the marker, accepted or refused. Lines count from 0."""
    if not _MARKER.search(text):
        return
    fence = ""
    for number, whole in enumerate(text.split("\n")):
        line = whole.removesuffix("\r")
        if marker := _MARKER.search(line):
            reference, refused = _parse(line[marker.end() :].strip(), cwd)
            if line[: marker.start()].strip():
                refused = "mid-line" if re.search(r"[^\W\d_]", line[: marker.start()]) else "wrapped"
            yield Directive(number, reference, "in-fence" if fence else refused)
        if fence:
            if re.fullmatch(rf" {{0,3}}{fence[0]}{{{len(fence)},}}[ \t]*", line):
                fence = ""
        elif opening := _OPENING_FENCE.fullmatch(line):
            fence = opening[1] or opening[2]


def _parse(rest: str, cwd: str | None) -> tuple[str, str | None]:
    if rest[:1] in ("'", '"'):
        reference, closed, after = rest[1:].partition(rest[0])
        if not closed:
            return rest, "unclosed-quote"
        return reference, "several-references" if after else _written_refusal(reference, cwd)
    if re.fullmatch(r"[`*\[(<].*|!\[.*|.*\*|_.*_|~~.*", rest):
        return rest, "wrapped"
    json_follows = _BEFORE_JSON.search(rest)
    reference = rest[: json_follows.end()] if json_follows else rest.rstrip(_TRAILING_MARKS).rstrip()
    return reference, "unquoted-space" if len(reference.split()) > 1 else _written_refusal(reference, cwd)


def _written_refusal(reference: str, cwd: str | None) -> str | None:
    """Like `reference_refusal`, but also refuses a plain word: one with no slash and no extension."""
    is_word = reference.strip() and scheme(reference) is None and not _PATH_LIKE.search(reference)
    return "not-a-path" if is_word else reference_refusal(reference, cwd)


def on_own_lines(text: str, known: Callable[[str], bool]) -> str:
    """Puts a `known` directive back on its own line, where a reload joined its message to a neighbour."""
    lines = text.split("\n")
    for each in find_directives(text):
        found = _JOINED.fullmatch(lines[each.line]) if each.refusal != "in-fence" else None
        if found is None:
            continue
        before, marker, rest = found.groups()
        ends = (end for end in range(min(len(rest), _MAX_JOINED), 0, -1) if not _GOES_ON.match(rest, end))
        if end := next((end for end in ends if known(rest[:end].strip("'\""))), None):
            lines[each.line] = "\n".join(filter(None, (before, marker + rest[:end], rest[end:])))
    return "\n".join(lines)


def without_directives(text: str, drop: Callable[[str], bool]) -> str:
    """`text` without the whole-line directives whose reference `drop` accepts."""
    kept = ("in-fence", "mid-line", "wrapped", "several-references")
    lines = {each.line for each in find_directives(text) if each.refusal not in kept and drop(each.reference)}
    if not lines:
        return text
    return "\n".join(line for number, line in enumerate(text.split("\n")) if number not in lines).strip(
        "\r\n"
    )


def prose(text: str) -> str:
    """An assistant's text without the directives, `[[tags]]` and `NO_REPLY` that are meant for OpenClaw."""
    text = re.sub(r"\[\[[^\[\]\n]{0,200}\]\]|NO_REPLY", "", without_directives(text, lambda _: True))
    return text.strip()


def words(text: str) -> tuple[str, ...]:
    """The words and punctuation of `prose(text)`, by which two replies are compared."""
    return tuple(re.findall(r"[A-Za-z0-9]+|\S", prose(text)))
