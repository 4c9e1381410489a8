"""`acp-timeline record`."""

from argparse import Namespace

from ..live._recorder import record


def run(options: Namespace) -> int:
    return record(options.output, options.agent, mask=not options.keep_secrets)
