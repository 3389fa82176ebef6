import argparse
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from ....pipeline.addresses import host_and_port
from ....pipeline.errors import InputError, RunError
from ....pipeline.links import Links
from ....pipeline.runs import has_gone, local_endpoint, wait_for_endpoint
from ....pipeline.wire import Message
from ...monitor.subscriber import REFRESH_S, Subscriber, terminal_view
from ...options import add_coastline_option, add_keys_option, keys_from
from ..streams import output_has_failed

LISTEN = "127.0.0.1:8150"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "endpoint",
        nargs="?",
        metavar="ENDPOINT_OR_DIR",
        help="with --web, also a results folder (default: the run on this machine)",
    )
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--json", action="store_true", help="print a JSON line for each record")
    view.add_argument("--web", action="store_true", help="serve the console, until Ctrl-C")
    parser.add_argument(
        "--listen",
        default=LISTEN,
        metavar="[HOST:]PORT",
        help=f"for --web ({LISTEN}); off loopback, the console needs a token",
    )
    add_coastline_option(parser)
    add_keys_option(parser)


def _print_lines(message: Message) -> None:
    records = message.body.get("records", [message.body])
    lines = [{"topic": message.topic} | record for record in records]
    print(msgspec.json.Encoder().encode_lines(lines).decode(), end="", flush=True)


def _follow(subscriber: Subscriber, endpoint: str) -> None:
    while not (subscriber.ended or output_has_failed()):
        if not subscriber.read(REFRESH_S) and has_gone(endpoint):
            raise RunError("the run stopped without ending its stream")


def _serve(arguments: argparse.Namespace) -> None:
    from ...monitor.web.server import web_console

    if arguments.endpoint is None:
        local_endpoint("monitor")  # refuses to guess among several
    keys = keys_from(arguments, "operator")
    with web_console(
        arguments.endpoint, *host_and_port(arguments.listen), keys, arguments.coastline
    ) as address:
        print(f"The console is at {address}", flush=True)
        with suppress(KeyboardInterrupt):
            threading.Event().wait()


def main(arguments: argparse.Namespace) -> None:
    if arguments.web:
        _serve(arguments)
        return
    if arguments.coastline:
        raise InputError("--coastline is for the plan view, which only the console has: add --web")
    if arguments.endpoint and Path(arguments.endpoint).is_dir():
        raise InputError(
            f"{arguments.endpoint} is a folder, which only the console opens: add --web"
        )
    endpoint, keys = (
        arguments.endpoint or wait_for_endpoint("monitor"),
        keys_from(arguments, "operator"),
    )
    with Links(keys=keys, live=True) as links:
        if arguments.json:
            _follow(Subscriber(links, endpoint, _print_lines, pictures=False), endpoint)
        else:
            with terminal_view(endpoint, keys) as show:
                _follow(Subscriber(links, endpoint, show), endpoint)
