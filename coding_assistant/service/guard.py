"""What every request passes before the service sees it."""

import logging
import secrets
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse

logger = logging.getLogger(__name__)

MOST_BYTES = 8_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """With no token, only loopback names are served, so that another site cannot point its own name at the service."""

    def __init__(self, app: Any, token: str | None) -> None:
        self.app, self.token = app, token

    def _refusal(self, path: str, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if not self.token and not is_loopback(urlsplit(f"//{host}").hostname or ""):
            return 403, "this service answers only to localhost"
        if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
            return 403, "requests from other sites are not served"
        given = headers.get("authorization", "").encode("latin-1")
        if (
            self.token
            and path.startswith("/v1/")
            and not secrets.compare_digest(given, f"Bearer {self.token}".encode())
        ):
            return 401, "send the service's token as Authorization: Bearer"
        return None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return

        async def reply(message: Any) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            refusal, headers = self._refusal(scope["path"], Headers(scope=scope)), Headers(scope=scope)
            size = int(headers.get("content-length", 0))
        except ValueError:
            refusal = 400, "a header is malformed"
        messages: list[Any] = []
        received = 0
        while not refusal and (not messages or messages[-1].get("more_body")):
            if max(size, received) <= MOST_BYTES:
                messages.append(await receive())
                received += len(messages[-1].get("body", b""))
            if max(size, received) > MOST_BYTES:
                refusal = 413, f"the body is over the limit of {MOST_BYTES:,} bytes"

        async def replay() -> Any:
            return messages.pop(0) if messages else await receive()

        try:
            if not refusal:
                await self.app(scope, replay, reply)
        except Exception as error:  # its message or traceback could quote a note
            logger.error("A request failed with %s", type(error).__name__)
            refusal = 500, "the request failed"
        if refusal:
            await JSONResponse({"detail": refusal[1]}, refusal[0])(scope, receive, reply)
