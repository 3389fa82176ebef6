"""An operator's orders: as words, and on their way to a run."""

import argparse

import zmq

from ...pipeline.errors import InputError, RunError
from ...pipeline.keys import Keys
from ...pipeline.links import Links
from ...pipeline.wire import Fields, Message
from ...stages.records.commands import Reply
from ..option_types import span_option
from ..options import add_area_options, add_span_options, spans_and_areas

REPLY_S = 15.0


def add_orders(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    orders = parser.add_subparsers(dest="order", required=True, metavar="ORDER")
    add = orders.add_parser
    add("retrain", help="retrain on the latest clutter")
    add("rollback", help="go back to the model before this one")
    add("pfa", help="set the false-alarm rate").add_argument("pfa", type=float)
    for kind, plural in (("mask", "masks"), ("zone", "guard zones")):
        add_span_options(add(kind, help=f"replace the {plural}; with no option, clear them"), kind)
        for verb in ("add", "remove"):
            one = add(f"{verb}-{kind}", help=f"{verb} one of the {plural}, and leave the rest")
            one.add_argument(
                "span", type=span_option, nargs="?", metavar="FROM-TO", help="in metres"
            )
            one.add_argument("--cells", action="store_true", help="the span is in cells")
            add_area_options(one, kind, "--")
            if verb == "remove":
                one.add_argument("--name", help="that of a polygon")
    add("ack", help="acknowledge alarms; by default, all").add_argument(
        "alarms", type=int, nargs="*", metavar="ALARM"
    )
    return list(orders.choices.values())


def order_from(arguments: argparse.Namespace) -> Fields:
    """As the run takes it. The run is the one that checks it."""
    given, kind = vars(arguments), arguments.order
    order = {"command": kind} | {key: given[key] for key in ("pfa", "alarms") if key in given}
    if "span" in given:
        return _one_change(arguments)
    if kind in ("mask", "zone"):
        typed = spans_and_areas(arguments, kind)
        order |= {name: value for name, value in typed.items() if value}
    return order


def _one_change(arguments: argparse.Namespace) -> Fields:
    verb, kind = arguments.order.split("-")
    span, name = arguments.span, vars(arguments).get("name")
    as_option = {f"{kind}_cells" if arguments.cells else kind: span and [span]}
    typed = spans_and_areas(argparse.Namespace(**vars(arguments), **as_option), kind)
    if sum(map(bool, (*typed.values(), name))) != 1:
        raise InputError(f"give the {kind} once: as FROM-TO, or with --sector or --geojson")
    if name:
        return {"command": "remove_areas", "kind": f"{kind}s", "name": name}
    if areas := typed[f"{kind}_areas"]:
        return {"command": f"{verb}_areas", "kind": f"{kind}s", "areas": areas}
    return {"command": f"{verb}_{kind}", "cells" if arguments.cells else "range_m": span}


def send_order(order: Fields, endpoint: str, keys: Keys | None) -> str:
    """Returns what the run says that it has done."""
    with Links(keys=keys) as links:
        link = links.connect(zmq.REQ, endpoint, owner="detect")
        link.socket.linger = 0
        link.send(Message("command", body=order))
        reply = link.receive(REPLY_S)
    if reply is None:
        raise RunError(f"no answer from {endpoint} within {REPLY_S:g} s")
    answer = reply.read(Reply)
    if answer.done is None:
        raise InputError(f"the run refused: {answer.refused}")
    return answer.done
