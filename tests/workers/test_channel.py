import os
import resource
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linelens.deadline import LateError
from linelens.workers.channel import Channel, ChannelClosedError, Flag


@given(st.lists(st.integers(0, 300_000), min_size=1, max_size=5))
def test_messages_of_any_size_go_to_and_fro(sizes):
    ends = Channel.pair()
    for turn, size in enumerate(sizes):
        array = np.random.default_rng(size).integers(0, 256, size, np.uint8)
        ends[turn % 2].send((array, array.tobytes()))
        copy, content = ends[1 - turn % 2].receive()
        assert (copy.tobytes(), content, copy.flags.writeable) == (array.tobytes(), array.tobytes(), True)


def test_a_frame_larger_than_a_containers_dev_shm_passes_and_its_pages_are_freed():
    near, far = Channel.pair()
    near.send(bytes(80 << 20))
    assert Path(f"/proc/self/fd/{far._memory.fileno()}").readlink().name.startswith("memfd:")
    assert (len(far.receive()), os.fstat(far._memory.fileno()).st_size) == (80 << 20, 0)


def test_a_limit_on_the_size_of_files_stops_no_message():
    (near, far), limits = Channel.pair(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        near.send(b"x" * 70_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert far.receive() == b"x" * 70_000


def test_a_channel_can_be_sent_and_its_end_is_noticed():
    (near, far), (ours, theirs) = Channel.pair(), Channel.pair()
    near.send(theirs)
    theirs = far.receive()
    theirs.send(LateError(5))
    error = ours.receive()
    assert (type(error), error.code, str(error)) == (LateError, "deadline", str(LateError(5)))
    theirs.close()
    with pytest.raises(ChannelClosedError):
        ours.receive()


def test_a_flag_shows_what_was_last_set():
    flag = Flag()
    for value in (False, True, True, False, False, True, False):
        flag.set(value)
        assert flag.is_set() == value
