"""The GPU's queue and process, with real graphs that the CPU runs."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens import Inspector
from linelens.errors import DeviceError, GpuMemoryError
from linelens.frames.encode import encode
from linelens.inference.batching import GpuQueue
from linelens.inference.device import Device
from linelens.inference.graph import graph_of
from linelens.scenes.samples import sample
from support import darkness_model, discs, family, metric, serving, wait_for

QUEUED, NEVER = Device("cpu-queue"), 600

ECHO = """
<ir_version: 8, opset_import: ["": 17]>
echo (float[n, 1, h, w] x) => (float[n, 1, h, w] y, int64[n, 1, h, w] batch) {
    shape = Shape(x)
    count = Shape<end = 1>(x)
    batch = Expand(count, shape)

    least = ReduceMin<keepdims = 0>(x)
    index = Cast<to = 7>(least)
    table = Constant<value = float[2] {0, 0}>()
    zero = Constant<value = int64 {0}>()
    row = Min(index, zero)
    nothing = Gather(table, row)

    sum = ReduceSum<keepdims = 0>(x)
    budget = Constant<value = float {1e6}>()
    is_over = Greater(sum, budget)
    over = Cast<to = 7>(is_over)
    huge = Constant<value = int64[1] {1125899906842624}>()
    size = Mul(over, huge)
    room = ConstantOfShape(size)
    none = ReduceSum<keepdims = 0>(room)
    y = Sum(x, nothing, none)
}
"""
"""Answers with its input and the batch's size. It fails on a level under -2, and wants petabytes for a sum over 1e6."""


@pytest.fixture(scope="module")
def echo():
    return graph_of(onnx.parser.parse_model(ECHO).SerializeToString(), QUEUED)


@pytest.fixture
def queue():
    return GpuQueue()


def pictures(level, count=1, side=10):
    return np.full((count, 1, side, side), level, np.float32)


def batch_of(answer):
    return int(answer.result(30)[1].max())


def test_a_full_batch_does_not_wait_and_other_shapes_stay_out_of_it(queue, echo):
    other = queue.submit(echo, pictures(9, side=12), 4, NEVER)
    answers = [queue.submit(echo, pictures(level, count), 4, NEVER) for level, count in ((1, 1), (2, 2), (3, 1))]
    assert [(batch_of(each), each.result()[0][:, 0, 0, 0].tolist()) for each in answers] == [
        (4, [1]),
        (4, [2, 2]),
        (4, [3]),
    ]
    assert not other.done()
    assert [batch_of(each) for each in (queue.submit(echo, pictures(8, side=12), 4, 0), other)] == [2, 2]


def test_a_request_that_finds_no_company_runs_after_its_delay(queue, echo):
    assert batch_of(queue.submit(echo, pictures(1), 4, 0.02)) == 1


def test_the_delay_counts_from_the_first_request_and_later_ones_do_not_extend_it(queue, echo):
    first, second = queue.submit(echo, pictures(1), 4, 0.05), queue.submit(echo, pictures(2), 4, NEVER)
    assert batch_of(first) in (1, 2)
    assert batch_of(first) == 1 or batch_of(second) == 2


@given(st.lists(st.tuples(st.integers(1, 5), st.sampled_from([8, 9])), min_size=1, max_size=12), st.integers(1, 8))
def test_each_request_gets_its_own_answer_from_a_batch_within_the_bound(shared_queue, echo, requests, most):
    tensors = [
        np.random.default_rng(seed).random((n, 1, side, side), np.float32) for seed, (n, side) in enumerate(requests)
    ]
    for tensor, answer in [(each, shared_queue.submit(echo, each, most, 0.001)) for each in tensors]:
        assert np.array_equal(answer.result(30)[0], tensor)
        assert len(tensor) <= batch_of(answer) <= max(most, len(tensor))


@pytest.fixture(scope="module")
def shared_queue():
    return GpuQueue()


def test_a_batch_that_does_not_fit_in_memory_is_halved_and_stays_so(queue, echo):
    for _ in range(2):
        answers = [queue.submit(echo, pictures(4000), 8, NEVER) for _ in range(8)]
        assert [batch_of(each) for each in answers] == [2] * 8
    session = echo.session(echo.threads())
    assert batch_of(queue.submit(echo, pictures(4000, 8), 8, 0)) == 2
    assert echo.session(echo.threads()) is session, "it ran out of memory again"


@pytest.mark.parametrize(
    ("level", "error", "words"), [(20_000, GpuMemoryError, "too little"), (-5, Exception, "Gather")]
)
def test_a_frame_that_fails_takes_no_other_with_it(queue, echo, level, error, words):
    before, bad, after = (queue.submit(echo, pictures(each), 3, NEVER) for each in (1, level, 2))
    with pytest.raises(error, match=words):
        bad.result(30)
    assert [each.result(30)[0].max() for each in (before, after)] == [1, 2]
    assert (batch_of(queue.submit(echo, pictures(1), 3, 0)), queue.activity().lost) == (1, None)


