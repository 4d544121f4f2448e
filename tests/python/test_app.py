"""A program feeds a flowgraph and drains it, in host memory and in the card's."""

import gc
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import cuflow
from support import PATIENCE, conclude, dawdle, noise, ramp, spawn, sync, until, write


def doubler(target, memory="host", **options):
    source = ("app_source", {"dtype": "float32", "memory": memory})
    sink = ("app_sink", {"memory": memory})
    fg = target.chain(source, ("multiply_const", {"k": 2}), sink, **options)
    fg.start()
    return fg, fg.source("b0"), fg.sink("b2")


def feeding(source, feed):
    """Runs `feed` on another thread, and ends the stream after it."""

    def run():
        try:
            return feed()
        finally:
            source.finish()

    return ThreadPoolExecutor(1).submit(run)


def on_host(items):
    return items if isinstance(items, np.ndarray) else items.get()


@pytest.mark.parametrize("memory", ["host", "device"])
def test_what_is_written_is_read(target, memory):
    fg, source, sink = doubler(target, memory, batch=1000)
    written = feeding(source, lambda: source.write(ramp(100_003)))
    got = list(sink)
    module = "cupy" if target.is_gpu and memory == "device" else "numpy"
    assert {type(items).__module__ for items in got} == {module}
    assert_array_equal(np.concatenate([on_host(items) for items in got]), 2 * ramp(100_003))
    assert written.result() == source.position == sink.position == 100_003
    assert fg.wait(PATIENCE).items["b2"] == 100_003 and len(sink.read()) == 0


def test_leases_are_the_ring_itself(cpu):
    fg = cpu.chain(("app_source", {"dtype": "complex_int16", "shape": 3, "rate": 5}), "app_sink")
    fg.start()
    source, sink = fg.source("b0"), fg.sink("b1")
    assert (sink.dtype, sink.shape, sink.rate, sink.frequency) == (np.int16, (3, 2), 5, None)
    with source.lease() as given:
        given.array[:4] = ramp(24, np.int16).reshape(4, 3, 2)
        source.add_tag(cuflow.Tag(2, "mark", {"a": 1}))
        given.commit(4)
    with sink.lease() as lease:
        assert np.shares_memory(lease.array, given.array) and not lease.array.flags.writeable
        assert lease.tags == [cuflow.Tag(2, "mark", {"a": 1})]
        lease.release(3)
    with sink.lease() as lease:
        assert (lease.offset, lease.tags) == (3, [])
        assert lease.array.ravel().tolist() == [19, 20, 21, 22, 23, 24]
    source.finish()
    with pytest.raises(EOFError):
        sink.lease()


def test_an_exception_in_a_lease_uses_nothing(cpu):
    _, source, sink = doubler(cpu)
    with pytest.raises(KeyError), source.lease() as lease:
        lease.array[0] = 9
        raise KeyError
    source.write(ramp(1))
    with pytest.raises(KeyError), sink.lease():
        raise KeyError
    assert sink.read().tolist() == [2]


def test_timed_calls_say_how_far_they_got(plain):
    fg, source, sink = doubler(plain, batch=1 << 20)
    for timeout in (0, 0.01):
        with pytest.raises(TimeoutError):
            sink.read(timeout=timeout)
    data = np.ones(1 << 25, np.float32)
    with source.lease():
        pass
    written = source.write(data, timeout=0.2)
    assert 0 < written == source.position < len(data)
    fg.stop()
    assert fg.wait(PATIENCE).stopped
    assert sum(len(items) for items in sink) == written
    with pytest.raises(EOFError):
        source.write(data)


@pytest.mark.parametrize("memory", ["host", "device"])
def test_a_stop_keeps_what_was_not_read_and_its_arrays_last(target, memory):
    fg, source, sink = doubler(target, memory, batch=1000)
    source.write(ramp(2500))
    fg.stop()
    fg.wait(PATIENCE)
    kept = []
    while sink.position < 2500:
        with sink.lease() as lease:
            kept.append(lease.array)
    del fg, source, sink, lease
    gc.collect()
    assert_array_equal(np.concatenate([on_host(items) for items in kept]), 2 * ramp(2500))


def test_statistics_and_losses(cpu):
    def graph(**options):
        fg = cpu.chain("app_source", ("app_sink", {"on_full": "drop"}), batch=100, **options)
        fg.start()
        return fg

    fg = graph()
    fg.source("b0").write(noise(1_000_000))
    until(lambda: fg.statistics().items["b1/drop"] == 1_000_000)
    fg.stop()
    dropped = fg.wait(PATIENCE).tallies["b1/drop"]["dropped items"]
    assert 0 < dropped == 1_000_000 - sum(map(len, fg.sink("b1")))
    assert fg.statistics() == fg.wait()
    strict = graph(fail_on_loss=True)
    with pytest.raises(cuflow.RunError, match="dropped items"):
        strict.source("b0").write(noise(1_000_000))


