import argparse

from ....pipeline.runs import wait_for_endpoint
from ...monitor.orders import add_orders, order_from, send_order
from ...options import add_keys_option, keys_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for order in add_orders(parser):
        order.add_argument("--endpoint", help="default: the run on this machine")
        add_keys_option(order)


def main(arguments: argparse.Namespace) -> None:
    endpoint = arguments.endpoint or wait_for_endpoint("commands")
    print(send_order(order_from(arguments), endpoint, keys_from(arguments, "operator")))
