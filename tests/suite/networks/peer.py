"""GNU Radio at the other end of a socket. The first argument names one of the functions below."""

import os
import signal
import sys
import time

import numpy as np
import pmt
from gnuradio import blocks, gr, network, zeromq

SAMPLES = 1_000_000
ITEM = gr.sizeof_gr_complex

# GNU Radio logs to standard output, where the test reads.
OUTPUT = os.dup(1)
os.dup2(2, 1)
# A test that waits for what was lost then fails, and does not hang.
signal.alarm(150)


def table(**entries):
    result = pmt.make_dict()
    for key, value in reversed(entries.items()):
        result = pmt.dict_add(result, pmt.intern(key), value)
    return result


VALUES = [
    pmt.PMT_NIL,
    pmt.PMT_T,
    pmt.from_long(-7),
    pmt.from_long(1 << 40),
    pmt.from_double(0.1),
    pmt.from_complex(1 - 2j),
    pmt.intern("héllo"),
    pmt.make_tuple(pmt.from_long(5), pmt.from_double(0.5)),
    table(a=pmt.PMT_F, b=table(c=pmt.intern("d"))),
    pmt.cons(table(n=pmt.from_long(3)), pmt.init_u8vector(3, [1, 2, 255])),
    pmt.cons(table(n=pmt.from_long(2)), pmt.init_c32vector(2, [1j, -2])),
]
SHORTS = pmt.init_s16vector(2, [-2, 300])
# These have no form of their own in cuflow, so they only go to it.
ONE_WAY = [
    pmt.from_uint64(9),
    pmt.cons(pmt.intern("freq"), pmt.from_double(1e6)),
    pmt.list2(pmt.from_long(1), pmt.intern("x")),
    pmt.make_vector(2, pmt.PMT_T),
]
TAG_SPACING = 66_666


def run_until(graph, is_done):
    graph.start()
    os.write(OUTPUT, b"!")
    while not is_done():
        time.sleep(0.01)
    graph.stop()
    graph.wait()


def ramp():
    return (np.arange(SAMPLES) * (1 - 0.5j)).astype(np.complex64)


def assert_equal(got, expected):
    assert len(got) == len(expected), f"{len(got)} values, not {len(expected)}"
    for one, other in zip(got, expected, strict=True):
        assert pmt.equal(one, other), f"{one} is not {other}"


def send_udp(port, header):
    """Sends standard input."""
    graph = gr.top_block()
    sink = network.udp_sink(ITEM, 1, "127.0.0.1", int(port), int(header), 1472, False)
    graph.connect(blocks.file_descriptor_source(ITEM, 0), sink)
    run_until(graph, lambda: False)


def receive_udp(port, header):
    """Receives to standard output."""
    graph = gr.top_block()
    source = network.udp_source(ITEM, 1, int(port), int(header), 1472, True, False, False)
    graph.connect(source, blocks.file_descriptor_sink(ITEM, OUTPUT))
    run_until(graph, lambda: False)


def send_stream(kind, address):
    tags = [
        gr.python_to_tag((TAG_SPACING * n, pmt.intern(f"k{n}"), value, pmt.intern("peer")))
        for n, value in enumerate([*VALUES, SHORTS, *ONE_WAY])
    ]
    options = ["iq", False] if kind == "pub" else []
    sink = getattr(zeromq, f"{kind}_sink")(ITEM, 1, address, 100, True, -1, *options)
    graph = gr.top_block()
    graph.connect(blocks.vector_source_c(ramp(), True, 1, tags), sink)
    run_until(graph, lambda: False)


def receive_stream(kind, address):
    options = ["iq"] if kind == "sub" else []
    source = getattr(zeromq, f"{kind}_source")(ITEM, 1, address, 100, True, -1, *options)
    graph, sink = gr.top_block(), blocks.vector_sink_c()
    graph.connect(source, sink)
    run_until(graph, lambda: sink.nitems_read(0) >= SAMPLES)
    assert np.array_equal(np.array(sink.data(), np.complex64), ramp())
    assert_equal([tag.value for tag in sink.tags()], [*VALUES, SHORTS])
    for n, tag in enumerate(sink.tags()):
        assert (tag.offset, str(tag.key)) == (TAG_SPACING * n, f"k{n}")


def send_messages(kind, address):
    """Sends them over and over, since a publisher cannot tell when it is heard."""
    sink = getattr(zeromq, f"{kind}_msg_sink")(address, 100, True)
    graph, idle = gr.top_block(), blocks.message_strobe(pmt.intern("idle"), 1000)
    graph.msg_connect(idle, "strobe", sink, "in")

    def post():
        for value in [*VALUES, pmt.cons(pmt.PMT_NIL, SHORTS), *ONE_WAY]:
            sink.to_basic_block()._post(pmt.intern("in"), value)

    run_until(graph, post)


def receive_messages(kind, address):
    source = getattr(zeromq, f"{kind}_msg_source")(address, 100, False)
    graph, store = gr.top_block(), blocks.message_debug()
    graph.msg_connect(source, "out", store, "store")
    expected = [*VALUES, pmt.cons(pmt.PMT_NIL, SHORTS)]
    run_until(graph, lambda: store.num_messages() >= len(expected))
    assert_equal([store.get_message(n) for n in range(store.num_messages())], expected)


globals()[sys.argv[1]](*sys.argv[2:])
