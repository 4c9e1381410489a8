"""A chat page that follows a `Store` over server-sent events. `play` is its agent, and a journal its memory.

python examples/chat/server.py [--port 8765] [--journal chat.jsonl]
"""

import argparse
import asyncio
import contextlib
import json
import sys
from pathlib import Path
from subprocess import PIPE

from aiohttp import web

from acp_timeline import InputError
from acp_timeline.live import Store

HERE = Path(__file__).parent
AGENT = [sys.executable, "-m", "acp_timeline", "play", HERE.parent / "opencode.jsonl"]
POLICY = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}
# The recording has no times, so this makes the text stream as a model's would.
SECONDS_A_MESSAGE = 0.02


class Client:
    """The least of an ACP client. Each message, in either direction, goes to the store."""

    def __init__(self, store, agent):
        self.store, self.agent, self.session = store, agent, None
        self._answers = {}

    def send(self, message):
        self.store.feed(message := {"jsonrpc": "2.0", **message}, "client")
        self.agent.stdin.write(json.dumps(message).encode() + b"\n")

    async def call(self, method, **params):
        answer = self._answers[id := len(self._answers)] = asyncio.Future()
        self.send({"id": id, "method": method, "params": params})
        return await answer

    async def listen(self):
        async for line in self.agent.stdout:
            self.store.feed(message := json.loads(line), "agent")
            if "method" not in message:
                self._answers[message["id"]].set_result(message.get("result"))
            elif message["method"] == "session/request_permission":  # Nothing really runs.
                choice = {"outcome": "selected", "optionId": message["params"]["options"][0]["optionId"]}
                self.send({"id": message["id"], "result": {"outcome": choice}})
            elif "id" in message:
                self.send({"id": message["id"], "result": {}})
            await asyncio.sleep(SECONDS_A_MESSAGE)


def application(client):
    async def events(request):
        """The export, and then patches. A browser that reconnects simply starts again."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            async for part in client.store.stream():
                await response.write(f"retry: 500\ndata: {json.dumps(part)}\n\n".encode())
        return response

    async def prompt(request):
        blocks = [{"type": "text", "text": await request.text()}]
        await client.call("session/prompt", sessionId=client.session, prompt=blocks)
        return web.Response(status=204)

    async def file(request):
        return web.FileResponse(HERE / (request.match_info["name"] or "index.html"), headers=POLICY)

    @web.middleware
    async def own_page_only(request, handler):
        """Any site can make a browser call a local port, under that site's name too."""
        own = f"http://{request.host}"
        if request.url.host not in ("127.0.0.1", "localhost") or request.headers.get("Origin", own) != own:
            raise web.HTTPForbidden
        return await handler(request)

    app = web.Application(middlewares=[own_page_only])
    files = web.get(r"/{name:(chat\.js|chat\.css)?}", file)
    app.add_routes([web.get("/events", events), web.post("/prompt", prompt), files])
    return app


async def main(port, journal):
    with Store.open(journal) as store:
        agent = await asyncio.create_subprocess_exec(*AGENT, stdin=PIPE, stdout=PIPE, start_new_session=True)
        client = Client(store, agent)
        listening = asyncio.create_task(client.listen())
        runner = web.AppRunner(application(client), shutdown_timeout=0.1)
        await runner.setup()
        try:
            await client.call(
                "initialize", protocolVersion=1, clientCapabilities={"fs": {"writeTextFile": True}}
            )
            client.session = (await client.call("session/new", cwd="/w", mcpServers=[]))["sessionId"]
            await web.TCPSite(runner, "127.0.0.1", port).start()
            print(f"http://127.0.0.1:{runner.addresses[0][1]}/", flush=True)
            await listening
        finally:
            await runner.cleanup()
            agent.stdin.close()
            await agent.communicate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--journal", default="chat.jsonl", help="where the conversation is kept")
    options = parser.parse_args()
    try:
        asyncio.run(main(options.port, options.journal))
    except (InputError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
