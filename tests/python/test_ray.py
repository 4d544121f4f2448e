"""A local Ray cluster of two workers gives the outputs of a single run."""

import contextlib
import importlib.util
import io
import os
import re
import signal
import site
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cuflow
from cuflow._staging import Outputs, Stages, make_attempt_folder
from support import ROOT, conclude, gpu_lack, noise, spawn, write

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="Ray is not installed")

TAPS = [0.5, -1.0, 2.0, 0.25, 1.0]
TUNE = f"""
    turn = {{ type = "rotator", phase_inc = 0.25 }}
    filter = {{ type = "fir_filter", taps = {TAPS}, decimation = 3 }}
"""
# It passes items on, or as a sink drops them, and fails part of the way through its input.
FRAIL = """
    import os
    import signal
    from pathlib import Path

    import cuflow

    class Frail(cuflow.sync_block):
        def __init__(self, how, passes):
            super().__init__("frail", ["complex64"], ["complex64"] * passes, device="cpu")
            self.how = how

        def work(self, input_items, output_items):
            if self.nitems_read(0) > 20_000:
                if self.how == "raises":
                    raise OSError("it broke")
                if self.how == "dies" or (self.how == "dies once" and not Path("died").exists()):
                    Path("died").touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            for out in output_items:
                out[:] = input_items[0]
            return len(input_items[0])
"""


