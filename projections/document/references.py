"""Checks and normalizes file references, without looking at the disk."""

import hashlib
import ntpath
import posixpath
import re
from urllib.parse import unquote, urlsplit

MAX_REFERENCE = 4096
# The URLs under which OpenClaw's gateway serves its own copy of each file that it delivered.
OUTGOING = "/api/chat/media/outgoing/"

_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):")
_WEB = re.compile(r"https?://(?:[^\s/?#@\\]*@)?(?:[\w.-]+|\[[0-9a-f:.]+\])(?::\d{0,5})?(?:[/?#]\S*)?", re.I)
_FILE = re.compile(r"file:(?://([^/]*))?([^?#]*)", re.I)
_UNSAFE_IN_LABEL = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def scheme(reference: str) -> str | None:
    """The URL scheme in lower case. A path has none, even with a Windows drive letter."""
    found = None if _DRIVE.match(reference) else _SCHEME.match(reference)
    return found[1].lower() if found else None


def is_web(reference: str) -> bool:
    if scheme(reference) is None or not _WEB.fullmatch(reference):
        return False
    try:
        return urlsplit(reference).port != 0
    except ValueError:
        return False


def is_absolute(path: str) -> bool:
    return path.startswith(("/", "\\\\")) or _DRIVE.match(path) is not None


def is_relative(reference: str) -> bool:
    return scheme(reference) is None and not is_absolute(reference) and not reference.startswith("~/")


def path_of(reference: str) -> str | None:
    """The path that a reference names, or None for a URL whose scheme is not `file`."""
    if scheme(reference) is None:
        return reference
    if (found := _FILE.match(reference)) is None:
        return None
    path = unquote(found[2])
    return path[1:] if _DRIVE.match(path[1:]) else path


def refusal(reference: str) -> str | None:
    """The reason why a reference must never be opened or linked, or None."""
    decoded = unquote(reference)
    if len(reference) > MAX_REFERENCE:
        return "too-long"
    if "\0" in decoded:
        return "nul"
    if ".." in re.split(r"[\\/]", decoded):
        return "traversal"
    if re.match(r"[\\/]{2}", path_of(reference) or ""):
        return "unc-path"
    if (found := _FILE.match(reference)) and (found[1] or "localhost").lower() != "localhost":
        return "remote-host"
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*://[^/?#]*@", reference):
        return "credentials"
    return None


def normalized(reference: str, cwd: str | None = None) -> str:
    """One spelling for `a.pdf`, `/w/a.pdf` and `file:///w/a.pdf`. A refused reference stays as it is."""
    if refusal(reference):
        return reference
    if is_web(reference):
        url = urlsplit(reference)
        host = url.netloc.lower().removesuffix({"http": ":80", "https": ":443"}[url.scheme])
        return url._replace(netloc=host, path=url.path or "/", fragment="").geturl()
    path = path_of(reference)
    if path is None:
        return reference
    if cwd and not is_absolute(path) and not path.startswith("~/"):
        path = f"{cwd.rstrip('/')}/{path}"
    return path[0].upper() + ntpath.normpath(path)[1:] if _DRIVE.match(path) else posixpath.normpath(path)


def digest(*parts: str) -> str:
    """A 128-bit hash of `parts`, in hex."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def label(reference: str, name: str | None = None) -> str:
    """A base name that cannot disguise itself with control or bidirectional characters."""
    path = name or path_of(reference) or unquote(re.split("[?#]", reference)[0])
    return _UNSAFE_IN_LABEL.sub("", re.split(r"[\\/]", path.rstrip("\\/"))[-1]) or "file"
