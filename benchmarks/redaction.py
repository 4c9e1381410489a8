"""Prints how many random keys redaction masks, and how many lines of real code it changes."""

import random
import string
import sysconfig
from pathlib import Path

from acp_timeline.projections.redaction import MASK, Redactor
from acp_timeline.projections.redaction.randomness import random_strings

ALPHABETS = {
    "Letters and digits": string.ascii_letters + string.digits,
    "Base64": string.ascii_letters + string.digits + "+/",
    "Lower case and digits": string.ascii_lowercase + string.digits,
    "Hex": "0123456789abcdef",
    "Lower case only": string.ascii_lowercase,
    "With symbols such as `!#$`": string.ascii_letters + string.digits + "!#$%&*@^",
}
LENGTHS = (16, 24, 32, 64)
KEYS = 2000


def masked_share(alphabet: str, length: int) -> float:
    source, mask = random.Random(0), Redactor().text
    keys = ("".join(source.choices(alphabet, k=length)) for _ in range(KEYS))
    return sum(len(mask(key).replace(MASK, "")) <= length / 4 for key in keys) / KEYS


def main() -> None:
    print("| Alphabet |", " | ".join(f"{length} characters" for length in LENGTHS), "|")
    print("|---" * (len(LENGTHS) + 1) + "|")
    for name, alphabet in ALPHABETS.items():
        print(f"| {name} |", " | ".join(f"{masked_share(alphabet, n):.1%}" for n in LENGTHS), "|")
    total = by_randomness = by_any_rule = 0
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if {"test", "tests", "idle_test", "site-packages"}.isdisjoint(path.parts):
            code = path.read_text(encoding="utf-8", errors="replace")
            total += code.count("\n")
            by_randomness += len({code.rfind("\n", 0, start) for start, _ in random_strings(code)})
            by_any_rule += sum(MASK in line for line in Redactor().text(code).split("\n"))
    print(f"\nStandard library: {total:,} lines, {by_randomness} look random, {by_any_rule} change in all")


if __name__ == "__main__":
    main()