@pytest.fixture(scope="module")
def home():
    """One for all the clusters, since Ray remembers what it put there. A socket's path is short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield folder


@contextlib.contextmanager
def local_cluster(home, gpus):
    """It reaches for nothing beyond loopback."""
    with pytest.MonkeyPatch.context() as patch:
        # Without this file Ray asks the clouds' metadata servers where it is, even with usage
        # reporting off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        patch.setenv("PYTHONUSERBASE", site.getuserbase())
        patch.setenv("HOME", home)
        # On any system, this has it take loopback rather than look for a route to the internet.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")
        patch.setenv("RAY_raylet_start_wait_time_s", "120")
        patch.setattr(sys, "excepthook", sys.excepthook)
        on_terminate = signal.getsignal(signal.SIGTERM)
        import ray

        try:
            cluster = ray.init(
                "local",
                num_cpus=2,
                num_gpus=gpus,
                resources={"TPU": 0},
                object_store_memory=100 << 20,
                include_dashboard=False,
                log_to_driver=False,
                _node_ip_address="127.0.0.1",
                _temp_dir=home,
            )
            assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
            patch.setenv("RAY_ADDRESS", cluster.address_info["gcs_address"])
            yield importlib.import_module("cuflow.ray")
        finally:
            ray.shutdown()
            signal.signal(signal.SIGTERM, on_terminate)


def flowgraph(connect, blocks="", sink=""):
    """A file with a source `in`, a sink `out`, and these blocks."""
    text = f"""
    version = 1
    connect = {connect}
    [vars]
    input = "in.cf32"
    output = "out.cf32"
    how = "works"
    [blocks]
    in = {{ type = "file_source", path = "${{input}}", rate = 48e3 }}
    out = {{ type = "file_sink", path = "${{output}}" {sink} }}
    {blocks}
    """
    return write("graph.toml", text)


def frail(passes):
    write("frail.py", FRAIL)
    args = f'{{ how = "${{how}}", passes = {passes} }}'
    return f'frail = {{ type = "python", class = "frail.py:Frail", args = {args} }}'


def recording(name="in.cf32", count=100_000):
    samples = noise(count)
    samples.tofile(name)
    return samples


def assert_tuned(name, samples):
    turned = samples * np.exp(0.25j * np.arange(len(samples)))
    expected = np.convolve(turned, TAPS)[: len(samples) // 3 * 3 : 3]
    assert_allclose(np.fromfile(name, np.complex64), expected, atol=1e-5 * abs(expected).max())


def files():
    return sorted(str(path) for path in Path().rglob("*"))


def contents(folder):
    """An archive stands for its members, since its headers hold the time of writing."""
    found = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    for name in [name for name in found if name.endswith(".sigmf")]:
        with tarfile.open(fileobj=io.BytesIO(found.pop(name))) as archive:
            found |= {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    return found


def kill_a_slice_midway(whole_bytes):
    """Whether it found one. A worker is held still while its progress is looked at."""
    for part in Path().glob(".cuflow-*/*/*.part"):
        if 0 < part.stat().st_size < whole_bytes:
            worker = int(part.parent.name.split("-")[0])
            os.kill(worker, signal.SIGSTOP)
            is_midway = part.stat().st_size < whole_bytes
            os.kill(worker, signal.SIGKILL if is_midway else signal.SIGCONT)
            return is_midway
    return False


class TestTwoWorkers:
    @pytest.fixture(scope="class")
    @staticmethod
    def cluster(home):
        with local_cluster(home, gpus=0) as module:
            yield module

    def test_slices_join_into_the_whole(self, cluster):
        samples, path = recording(), flowgraph(["in -> turn -> filter -> out"], TUNE)
        for slices, count in [(None, 2), (1, 1), (7, 7)]:
            summaries = cluster.run_sliced(path, slices=slices)
            assert len(summaries) == count
            assert_tuned("out.cf32", samples)
            os.remove("out.cf32")
        assert files() == ["graph.toml", "in.cf32"]

    @pytest.mark.parametrize("name", ["x.ci16", "x.wav", "x.npy", "x.sigmf", "x.sigmf-meta"])
    def test_each_format_is_the_single_runs_to_the_byte(self, cluster, name):
        recording()
        path = flowgraph(["in -> thin -> out"], 'thin = { type = "keep_one_in_n", n = 3 }')
        for folder in ("single", "joined", "scratch"):
            os.mkdir(folder)
        cuflow.Flowgraph.load(path, {"output": f"single/{name}"}, device="cpu").run()
        cluster.run_sliced(path, {"output": Path("joined", name)}, slices=3, scratch="scratch")
        single, joined = contents("single"), contents("joined")
        assert joined == single
        assert sum(map(len, single.values())) > 100_000
        assert not os.listdir("scratch")

    def test_a_killed_slice_and_a_killed_join_are_run_again(self, cluster):
        samples = recording(count=240_000)
        blocks = f'{TUNE}\npace = {{ type = "throttle", rate = 30e3 }}\n{frail(passes=0)}'
        path = flowgraph(["in -> pace -> turn -> filter -> out", "filter -> frail"], blocks)
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(cluster.run_sliced, path, {"how": "dies once"}, slices=4, batch=2000)
            while not kill_a_slice_midway(whole_bytes=20_000 * 8):
                assert not run.done(), run.exception() or "no slice was caught midway"
                time.sleep(0.01)
            assert len(run.result()) == 4
        assert_tuned("out.cf32", samples)
        assert files() == ["died", "frail.py", "graph.toml", "in.cf32", "out.cf32"]

    def test_each_recording_is_run_though_a_worker_is_killed(self, cluster):
        path = flowgraph(["in -> frail -> turn -> filter -> out"], f"{TUNE}\n{frail(passes=1)}")
        samples = [recording(f"{n}.cf32", 50_000 + 1000 * n) for n in range(4)]
        runs = [{"input": f"{n}.cf32", "output": f"out{n}.cf32"} for n in range(4)]
        runs[1]["how"] = "dies once"
        summaries = cluster.run_each(path, runs, batch=2000)
        assert [summary.items["in"] for summary in summaries] == [len(each) for each in samples]
        for number, each in enumerate(samples):
            assert_tuned(f"out{number}.cf32", each)
        assert Path("died").exists()
        assert not any(Path().glob(".cuflow-*"))

    def test_a_run_that_fails_leaves_its_output_as_it_was(self, cluster):
        samples, path = recording(), flowgraph(["in -> frail -> out"], frail(passes=1))
        write("raises.cf32", "precious")
        runs = [{"how": how, "output": f"{how}.cf32"} for how in ("raises", "dies", "works")]
        with pytest.raises(cuflow.RunError, match="(?s)2 of 3 runs failed.*it broke.*'dies'"):
            cluster.run_each(path, runs, batch=2000, task_options={"max_retries": 1})
        assert Path("works.cf32").read_bytes() == samples.tobytes()
        assert Path("raises.cf32").read_text() == "precious"
        assert files() == ["died", "frail.py", "graph.toml", "in.cf32", "raises.cf32", "works.cf32"]

    def test_a_join_that_fails_leaves_nothing(self, cluster):
        recording()
        path = flowgraph(["in -> out", "in -> frail"], frail(passes=0))
        with pytest.raises(cuflow.RunError, match="the join: .*`frail`.*it broke"):
            cluster.run_sliced(path, {"how": "raises"}, batch=2000)
        assert files() == ["frail.py", "graph.toml", "in.cf32"]

    def test_what_cannot_be_sliced_is_refused(self, cluster):
        recording()
        pole = 'frail = { type = "single_pole_iir_filter", alpha = 0.1 }'
        for block, reason in [(pole, "unbounded"), (frail(passes=1), "no known bound")]:
            with pytest.raises(cuflow.FlowgraphError, match=f"`frail` cannot run in .*{reason}"):
                cluster.run_sliced(flowgraph(["in -> frail -> out"], block))
        assert files() == ["frail.py", "graph.toml", "in.cf32"]

    def test_mistakes_are_refused_before_anything_runs(self, cluster):
        recording()
        os.symlink("elsewhere.cf32", "link.cf32")
        for runs, sink, reason in [
            ([{}, {"input": "absent.cf32", "output": "b.cf32"}], "", "the run with .*absent.cf32"),
            ([{}, {"output": "./out.cf32"}], "", "both write .*out.cf32"),
            ([{"output": "in.cf32"}], "", "would overwrite"),
            ([{"output": "-"}], "", "a pipe, a device or a link"),
            ([{"output": "link.cf32"}], "", "a pipe, a device or a link"),
            ([{}], ", append = true", "remove `append`"),
        ]:
            with pytest.raises(cuflow.FlowgraphError, match=reason):
                cluster.run_each(flowgraph(["in -> out"], sink=sink), runs)
        path = flowgraph(["in -> out"])
        with pytest.raises(TypeError, match="a dict for each run"):
            cluster.run_each(path, {"input": "in.cf32"})
        with pytest.raises(ValueError, match="slices"):
            cluster.run_sliced(path, slices=0)
        with pytest.raises(cuflow.FlowgraphError, match="cannot make a folder in .*absent"):
            cluster.run_sliced(path, scratch="absent")
        assert files() == ["graph.toml", "in.cf32", "link.cf32"]

    def test_the_page_prints_what_it_says(self, cluster):
        page = (ROOT / "docs/clusters.md").read_text()
        graph, program, printed = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
        write("narrow.toml", graph)
        recording("a.cf32")
        recording("b.cf32", 960_000)
        output, _ = conclude(spawn(write("program.py", program)))
        assert printed in output
        whole, joined = (np.fromfile(f"{name}.wav", np.int16) for name in ("b", "joined"))
        # Floats that differ by rounding may fall on each side of a step.
        assert_allclose(joined, whole, rtol=0, atol=1)


def test_a_file_that_no_path_names_is_never_replaced():
    here, stages = Path.cwd(), Stages()
    outputs = Outputs({"out": here / "named"}, [here / "named"])
    folder = make_attempt_folder(stages.within(here), "first")
    for name in ("named", "other"):
        write(name, "old")
        write(folder / name, "new")
    with pytest.raises(cuflow.RunError, match="other already exists"):
        stages.publish(outputs, "first")
    assert [Path(name).read_text() for name in ("named", "other")] == ["old", "old"]


def test_a_task_with_a_gpu_runs_on_it_or_not_at_all(home):
    samples, path = recording(), flowgraph(["in -> turn -> filter -> out"], TUNE)
    with local_cluster(home, gpus=1) as cluster:
        if gpu_lack() == "there is no GPU":
            with pytest.raises(cuflow.RunError, match="cannot use the GPU"):
                cluster.run_sliced(path)
            cluster.run_each(path, [{}], task_options={"num_gpus": 0})
        else:
            summary, _ = cluster.run_sliced(path, slices=2)
            single = cuflow.Flowgraph.load(path, {"output": "single.cf32"}, device="cuda").run()
            assert summary.device == single.device
    assert_tuned("out.cf32", samples)
    with pytest.raises(RuntimeError, match="call ray.init first"):
        cluster.run_sliced(path)
