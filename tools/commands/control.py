import argparse
from typing import Any

import zmq

from ...pipeline.errors import InputError, RunError
from ...pipeline.links import Links
from ...pipeline.runs import wait_for_endpoint
from ...pipeline.wire import Message
from ..options import add_keys_option, add_mask_options, keys_from

REPLY_S = 15.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    orders = parser.add_subparsers(dest="order", required=True, metavar="ORDER")
    orders.add_parser("retrain", help="retrain on the latest clutter")
    orders.add_parser("rollback", help="go back to the model before this one")
    orders.add_parser("pfa", help="set the false-alarm rate").add_argument("pfa", type=float)
    add_mask_options(
        orders.add_parser("mask", help="replace the masks; with no option, clear them")
    )
    for order in orders.choices.values():
        order.add_argument("--endpoint", help="default: the run on this machine")
        add_keys_option(order)


def main(arguments: argparse.Namespace) -> None:
    body: dict[str, Any] = {"command": arguments.order}
    if arguments.order == "pfa":
        body["pfa"] = arguments.pfa
    elif arguments.order == "mask":
        body |= {"mask_m": arguments.mask or [], "mask_cells": arguments.mask_cells or []}
    endpoint = arguments.endpoint or wait_for_endpoint("commands")
    with Links(keys=keys_from(arguments, "operator")) as links:
        link = links.connect(zmq.REQ, endpoint, owner="detect")
        link.socket.linger = 0
        link.send(Message("command", body=body))
        reply = link.receive(REPLY_S)
    if reply is None:
        raise RunError(f"no answer from {endpoint} within {REPLY_S:g} s")
    if "refused" in reply.body:
        raise InputError(f"the run refused: {reply.body['refused']}")
    print(reply.body["done"])
