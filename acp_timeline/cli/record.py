"""`acp-timeline record`."""

from argparse import ArgumentParser

from attrs import frozen

from ..stdio.recorder import record

EXAMPLES = ["record -o ~/recordings/ -- opencode acp", "record -o chat.jsonl -- opencode acp"]


@frozen
class Options:
    output: str
    keep_secrets: bool
    agent: list[str]


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "-o",
        "--output",
        metavar="FOLDER/|FILE",
        required=True,
        help="a folder for a new dated file, or a file to append to",
    )
    add(
        "--keep-secrets",
        action="store_true",
        help="do not mask logins, MCP servers' settings or terminals' env",
    )
    add("agent", metavar="AGENT", nargs="+", help="the agent's command, after --")


def run(options: Options) -> int:
    return record(options.output, options.agent, mask=not options.keep_secrets)
