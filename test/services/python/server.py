"""An ASGI app under uvicorn. SHUTDOWN picks the reaction to SIGTERM: drain (the recipe), close (uvicorn's own) or exit.

With TLS_CERT and TLS_KEY, the paths of PEM files, it serves TLS.
"""
import asyncio
import os
import sys
from urllib.parse import parse_qs

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "target"))
import uvicorn


async def app(scope, receive, send):
    if scope["path"] == "/slow":
        await asyncio.sleep(int(parse_qs(scope["query_string"]).get(b"ms", [1000])[0]) / 1000)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"3")]})
    await send({"type": "http.response.body", "body": b"ok\n"})


class RetiringServer(uvicorn.Server):
    """The recipe: tells busy clients to hang up before uvicorn closes their connections."""

    def __init__(self, app, **options):
        self.promised = set()

        async def retiring(scope, receive, send):
            async def say_close(message):
                if message["type"] == "http.response.start" and self.should_exit:
                    message["headers"] = [*message.get("headers", []), (b"connection", b"close")]
                elif message["type"] == "http.response.start":
                    self.promised.add(send)
                await send(message)

            try:
                await app(scope, receive, say_close)
            finally:
                self.promised.discard(send)

        super().__init__(uvicorn.Config(retiring, **options))

    async def shutdown(self, sockets=None):
        # A response that had begun has promised keep-alive, so its client gets the 2 s too.
        while self.promised:
            await asyncio.sleep(0.05)
        await asyncio.sleep(2)
        await super().shutdown(sockets)


class ExitingServer(uvicorn.Server):
    def handle_exit(self, sig, frame):
        os._exit(0)


options = dict(
    host="0.0.0.0", port=int(os.environ.get("PORT", 8080)), lifespan="off", log_level="warning",
    ssl_certfile=os.environ.get("TLS_CERT"), ssl_keyfile=os.environ.get("TLS_KEY"),
)
match os.environ.get("SHUTDOWN", "drain"):
    case "drain":
        RetiringServer(app, **options).run()
    case "close":
        uvicorn.Server(uvicorn.Config(app, **options)).run()
    case "exit":
        ExitingServer(uvicorn.Config(app, **options)).run()
