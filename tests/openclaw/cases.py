"""Both sides of an OpenClaw conversation, in few words."""

from datetime import UTC, datetime
from urllib.parse import quote
from uuid import UUID

from acp_timeline import explain_recovery, export, recover
from acp_timeline.live import Store
from acp_timeline.projections import attachments
from acp_timeline.testing.wire import (
    assistant_record,
    cancel,
    new_session,
    prompt,
    say,
    stop,
    timeline,
    update,
    user_record,
)

PREFIX = "[Working directory: /w]\n\n"
KEY = "agent:main:a"
EPOCH = 1_800_000_000


def iso(second):
    return datetime.fromtimestamp(EPOCH + second, UTC).isoformat()


def said(*blocks, reply="Done.", updated=None, between=(), **params):
    stamp = [] if updated is None else [update("session_info_update", updatedAt=iso(updated))]
    return [prompt(*blocks, **params), *between, say(reply), *stamp, stop()]


def cancelled(text):
    return [prompt(text), cancel(), stop("cancelled")]


def asked(name, text, at=None, prefix=PREFIX, **fields):
    if at is None:
        return user_record(f"u-{name}", prefix + text, **fields)
    return {
        **user_record(f"u-{name}", prefix + text, timestamp=(EPOCH + at) * 1000, **fields),
        "timestamp": iso(at + 1),
    }


def stored(text, name, reply="Done.", **fields):
    """A prompt whose reply sends the file `name`."""
    return [asked(name, text, **fields), assistant_record(f"a-{name}", f"{reply}\nMEDIA:/w/{name}")]


def tool_result(name, tool, details, call="c", **fields):
    return {
        "id": name,
        "message": {"role": "toolResult", "toolName": tool, "toolCallId": call, "details": details, **fields},
    }


def in_session(session, text="go"):
    return [prompt(text, session=session), say("Done.", session=session), stop()]


def in_run(run, record):
    return {**record, "message": {**record["message"], "__openclaw": {"runId": run}}}


def named(text, name, *between):
    """As `stored`, with each row naming its run as on 2026.9."""
    question, answer = stored(text, name, idempotencyKey=f"run-{name}:user")
    return [question, *(in_run(f"run-{name}", row) for row in (*between, answer))]


def spawn(name, **details):
    facts = {"status": "accepted", "childSessionKey": f"agent:main:subagent:{name}", "runId": f"child-{name}"}
    return tool_result(f"spawn-{name}", "sessions_spawn", facts | details)


def spawning(text, name, **details):
    return named(text, name, spawn(name, **details))


def late(name, words="It is ready.", **fields):
    return assistant_record(f"late-{name}", f"{words}\nMEDIA:/w/late-{name}", **fields)


def report(name):
    return in_run(f"announce:v1:agent:main:subagent:{name}:child-{name}", late(name))


def queued(text, name, key=None, **fields):
    """A prompt that waited, and the reply that it got under a fresh run id."""
    question, answer = stored(text, name, idempotencyKey=key or f"run-{name}:user", **fields)
    return [question, {**in_run(f"fresh-{name}", answer), "parentId": question["id"]}]


def timed(*turns, clock=0):
    """A timeline of turns, each given as its starting second and its messages. Each takes a second."""
    now = 0
    store = Store(clock=lambda: EPOCH + clock + now)
    for start, messages in [(0, new_session()), *turns]:
        for place, message in enumerate(messages):
            now = start + bool(place)
            store.feed(message)
    return store.state


def files_of(state):
    return [[file.name for file in attachments(turn)] for turn in state.sessions[0].turns]


def media_id(number):
    return str(UUID(int=number))


def outgoing(number):
    return f"/api/chat/media/outgoing/{quote(KEY)}/{media_id(number)}/full"


def block(name, number):
    """How a row shows a file whose copy has this number, and as many bytes."""
    facts = {"url": outgoing(number), "label": name, "mimeType": "application/pdf", "sizeBytes": number}
    return {"type": "attachment", "attachment": facts}


def delivery(name, uris, blocks, **fields):
    fields |= {"openclawDelivery": {"mediaUrls": uris}, "openclawDisplayContent": blocks}
    return assistant_record(f"a-{name}", "Done.", **fields)


def flat(groups):
    return [each for group in groups for each in (group if isinstance(group, list) else [group])]


def recovered(acp, records, **options):
    return export(recover(timeline(new_session(), *acp), flat(records), **options))["sessions"][0]["turns"]


def names(acp, records, **options):
    return [[file["name"] for file in turn["attachments"]] for turn in recovered(acp, records, **options)]


def reasons(acp, records, **options):
    return [
        each.reason
        for each in explain_recovery(timeline(new_session(), *acp), flat(records), **options).decisions
    ]
