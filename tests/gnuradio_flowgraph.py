"""Plays a file of complex64 to a ZMQ sink. Run by the Python that GNU Radio is installed for."""

import sys
import time

import numpy as np
import pmt
from gnuradio import blocks, gr, zeromq

RATE_HZ, OVERFLOW_AT, LOST = 14_000.0, 14 * 4000 + 3, 14 * 1000 + 5


def overflowing_radio(samples):
    """As gr-uhd's source does, it tags its first sample and the first after the overflow."""
    stamps = []
    for offset, index in ((0, 0), (OVERFLOW_AT, OVERFLOW_AT + LOST)):
        whole_s, fraction_s = divmod(0.25 + index / RATE_HZ, 1)
        seconds = pmt.from_uint64(1_700_000_000 + int(whole_s)), pmt.from_double(fraction_s)
        for key, value in (
            ("rx_time", pmt.make_tuple(*seconds)),
            ("rx_rate", pmt.from_double(RATE_HZ)),
            ("rx_freq", pmt.from_double(9.39e9)),
        ):
            stamps.append(gr.python_to_tag((offset, pmt.intern(key), value, pmt.intern("usrp"))))
    kept = np.delete(samples, slice(OVERFLOW_AT, OVERFLOW_AT + LOST))
    return blocks.vector_source_c(kept.tolist(), False, 1, stamps)


path, endpoint, kind, vlen, tags = sys.argv[1:]
vlen, graph = int(vlen), gr.top_block()
value = pmt.to_pmt({"time": (12, 0.5), "name": "x", "gains": [1, 2.0, 3j, True, None]})
value = pmt.dict_add(value, pmt.intern("taps"), pmt.init_c32vector(2, [1, 1j]))
value = pmt.dict_add(value, pmt.from_long(2**40), pmt.from_uint64(7))
source = blocks.file_source(8 * vlen, path)
source.set_begin_tag(pmt.intern("begin"))
if tags == "overflow":
    source = overflowing_radio(np.fromfile(path, np.complex64))
strobe = blocks.tags_strobe(8 * vlen, value, 1000, pmt.intern("strobe"))
add, throttle = blocks.add_cc(vlen), blocks.throttle(8 * vlen, 140_000 / vlen)
options = (8, vlen, endpoint, 100, tags != "bare", -1)
sink = zeromq.pub_sink(*options, "radar") if kind == "pub" else zeromq.push_sink(*options)
if tags == "overflow":
    graph.connect(source, throttle, sink)
else:
    graph.connect(source, throttle, add, sink)
    graph.connect(strobe, (add, 1))
time.sleep(1)  # a subscriber has to join before PUB starts, to get all of it
graph.start()
sys.stdin.read()
graph.stop()
