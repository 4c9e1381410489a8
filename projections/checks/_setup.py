"""Rules on the order of set-up, and on using only what the other side advertised."""

from acp_timeline import events as ev
from acp_timeline.events._json import dig, dig_text

from ._seen import Broke, Note, Seen, Verdicts

_OPENERS = ("session/new", "session/load", "session/resume")
_SESSION_METHODS = {
    "session/load": ("loadSession",),
    "session/resume": ("sessionCapabilities", "resume"),
    "session/close": ("sessionCapabilities", "close"),
}
_FILE_METHODS = {"fs/read_text_file": ("fs", "readTextFile"), "fs/write_text_file": ("fs", "writeTextFile")}
_PROMPT_BLOCKS = {ev.ImageBlock: "image", ev.AudioBlock: "audio", ev.ResourceBlock: "embeddedContext"}


def order(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Request) and event.method in _OPENERS and seen.timeline.agent is None:
        yield Note(("early",), (event.method, event.line))
    elif isinstance(event, ev.Handshake) and event.sender == "agent" and (early := seen.note("early")):
        yield Broke("setup-order", f"{early[0]} was sent before initialize was answered", early[1])
        yield Note(("early",), None)
    elif isinstance(event, ev.SessionOpened):
        yield Note(("opened", event.session_id))
    elif isinstance(event, ev.PromptSent) and seen.timeline.agent and seen.timeline.client:
        known = seen.note("opened", event.session_id) or seen.session(event.session_id).parent_id
        if not known and not seen.note("unreadable"):
            yield Broke("setup-order", f"a prompt was sent before session {event.session_id} was set up")
            yield Note(("opened", event.session_id))


def resume(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.Request) and event.method == "session/resume":
        yield Note(("resuming", event.session_id), dig(event.params, "replayFrom") is None or None)
    elif isinstance(event, ev.Response) and event.method == "session/resume":
        yield Note(("resuming", event.session_id), None)
    elif isinstance(event, ev.MessageChunk | ev.MessageUpdate) and seen.note("resuming", event.session_id):
        yield Broke("resume-replays", "history was sent for a resume that asked for none")
        yield Note(("resuming", event.session_id), None)
    elif isinstance(event, ev.Notice) and seen.is_loading(event.session_id):
        yield Broke("notice-in-replay", "a notice was replayed")


def advertised_calls(seen: Seen, event: ev.Event) -> Verdicts:
    if isinstance(event, ev.PromptSent):
        path = ("promptCapabilities",) if seen.version == 1 else ("session", "prompt")
        for name in dict.fromkeys(_PROMPT_BLOCKS.get(type(block)) for block in event.content or ()):
            if name and seen.lacks("agent", *path, name):
                yield Broke("prompt-block-unadvertised", f"the prompt needs the capability {name}")
    if not isinstance(event, ev.Request):
        return
    method = event.method
    needs = _FILE_METHODS.get(method, ("terminal",) if method.startswith("terminal/") else None)
    if seen.version == 1 and method in _SESSION_METHODS and seen.lacks("agent", *_SESSION_METHODS[method]):
        yield Broke("session-method-unadvertised", f"the agent did not advertise {method}")
    if seen.version == 1 and needs and event.sender == "agent" and seen.lacks("client", *needs):
        yield Broke("client-method-unadvertised", f"the client did not advertise {method}")
    mode = dig_text(event.params, "mode") if method == "elicitation/create" else None
    if mode in ("form", "url") and seen.lacks("client", "elicitation", mode):
        yield Broke("elicitation-unadvertised", f"the client did not advertise {mode} elicitation")


def advertised_updates(seen: Seen, event: ev.Event) -> Verdicts:
    needs: tuple[str, ...]
    if isinstance(event, ev.PlanRemoved) or (isinstance(event, ev.PlanUpdate) and event.keyed):
        needs = ("plan",)
    elif isinstance(event, ev.CompactionUpdate | ev.CompactionSummaryChunk):
        needs = ("session", "compaction")
    elif isinstance(event, ev.ConfigOptionsUpdate | ev.SettingsChanged) and any(
        option.type == "boolean" for option in event.config_options or ()
    ):
        needs = ("session", "configOptions", "boolean")
    else:
        return
    if seen.version == 1 and seen.lacks("client", *needs):
        yield Broke("update-unadvertised", f"the client did not advertise {'.'.join(needs)}")