def test_running_out_of_memory_frees_what_other_models_hold(queue, echo, tmp_path):
    other = graph_of((darkness_model(tmp_path) / "dark.onnx").read_bytes(), QUEUED)
    session = other.session(1)
    assert isinstance(queue.submit(echo, pictures(20_000), 1, 0).exception(30), GpuMemoryError)
    assert other.session(1) is not session


def test_a_gpu_that_fails_the_test_convolution_is_lost(queue, echo, monkeypatch, tmp_path):
    (tmp_path / "probe.onnx").write_text("as good as no GPU")
    monkeypatch.setattr("linelens.inference.cuda.PROBE", tmp_path / "probe.onnx")
    assert isinstance(queue.submit(echo, pictures(-5), 1, 0).exception(30), DeviceError)
    assert "Gather" in queue.activity().lost


def test_the_library_gets_the_cpus_answers_through_the_queue(inspector):
    queued, picture = Inspector(device=QUEUED), sample("cracks", 0, (256, 320)).picture
    ours, usual = (each.inspect("cracks", picture, "rgb").reply for each in (queued, inspector))
    assert (ours["model"]["device"], ours["count"]) == ("cpu-queue", usual["count"])
    # The queue runs the float graph, and not its twin.
    assert ours["components"][0]["area"] == pytest.approx(usual["components"][0]["area"], rel=0.03)
    ours, usual = (each.inspect("cracks", picture, "rgb", method="inception").reply for each in (queued, inspector))
    assert ours["components"] == usual["components"] != []


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """With a model that wants petabytes for a white frame, and is the model `dark` for any other."""
    folder = tmp_path_factory.mktemp("queued")
    (folder / "models").mkdir()
    (folder / "recipes").mkdir()
    path = darkness_model(folder / "models") / "dark.onnx"
    model = onnx.load(path)
    greedy = onnx.parser.parse_graph(
        """g (float x, float logits) => (float y) {
            least = ReduceMin<keepdims = 0>(x)
            white = Constant<value = float {1.5}>()
            is_over = Greater(least, white)
            over = Cast<to = 7>(is_over)
            huge = Constant<value = int64[1] {1125899906842624}>()
            size = Mul(over, huge)
            room = ConstantOfShape(size)
            none = ReduceSum<keepdims = 0>(room)
            y = Add(logits, none)
        }"""
    )
    model.graph.node[0].output[0] = "logits"
    model.graph.node.extend(greedy.node)
    onnx.save(model, path)
    (folder / "recipes/clean.toml").write_text(
        'task = "cracks"\noptions = { model = "dark" }\nlimits = [{ field = "count", max = 9 }]'
    )
    flags = ("--models", "models", "--recipes", "recipes", "--device", "cpu-queue", "--batch-delay-ms", 500)
    with serving(folder, *flags, "--workers", 4) as server:
        yield server


def marked(count):
    return encode(discs([(30 + 180 * step, 60) for step in range(count)], 8, (120, 640), level=20, ground=200))


def counted(server, count):
    return server.post("/detect/cracks?model=dark", content=marked(count)).json().get("count")


def test_the_frames_of_several_workers_share_runs_in_one_process(served):
    def activity():
        return np.array([metric(served, f"linelens_gpu_{name}_total") for name in ("runs", "pictures")])

    assert (len(family(served, "linelens-gpu")), len(family(served, "linelens-worker"))) == (1, 4)
    before = activity()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(counted, [served] * 8, [1, 2, 3, 4] * 2)) == [1, 2, 3, 4] * 2
    wait_for(lambda: (activity() - before)[1] >= 8)
    assert (activity() - before)[0] < 8


def test_a_frame_that_runs_out_of_memory_gets_an_error_and_the_service_goes_on(served):
    (gpu,), white = family(served, "linelens-gpu"), encode(np.full((160, 200), 255, np.uint8))
    refused = served.post("/detect/cracks?model=dark", content=white)
    assert (refused.status_code, refused.json()["title"]) == (503, "The GPU is out of memory")
    judged = served.post("/inspect/clean", content=white).json()
    assert (judged["verdict"], judged["reasons"][0]["code"]) == ("error", "unavailable")
    assert (served.get("/readyz").status_code, counted(served, 2), family(served, "linelens-gpu")) == (200, 2, [gpu])


def test_a_gpu_process_that_ends_is_replaced(served):
    workers = family(served, "linelens-worker")
    family(served, "linelens-gpu")[0].kill()
    wait_for(lambda: metric(served, "linelens_gpu_restarts_total") == 1 and served.get("/readyz").is_success, 120)
    assert (counted(served, 3), family(served, "linelens-worker")) == (3, workers)


def test_ctrl_c_reaches_every_process_and_the_frames_in_flight_are_answered(served):
    """The last on this server."""
    everyone = [psutil.Process(served.process.pid), *family(served)]
    (gpu,) = family(served, "linelens-gpu")
    gpu.suspend()
    with ThreadPoolExecutor(2) as pool:
        counts = pool.map(counted, [served] * 2, [1, 2])
        wait_for(lambda: metric(served, "linelens_queue_frames") == 2)
        for process in everyone:
            process.send_signal(signal.SIGINT)
        gpu.resume()
        assert list(counts) == [1, 2]
    assert (served.process.wait(60), "Traceback" in served.log("err")) == (0, False)
