"""`acp-timeline check`."""

from argparse import Namespace
from collections import Counter

import attrs

from acp_timeline.projections._safe import json_text, one_line
from acp_timeline.projections.checks import RULES, check

from .._files import InputError
from .._read import read


def run(options: Namespace) -> int:
    ignore = {code.strip() for codes in options.ignore for code in codes.split(",")}
    if unknown := sorted(ignore - RULES.keys()):
        raise InputError(f"no rule has the code {unknown[0]}; the codes are: {', '.join(RULES)}")
    findings = check(read(options.recording), ignore=ignore)
    levels = Counter(finding.level for finding in findings)
    if options.format == "json":
        print(json_text({"findings": [attrs.asdict(finding) for finding in findings]}))
    else:
        for each in findings:
            side = f" ({each.side})" if each.side else ""
            print(
                one_line(f"{options.recording}:{each.line}: {each.level} {each.code}{side}: {each.message}")
            )
            print(f"    {each.advice}")
        print(f"{levels['MUST']} MUST, {levels['SHOULD']} SHOULD, {levels['warning']} warnings")
    return 1 if levels["MUST"] else 0
