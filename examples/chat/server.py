"""A chat page for any ACP agent. It follows a `Store` over server-sent events."""

import argparse
import asyncio
import json
import signal
import sys
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from client import Client, Refused
from page_state import EVENTS, PROJECTIONS, Marked

from acp_timeline import Decoder, InputError, State
from acp_timeline.live import Store
from acp_timeline.projections.views import changed_turns, stylesheet, turn_html

HERE = Path(__file__).parent
DEMO = [sys.executable, "-m", "acp_timeline", "play", "--demo", HERE.parent / "opencode.jsonl"]
DEMO_NOTICE = "A recording plays, whatever you type. To attach an agent, run: server.py -- opencode acp"
POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
FILES = {f"/{path.name}": path for path in (files("acp_timeline") / "web").iterdir()}
FILES |= {"/": HERE / "index.html", "/chat.js": HERE / "chat.js", "/chat.css": HERE / "chat.css"}


async def events(request, store):
    """Send the export and then its patches, each with the HTML of the turns that have changed."""
    response, drawn = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), State()
    await response.prepare(request)
    with suppress(ConnectionError):
        async for patch in store.stream():
            changed, drawn = changed_turns(drawn, store.state), store.state
            turns = [(key, turn_html(drawn, *key)) for key in changed]
            await response.write(f"retry: 500\ndata: {json.dumps([patch, turns])}\n\n".encode())
            await asyncio.sleep(0.05)  # The store merges the changes that arrive meanwhile.
    return response


async def serve(request, client):
    own = f"http://{request.host}"  # Any website can call a local port, even by DNS rebinding.
    if request.url.host not in ("127.0.0.1", "localhost") or request.headers.get("Origin", own) != own:
        return web.Response(status=403)
    if request.path == "/events":
        return await events(request, client.store)
    if request.path == "/turn.css":
        return web.Response(content_type="text/css", text=stylesheet())
    if request.path in FILES:
        return web.FileResponse(FILES[request.path], headers=POLICY)
    try:
        match await request.json() if request.method == "POST" else None:
            case {"prompt": str(words)}:
                await client.prompt(words)
            case {"answer": request_id, "option": str(option_id)}:
                client.answer(request_id, option_id)
            case {"cancel": True}:
                client.cancel()
            case {"mark": [str(session_id), str(turn_id)], "on": bool(on)}:
                client.store.dispatch(Marked(session_id, turn_id, on))
            case _:
                return web.Response(status=404)
    except (Refused, OSError) as error:
        return web.Response(status=409, text=str(error))
    return web.Response(status=204)


async def main(port, journal, agent):
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, asyncio.current_task().cancel)
    journal = journal or ("chat.jsonl" if agent else "chat-demo.jsonl")
    with Store.open(journal, decoder=Decoder(events=EVENTS), projections=PROJECTIONS) as store:
        client = Client(store, agent or DEMO, "" if agent else DEMO_NOTICE)
        runner = web.ServerRunner(web.Server(lambda request: serve(request, client)), shutdown_timeout=0.1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            print(f"http://127.0.0.1:{runner.addresses[0][1]}/", "" if agent else DEMO_NOTICE, flush=True)
            await client.start()
            await asyncio.Event().wait()
        finally:
            await runner.cleanup()
            await client.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=8765)
    parser.add_argument("--journal", help="keeps the conversation (chat.jsonl, or chat-demo.jsonl)")
    parser.add_argument("agent", nargs="*", help="the agent's command, after --; or else a recording plays")
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(main(**vars(parser.parse_args())))
    except (InputError, OSError, Refused) as error:
        sys.exit(str(error))
