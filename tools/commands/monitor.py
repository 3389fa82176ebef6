import argparse
import sys

import msgspec

from ...pipeline.errors import RunError
from ...pipeline.links import Links
from ...pipeline.runs import has_gone, wait_for_endpoint
from ...pipeline.wire import Message
from ..options import add_keys_option, keys_from
from ..watching import REFRESH_S, Subscriber, terminal_view


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("endpoint", nargs="?", help="default: the run on this machine")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each record")
    add_keys_option(parser)


def _print_lines(message: Message) -> None:
    records = message.body.get("records", [message.body])
    lines = [{"topic": message.topic} | record for record in records]
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(lines))
    sys.stdout.buffer.flush()


def _follow(subscriber: Subscriber, endpoint: str) -> None:
    while not subscriber.ended:
        if not subscriber.read(REFRESH_S) and has_gone(endpoint):
            raise RunError("the run stopped without ending its stream")


def main(arguments: argparse.Namespace) -> None:
    endpoint = arguments.endpoint or wait_for_endpoint("monitor")
    with Links(keys=keys_from(arguments, "operator")) as links:
        if arguments.json:
            _follow(Subscriber(links, endpoint, _print_lines, pictures=False), endpoint)
        else:
            with terminal_view() as show:
                _follow(Subscriber(links, endpoint, show), endpoint)