def test_a_failure_reaches_the_reader_with_its_cause(cpu):
    def work(self, input_items, output_items):
        raise ZeroDivisionError

    fg = cpu.chain(("app_source", {"dtype": "float32"}), sync(work), "app_sink")
    fg.start()
    fg.source("b0").write(ramp(1))
    with pytest.raises(cuflow.RunError, match="b1") as raised:
        fg.sink("b2").read()
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_mistakes_are_named(cpu):
    fg, source, sink = doubler(cpu)
    with pytest.raises(cuflow.FlowgraphError, match="no app_source named `b2`; choose from b0"):
        fg.source("b2")
    for wrong in (noise(3), ramp(3, np.int32)):
        with pytest.raises(TypeError, match="carries float32, not"):
            source.write(wrong)
    with pytest.raises(ValueError, match=r"shape \(2, 2\)"):
        source.write(np.ones((2, 2)))
    with source.lease() as lease:
        with pytest.raises(ValueError, match="lease out already"):
            source.lease()
        with pytest.raises(ValueError, match="holds"):
            lease.commit(len(lease.array) + 1)
    assert source.write([1.0, 2.0]) == 2 and source.write(ramp(0)) == 0
    with pytest.raises(ValueError, match="cannot tag 1"):
        source.add_tag(cuflow.Tag(1, "late"))
    assert fg.sink("b2") is sink and sink.read(1).tolist() == [2]


def test_a_wait_lets_other_threads_run_and_hears_ctrl_c():
    program = """
        import signal, cuflow
        # A shell has its background jobs ignore SIGINT, and so would this.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fg = cuflow.Flowgraph(device="cpu")
        fg.connect(fg.add("a", "app_source"), fg.add("b", "app_sink"))
        fg.connect(fg.add("c", "null_source"), fg.add("d", "app_sink"))
        fg.start()
        held_at_exit = fg.sink("d").lease()
        try:
            print("reading", flush=True)
            fg.sink("b").read()
        except KeyboardInterrupt:
            print("interrupted")
    """
    process = spawn(write("program.py", program))
    assert process.stdout.readline() == "reading\n"
    process.send_signal(signal.SIGINT)
    assert conclude(process)[0] == "interrupted\n"


def test_a_tensor_goes_in(plain, torch):
    _, source, sink = doubler(plain, "device")
    tensor = torch.arange(1, 6, dtype=torch.float32, device=plain.device, requires_grad=True)
    source.write(tensor[::2])
    assert torch.from_dlpack(sink.read()).tolist() == [2, 6, 10]


def test_host_memory_refuses_a_device_array(gpu):
    import cupy

    with pytest.raises(TypeError, match='memory = "device"'):
        doubler(gpu)[1].write(cupy.zeros(3, np.float32))


def test_a_pinned_array_may_be_filled_again_once_it_is_written(gpu):
    import cupy

    _, source, sink = doubler(gpu, "device", batch=1000)
    items = np.frombuffer(cupy.cuda.alloc_pinned_memory(400), np.float32, 100)
    # The first round compiles and allocates, which may wait for the stream anyway.
    for number in (1, 2, 3):
        items[:] = number
        dawdle(cupy, 100_000_000)
        source.write(items)
        items[:] = -1
        assert sink.read(timeout=PATIENCE).tolist() == [2 * number] * 100


@pytest.mark.parametrize("check", [False, True])
def test_cupy_goes_in_and_pytorch_comes_out_on_their_own_slow_streams(gpu, torch, check):
    import cupy

    batch, rounds = 1 << 19, 60
    fg, source, sink = doubler(type(gpu)("cuda", check), "device", batch=batch)

    def feed():
        with cupy.cuda.Stream(non_blocking=True):
            for number in range(rounds):
                items = cupy.zeros(batch, np.float32)
                dawdle(cupy, 1_000_000)
                items.fill(number + 1)
                source.write(items)

    fed, stream = feeding(source, feed), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        got = torch.zeros(rounds * batch, device="cuda")
        while sink.position < len(got):
            with sink.lease(PATIENCE, stream) as lease:
                tensor = torch.from_dlpack(lease.array)
                assert tensor.is_cuda and tensor.data_ptr() == lease.array.data.ptr
                torch.cuda._sleep(3_000_000)
                got[lease.offset : lease.offset + len(tensor)] = tensor
        expected = 2 * (torch.arange(len(got), device="cuda") // batch + 1)
        assert bool((got == expected).all())
    fed.result()
    assert not [stage for stage in fg.wait(PATIENCE).items if stage.startswith(("h2d", "d2h"))]


def test_flowgraphs_run_side_by_side(plain):
    together = threading.Barrier(4)

    def one(number):
        _, source, sink = doubler(plain, batch=500)
        together.wait(PATIENCE)
        feeding(source, lambda: source.write(number * ramp(20_000)))
        return np.concatenate(list(sink))

    for number, got in enumerate(ThreadPoolExecutor(4).map(one, range(4))):
        assert_array_equal(got, 2 * number * ramp(20_000))
