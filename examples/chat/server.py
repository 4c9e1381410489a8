"""A chat page for any ACP agent, which follows a `Store` over server-sent events.

python examples/chat/server.py [--port 8765] [--journal chat.jsonl] [-- opencode acp]
"""

import argparse
import asyncio
import contextlib
import json
import sys
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from bookmarks import EVENTS, PROJECTIONS, Marked
from client import Client, Refused

from acp_timeline import Decoder, InputError
from acp_timeline.live import Store

HERE = Path(__file__).parent
DEMO = [sys.executable, "-m", "acp_timeline", "play", "--demo", HERE.parent / "opencode.jsonl"]
POLICY = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}
FILES = {
    "/": HERE / "index.html",
    "/chat.js": HERE / "chat.js",
    "/chat.css": HERE / "chat.css",
    "/patches.js": files("acp_timeline") / "web" / "patches.js",
}


def application(client):
    async def events(request):
        """The export, and then patches. A browser that reconnects simply starts again."""
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        with contextlib.suppress(ConnectionError):
            async for part in client.store.stream():
                await response.write(f"retry: 500\ndata: {json.dumps(part)}\n\n".encode())
        return response

    async def act(request):
        try:
            match await request.json():
                case {"prompt": str(words)}:
                    await client.prompt(words)
                case {"answer": request_id, "option": str(option_id)}:
                    client.answer(request_id, option_id)
                case {"cancel": True}:
                    client.cancel()
                case {"mark": [str(session_id), str(turn_id)], "on": bool(on)}:
                    client.store.dispatch(Marked(session_id, turn_id, on))
                case _:
                    raise web.HTTPBadRequest
        except Refused as refusal:
            return web.Response(status=409, text=str(refusal))
        return web.Response(status=204)

    async def file(request):
        return web.FileResponse(FILES[request.path], headers=POLICY)

    @web.middleware
    async def own_page_only(request, handler):
        """Any site can make a browser call a local port, under that site's name too."""
        own = f"http://{request.host}"
        if request.url.host not in ("127.0.0.1", "localhost") or request.headers.get("Origin", own) != own:
            raise web.HTTPForbidden
        return await handler(request)

    app = web.Application(middlewares=[own_page_only])
    app.add_routes(
        [web.get("/events", events), web.post("/act", act), *(web.get(path, file) for path in FILES)]
    )
    return app


async def main(port, journal, command):
    with Store.open(journal, decoder=Decoder(events=EVENTS), projections=PROJECTIONS) as store:
        client = Client(store, command)
        runner = web.AppRunner(application(client), shutdown_timeout=0.1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
            except OSError as error:
                raise Refused(f"Port {port} cannot be used; choose another with --port.") from error
            await client.start()
            print(f"http://127.0.0.1:{runner.addresses[0][1]}/", flush=True)
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()
            await client.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--journal", default="chat.jsonl", help="where the conversation is kept")
    parser.add_argument(
        "agent", nargs="*", help="the agent's command, after --; by default a recording plays"
    )
    options = parser.parse_args()
    try:
        asyncio.run(main(options.port, options.journal, options.agent or DEMO))
    except (InputError, Refused) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
