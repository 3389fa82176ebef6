"""The console's web server: one page, a socket for its pictures, and the controls."""

import asyncio
import hmac
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn
from urllib.parse import quote, urlsplit

import msgspec
from tornado import httpserver, ioloop, netutil, web, websocket

from ....pipeline.config import convert
from ....pipeline.errors import InputError, RunError, describe
from ....pipeline.keys import Keys, is_local
from ....pipeline.links import Links
from ....pipeline.refusals import in_plain_words
from ....pipeline.wire import Fields, fields_of
from ....stages.publish.history.geojson import tracks_geojson
from ....stages.publish.history.reader import History, reading
from ....stages.records.commands import Acknowledge, AddAreas, SpanKind
from ....stages.records.stream import MAX_CELLS
from ....stages.track.areas.geojson import MAX_AREA_BYTES, areas_in
from ..past.backdrop import Coastline
from ..past.from_files import history_of
from ..subscriber import order_sender
from .hub import Hub, Viewer
from .memory import Memory
from .recall import Point, TrackName, moment, telling
from .scene import Page, PlanView, View, lists, plan, scene

STATIC = Path(__file__).with_name("static")
FRAME_MS = 95
MAX_VIEWERS, MAX_REQUEST_BYTES, MIN_TOKEN = 64, 1 << 16, 16
# An order may hold a GeoJSON file, in base 64.
MAX_ORDER_BYTES = 2 * MAX_AREA_BYTES
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class _Guarded(web.RequestHandler):
    """On loopback only this machine's own names will do, which stops DNS rebinding."""

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def prepare(self) -> None:
        request, token, cookie = self.request, self.settings["token"], self.settings["cookie"]
        origin = request.headers.get("Origin")
        if origin is not None and urlsplit(origin).netloc.lower() != request.host.lower():
            self.refuse(403, "the request comes from another origin")
        if token is None:
            if not is_local(f"tcp://{request.host}"):
                self.refuse(403, "the console answers only to localhost")
            return
        in_address = self.get_query_argument("token", None)
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        given = in_address or bearer or self.get_signed_cookie(cookie, max_age_days=365) or b""
        if not hmac.compare_digest(given.encode() if isinstance(given, str) else given, token):
            self.refuse(403, "open the address, with its token, that the console printed")
        if in_address and request.path == "/":
            self.set_signed_cookie(cookie, token, 365, httponly=True, samesite="Strict")

    def refuse(self, status: int, reason: str) -> NoReturn:
        self.set_status(status)
        raise web.Finish({"refused": reason})


class _Files(_Guarded, web.StaticFileHandler):
    pass


class _AddFile(msgspec.Struct):
    """The order to add the polygons of a file that the operator has chosen in the browser."""

    kind: SpanKind
    name: str
    data: bytes
    unmatched_only: bool = False

    def order(self) -> Fields:
        areas = areas_in(self.data, self.name, self.kind)
        if self.unmatched_only:
            areas = [msgspec.structs.replace(area, unmatched_only=True) for area in areas]
        return fields_of(AddAreas(self.kind, tuple(areas)))


class _Control(_Guarded):
    async def post(self) -> None:
        # No other site's page can send this type without asking first.
        if not self.request.headers.get("Content-Type", "").startswith("application/json"):
            self.refuse(415, "send the order as application/json")
        try:
            order = msgspec.json.decode(self.request.body, type=Fields)
            hub: Hub = self.settings["hub"]
            if order.get("command") == "add_file":
                order = convert(order, _AddFile, "the order").order()
            if order.get("command") == "ack" and not hub.overview.is_going:
                done = hub.acknowledge(convert(order, Acknowledge, "the order").alarms)
            else:
                done = await asyncio.to_thread(self.settings["send"], order)
            self.write({"done": done})
        except (InputError, RunError, ValueError, OverflowError, RecursionError) as error:
            self.refuse(504 if isinstance(error, RunError) else 400, str(error))


class _Past(_Guarded):
    """A question to the history. Each is answered in a thread, since a long span takes a while."""

    def initialize(self, kind: type, answer: Callable[[History, Any, Path], object]) -> None:
        self._kind, self._answer = kind, answer

    async def get(self) -> None:
        memory: Memory = self.settings["hub"].memory
        given = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        try:
            question = msgspec.convert(given, self._kind, strict=False)
            found = memory.path and await asyncio.to_thread(self._ask, memory.path, question)
        except msgspec.ValidationError as error:
            self.refuse(400, in_plain_words(error, given, self._kind))
        except InputError as error:
            self.refuse(503, str(error))
        self.set_header("Content-Type", "application/json")
        self.write(msgspec.json.encode(found))

    def _ask(self, path: Path, question: object) -> object:
        with reading(path) as history:
            return self._answer(history, question, path.parent)


class _Said(msgspec.Struct):
    """By a browser: that it has drawn a frame, or else what it has selected."""

    drawn: bool = False
    cell: Annotated[int, msgspec.Meta(ge=0, lt=MAX_CELLS)] | None = None
    track: Annotated[int, msgspec.Meta(ge=0, lt=10**12)] | None = None


