"""A recording with the same text in every place that a view shows."""

from helpers import link, output

from acp_timeline.testing import wire

MARKUP = (
    '<script>window.ran = 1</script><img src=leak.png onerror="window.ran = 1">"\'></pre></style>\n'
    "![a](leak.png) ![b](http://localhost:9/leak.png) [c](javascript:window.ran=1)\n"
    "````\n<link rel=stylesheet href=leak.css>\n\x1b]0;title\x07\x1b[2J\x9b\x07\r\u202e\ud83c\n~~~"
)


def everywhere(text):
    line = text.replace("\n", " ")
    options = [{"optionId": "o", "name": text}]
    image = {"type": "image", "data": text, "mimeType": "image/png"}
    return [
        wire.update("session_info_update", title=text),
        wire.update("notice", severity=text, title=text),
        wire.prompt(text, link(line), image, {"type": "resource", "resource": {"uri": line, "text": text}}),
        wire.think(text),
        wire.say(text),
        wire.say(link("javascript:window.ran=1", name=text, mimeType=text)),
        wire.say(image),
        wire.tool_call(
            "c",
            text,
            status=text,
            kind=text,
            locations=[{"path": text}],
            rawInput={text: text},
            rawOutput=text,
            content=[output(text), {"type": "diff", "path": text, "newText": text}],
        ),
        wire.update("plan", entries=[{"content": text, "status": text}]),
        wire.request(
            "session/request_permission", 5, sessionId="s1", toolCall={"toolCallId": "c"}, options=options
        ),
        wire.result(5, outcome={"outcome": "selected", "optionId": "o"}),
        wire.update("async_task_spawned", asyncTaskId="b", name=text, taskType=text, description=text),
        wire.update("subagent_spawned", subagentSessionId="child", name=text, task=text),
        wire.say(text, session="child"),
        wire.tool_call("d", text, session="child", status="failed", content=[output(text)]),
        wire.request("fs/read_text_file", 6, sessionId="s1", path=text),
        wire.error(6, text),
        wire.error(1, text),
        wire.prompt("next", id=2),
        wire.stop(text, id=2),
    ]
