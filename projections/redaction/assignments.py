"""Finds secrets by the name before them: variables, keys, headers, flags and URL parameters."""

import re
from collections.abc import Iterator

from .lists_and_tables import listed_secrets, tabled_secrets
from .names import KEYWORD, Secrecy, is_secret, is_stand_in, looks_random, secrecy

# Only this much of a value is examined. Otherwise a long line of names would take quadratic time.
_JUDGED = 200
_NAME = re.compile(r"(?:\\[nrt])?((?:(?i:api|access|secret|private) (?=[Kk]ey))?[\w.-]+)", re.ASCII)
_NEXT_LINE = r"(?: [ \t]*+ \r?\n [ \t]*+ )"
# What lies between a name and its value. The named groups say which syntax it is.
_JOIN = re.compile(
    rf"""(?:\\?["'`])? \]? \*{{0,2}}
    (?: ,? {_NEXT_LINE}? [ ]*+ (?:\\?["'])? (?P<pair>value) (?:\\?["'])? [ ]?[:=][ ]?
      | (?P<block> :[ ][|>]-? {_NEXT_LINE} )
      | (?: :[ ]?[\w.&\[\]<>|' ]{{1,40}}?[ ] | [ ]string[ ] )?  # A type.
        (?P<equals> [ \t]*+ (?:[:?]?=(?![=~])>?) [ \t]*+ )
      | (?P<colon> [ \t]*+ :(?!:|//) (?:\*\*)? [ \t]*+ )
      | (?P<tag> > (?=[^<\n]{{1,200}}+</) )
      | (?: ,[ ]*+{_NEXT_LINE}? (?=\\?["']) | [ ]\\{_NEXT_LINE} | {_NEXT_LINE}-[ ] | [ \t]++(?:is:?[ ])? )
    )
    (?: [bfru]? (?P<quote> \"{{3}} | \\?["'`] ) )?
    (?P<scheme> (?i:bearer|basic|token|digest) [ ]++ )?""",
    re.VERBOSE,
)
_QUOTED = {quote: re.compile(rf"(?:[^{quote}\\\r\n]++|\\.)*+") for quote in "\"'`"}
_QUOTED_TWICE = re.compile(r"""(?:[^"'\\\r\n]++|\\[^"'\r\n])*+""")
_IN_TAG = re.compile(r"[^<\n]*+")
_IN_URL = re.compile(r"""[^\s\0-\x1f"'`\\&#<>)]*+""")
# Punctuation belongs to an unquoted value only if more of the value follows it, and not the next name.
_BARE = re.compile(r"""(?:[^\s\0-\x1f"'`\\,;&)}]++|[,;&)}]++(?=[\w!#$%*+@^~])(?![\w ]{1,30}=))*+""")
# Several words up to the end of the line. A flag, comment, bracket or second setting suggests code instead.
_PHRASE = re.compile(
    r"(?:[^\s\0-\x1f\"'`\\=(|;]++(?:[ ]++(?![-#&<>]|//))?){2,20}+(?<![ ,{])(?=[ \r]*+(?:\n|\Z))"
)
_COMMAND = re.compile(
    r" ++(?:\.{0,2}/|(?:mysql|psql|pg_\w+|np[mx]|node|python3?|make|docker|curl|go|cargo|sh)\b)"
)
# In `input("Password: ")` the quote ends a string, and code follows.
_AFTER_A_STRING = re.compile(r"\)(?:\W|$)|, | [+%] ")
_EXPRESSION = re.compile(r"[&*!]?[A-Za-z_][A-Za-z_.:?]*+\d{0,3}[(\[<]|[(\[{]|[|>=-]-?$")
_IDENTIFIER = re.compile(r"[&*!]?[A-Za-z_][A-Za-z_.?!]*+:?")
_COMPOUND = re.compile(r"_|[a-z][A-Z]")
_MEMBER = re.compile(r"\.[A-Za-z_]")


def assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    end, has_names = 0, False
    for name in _NAME.finditer(text):
        if name.end() <= end or not secrecy(name[1]):
            continue
        has_names = True
        yield from listed_secrets(text, name)
        if (join := _JOIN.match(text, name.end())) and (span := _value(name, join)):
            end = span[1]
            yield span
    if has_names:
        yield from tabled_secrets(text)


def _value(name: re.Match[str], join: re.Match[str]) -> tuple[int, int] | None:
    """The span of the value after this name, if it is a secret."""
    text, start, extent = join.string, join.end(), _extent(name, join)
    value = extent.match(text, start, start + _JUDGED)
    if value is None:
        return None
    is_masked = _is_secret_value(name, join, value[0])
    # In a settings file, an unquoted value runs to the end of its line, unless its first word looks random.
    if extent is _BARE and not looks_random(value[0]) and _is_setting_line(name, join):
        phrase = _PHRASE.match(text, start)
        if (
            phrase
            and not (is_stand_in(value[0]) or _COMMAND.match(text, value.end()))
            and (is_masked or looks_random(phrase[0]))
        ):
            return phrase.span()
    whole = extent.match(text, start) if is_masked else None
    return whole.span() if whole else None


def _is_setting_line(name: re.Match[str], join: re.Match[str]) -> bool:
    before = name.string[max(name.start() - 80, 0) : name.start()].rpartition("\n")[2]
    is_assigned = any(join.group("pair", "block", "equals", "colon"))
    is_other = name[1].startswith("-") or name[1].lower().endswith("authorization")  # Handled elsewhere.
    return is_assigned and before.strip() in ("", "-", "export", "- name:") and not is_other


def _extent(name: re.Match[str], join: re.Match[str]) -> re.Pattern[str]:
    """The pattern that says how far the value reaches."""
    if quote := join["quote"]:
        return _QUOTED.get(quote[0], _QUOTED_TWICE)
    if join["tag"]:
        return _IN_TAG
    return _IN_URL if _is_parameter(name) else _BARE


def _is_parameter(name: re.Match[str]) -> bool:
    return name.string.endswith(("?", "&", "#"), 0, name.start())


def _is_secret_value(name: re.Match[str], join: re.Match[str], value: str) -> bool:
    is_setting = join["equals"] == "=" and (name[1].isupper() or name[1][0] == "-" or _is_parameter(name))
    if is_stand_in(value) or _is_expression(join, value, is_setting):
        return False
    is_assigned = any(join.group("pair", "block", "equals", "colon", "tag"))
    if name[1].startswith("-") and not is_assigned:
        return not value.startswith("-") and is_secret(name[1], value)
    if not is_assigned:  # The two are only adjacent, as in a sentence or a call's arguments.
        return secrecy(name[1]) is Secrecy.CERTAIN and " " not in value and looks_random(value)
    if is_setting or join["scheme"] or join["pair"]:
        return is_secret(name[1], value)
    if secrecy(name[1]) is Secrecy.POSSIBLE:
        return looks_random(value)
    return len(value) >= 4 and bool(join["quote"] or join["tag"] or not _is_code(name[1], join, value))


def _is_expression(join: re.Match[str], value: str, is_setting: bool) -> bool:
    if join["quote"]:
        return _AFTER_A_STRING.match(value) is not None
    # A generated password may contain a bracket, but seldom ends with one.
    return _EXPRESSION.match(value) is not None and (not is_setting or value.endswith(("(", "[")))


def _is_code(name: str, join: re.Match[str], value: str) -> bool:
    """Whether an unquoted value is a variable, a type or the next word of a sentence."""
    if not _IDENTIFIER.fullmatch(value) or looks_random(value):
        return False
    if KEYWORD.fullmatch(value) or _MEMBER.search(value) or value.lower() == name.lower():
        return True
    if name.startswith(("self.", "this.")):
        return True
    end = join.end() + len(value)
    after = join.string[end : end + 2]
    if after.startswith(")") or (len(value) < 6 and after[:1] == " " and after[1:].isalpha()):
        return True
    stands_in_code = after.startswith((",", ";", " }")) or (join["equals"] or "").startswith(" ")
    return stands_in_code and bool(secrecy(value) or _COMPOUND.search(value))