class _Pictures(_Guarded, websocket.WebSocketHandler):
    def open(self, *args: str, **kwargs: str) -> None:
        self._hub: Hub = self.settings["hub"]
        self._viewer = Viewer(self._send)
        self.set_nodelay(True)
        if len(self._hub.viewers) >= MAX_VIEWERS:
            self.close(1013, f"at most {MAX_VIEWERS} consoles may be open")
        else:
            self._hub.viewers.add(self._viewer)

    def on_message(self, message: str | bytes) -> None:
        with suppress(ValueError):
            said, viewer = msgspec.json.decode(message, type=_Said), self._viewer
            if said.drawn:
                viewer.undrawn, viewer.drawn_s = max(viewer.undrawn - 1, 0), time.monotonic()
            else:
                self._hub.select(viewer, said.cell, said.track)

    def on_close(self) -> None:
        if hasattr(self, "_viewer"):
            self._hub.viewers.discard(self._viewer)

    def _send(self, frame: bytes) -> None:
        with suppress(websocket.WebSocketClosedError):
            self.write_message(frame).add_done_callback(
                lambda sent: sent.cancelled() or sent.exception()
            )


def _tracks(history: History, view: PlanView, folder: Path) -> msgspec.Raw:
    return msgspec.Raw(tracks_geojson(history, view.until - view.span_s, view.until))


def _token(host: str) -> str | None:
    token = os.environ.get("SEASTARE_TOKEN")
    if token and len(token) < MIN_TOKEN:
        raise InputError(f"SEASTARE_TOKEN needs at least {MIN_TOKEN} characters")
    return token or (None if is_local(f"tcp://{host}:1") else secrets.token_urlsafe(24))


async def _serve(
    sockets: list[Any], hub: Hub, settings: Mapping[str, Any], stopped: Callable[[], bool]
) -> None:
    def answer_plan(history: History, view: PlanView, folder: Path) -> object:
        return plan(history, view, settings["coastline"])

    routes: Any = [
        (r"/control", _Control),
        (r"/pictures", _Pictures),
        (r"/scene", _Past, {"kind": View, "answer": lambda history, view, _: scene(history, view)}),
        (r"/lists", _Past, {"kind": Page, "answer": lambda history, page, _: lists(history, page)}),
        (r"/plan", _Past, {"kind": PlanView, "answer": answer_plan}),
        (r"/tracks.geojson", _Past, {"kind": PlanView, "answer": _tracks}),
        (r"/moment", _Past, {"kind": Point, "answer": moment}),
        (r"/story", _Past, {"kind": TrackName, "answer": telling}),
        (r"/(.*)", _Files, {"path": str(STATIC), "default_filename": "index.html"}),
    ]
    application = web.Application(
        routes,
        hub=hub,
        log_function=lambda handler: None,  # an address may hold the token
        websocket_max_message_size=MAX_REQUEST_BYTES,
        **settings,
    )
    server = httpserver.HTTPServer(application, max_body_size=MAX_ORDER_BYTES)
    server.add_sockets(sockets)
    ioloop.PeriodicCallback(hub.tick, FRAME_MS).start()
    while not stopped():
        await asyncio.sleep(FRAME_MS / 1000)
    hub.tick()
    server.stop()


@contextmanager
def web_console(
    source: str | None, host: str, port: int, keys: Keys | None, coastline: Path | None = None
) -> Iterator[str]:
    """Serves from a thread, and yields the address to open. Port 0 is any that is free.

    `source` is an endpoint or a results folder.
    """
    coast = Coastline(coastline) if coastline else None
    name = f"[{host}]" if ":" in host else host
    token, stop, started = _token(name), threading.Event(), Future[None]()
    endpoint = source if source and "://" in source else None
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        memory = Memory(scratch)
        if source and not endpoint:
            path = stack.enter_context(history_of(Path(source)))
            with reading(path):  # one that cannot be read is refused now
                memory = Memory(scratch, Path(source).absolute(), path.absolute())
        try:
            sockets = netutil.bind_sockets(port, host)
        except OSError as error:
            raise InputError(f"cannot listen on {name}:{port}: {describe(error)}") from None
        port = sockets[0].getsockname()[1]

        def serve() -> None:
            with Links(keys=keys, live=True) as links, closing(memory):
                try:
                    hub = Hub(links, endpoint, memory)
                except InputError as error:
                    started.set_exception(error)
                    return
                started.set_result(None)
                settings = {"token": token and token.encode(), "cookie_secret": token}
                settings |= {"cookie": f"seastare-{port}", "send": order_sender(hub.overview, keys)}
                asyncio.run(_serve(sockets, hub, settings | {"coastline": coast}, stop.is_set))

        (thread := threading.Thread(target=serve, daemon=True)).start()
        stack.callback(thread.join, 2)
        stack.callback(stop.set)
        started.result()
        name = os.uname().nodename if host in ("0.0.0.0", "::") else name
        yield f"http://{name}:{port}/" + (f"?token={quote(token)}" if token else "")
