"""Plays a file of complex64 to a ZMQ sink. Run by the Python that GNU Radio is installed for."""

import sys
import time

import pmt
from gnuradio import blocks, gr, zeromq

path, endpoint, kind, vlen, tags = sys.argv[1:]
vlen, graph = int(vlen), gr.top_block()
value = pmt.to_pmt({"time": (12, 0.5), "name": "x", "gains": [1, 2.0, 3j, True, None]})
value = pmt.dict_add(value, pmt.intern("taps"), pmt.init_c32vector(2, [1, 1j]))
value = pmt.dict_add(value, pmt.from_long(2**40), pmt.from_uint64(7))
source = blocks.file_source(8 * vlen, path)
source.set_begin_tag(pmt.intern("begin"))
strobe = blocks.tags_strobe(8 * vlen, value, 1000, pmt.intern("strobe"))
add, throttle = blocks.add_cc(vlen), blocks.throttle(8 * vlen, 140_000 / vlen)
options = (8, vlen, endpoint, 100, tags == "tags", -1)
sink = zeromq.pub_sink(*options, "radar") if kind == "pub" else zeromq.push_sink(*options)
graph.connect(source, throttle, add, sink)
graph.connect(strobe, (add, 1))
time.sleep(1)  # a subscriber has to join before PUB starts, to get all of it
graph.start()
sys.stdin.read()
graph.stop()
