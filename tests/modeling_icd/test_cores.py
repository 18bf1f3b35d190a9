"""A long job on several processes gives what it gives on one, and leaves none behind."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest
import torch

from modeling_icd import InputError, cores
from modeling_icd.cores import map_on_cores, processes_for, usable_cores
from modeling_icd.worker import CAN_FORK, ForkedWorker, Worker
from tests import tiny

PATIENCE = 120  # seconds
with_fork = pytest.mark.skipif(not CAN_FORK, reason="this system does not fork")


@pytest.fixture
def workers(monkeypatch):
    """Those that were started. They start at once, and this process waits for each, so that it gets a share."""
    started = []

    class Recorded(Worker):
        def __init__(self, threads):
            super().__init__(threads)
            self.asked, self.is_loaded = 0, threading.Event()
            started.append(self)

        def load(self, function):
            try:
                super().load(function)
            finally:
                self.is_loaded.set()

        def ask(self, argument):
            answer = super().ask(argument)
            self.asked += 1
            return answer

    class Forked(ForkedWorker):
        def __init__(self, function):
            super().__init__(function)
            self.asked, self.is_loaded = 0, threading.Event()
            self.is_loaded.set()
            started.append(self)

        def ask(self, argument):
            answer = super().ask(argument)
            self.asked += 1
            return answer

    def grow(team, size, grow=cores._Team.grow):
        grow(team, size)
        assert all(worker.is_loaded.wait(PATIENCE) for worker in started)

    monkeypatch.setattr(cores, "SECONDS_ALONE", 1e-3)
    monkeypatch.setattr(cores, "SECONDS_LEFT", 0)
    monkeypatch.setattr(cores, "Worker", Recorded)
    monkeypatch.setattr(cores, "ForkedWorker", Forked)
    monkeypatch.setattr(cores._Team, "grow", grow)
    return started


def slowly(number):
    time.sleep(0.005)
    return number


@pytest.mark.parametrize("runs_encoder", [True, False])
def test_a_pipeline_s_results_are_the_same(coder, workers, runs_encoder, monkeypatch):
    monkeypatch.setattr(coder.model.config, "skip_attention", not runs_encoder)
    notes = [{"id": number, "text": record.text} for number, record in enumerate(tiny.records(60))]
    alone = list(coder.scored(notes, batch_size=2, top_k=3, setting="findings", num_workers=0))
    assert not workers
    together = list(coder.scored(notes, batch_size=2, top_k=3, setting="findings", num_workers=1))
    assert [result for result, _ in together] == [result for result, _ in alone]
    for (_, one), (_, other) in zip(together, alone, strict=True):
        assert np.array_equal(one.probabilities, other.probabilities) and one.suggested == other.suggested
    (worker,) = workers
    assert worker.asked and not worker.is_running
    assert isinstance(worker, ForkedWorker) == (CAN_FORK and not runs_encoder)


@with_fork
def test_a_fork_writes_to_none_of_the_program_s_files_and_keeps_none_open(tmp_path):
    reading, writing = os.pipe()
    with (tmp_path / "results").open("w") as file:
        file.write("once")
        worker = ForkedWorker(lambda text: (file.write(text), file.flush()))
        worker.ask("never")
    os.close(writing)
    os.set_blocking(reading, False)
    assert os.read(reading, 1) == b"" and worker.is_running
    os.close(reading)
    worker.close()
    assert (tmp_path / "results").read_text() == "once" and not psutil.pid_exists(worker.pid)


@with_fork
@pytest.mark.parametrize("mishap", [lambda: time.sleep(PATIENCE), sys.exit], ids=["hangs", "exits"])
def test_a_fork_that_fails_loses_no_task(workers, monkeypatch, mishap):
    monkeypatch.setattr(cores, "_PATIENCE", 0.3)
    here = os.getpid()

    def only_here(number):
        return slowly(number) if os.getpid() == here else mishap()

    assert list(map_on_cores(only_here, range(20), processes=2, may_fork=True)) == list(range(20))
    assert workers and not workers[0].is_running


def test_it_reads_only_a_little_ahead_and_goes_on_without_a_worker_that_dies(workers):
    numbers = itertools.count()
    answers = map_on_cores(subprocess.getoutput, (f"echo {number}" for number in numbers), processes=2)
    assert list(itertools.islice(answers, 30)) == list(map(str, range(30)))
    (worker,) = workers
    assert worker.asked
    worker.process.kill()
    assert list(itertools.islice(answers, 30)) == list(map(str, range(30, 60)))
    assert next(numbers) <= 66


@pytest.mark.parametrize("fault", ["task", "reading"])
def test_an_error_comes_in_its_turn(workers, fault):
    texts = [json.dumps([number] * 200_000) for number in range(20)]  # made first, or they would pass for a live feed

    def tasks():
        yield from texts
        if fault == "reading":
            raise ValueError
        yield from ["not json", "[0]", "[0]"]

    answers = map_on_cores(json.loads, tasks(), processes=2)
    assert [next(answers)[0] for _ in range(20)] == list(range(20))
    with pytest.raises(ValueError):
        next(answers)
    assert workers and not workers[0].is_running


def test_what_cannot_be_sent_is_done_here(workers):
    assert list(map_on_cores(lambda number: slowly(number), range(9), processes=2)) == list(range(9))
    assert not workers


def test_a_short_job_and_a_live_feed_start_nothing(workers, monkeypatch):
    monkeypatch.setattr(cores, "SECONDS_ALONE", 0.1)
    assert list(map_on_cores(abs, map(slowly, range(50)), processes=4)) == list(range(50))
    monkeypatch.setattr(cores, "SECONDS_LEFT", 15)
    assert list(map_on_cores(time.sleep, [0.01] * 30, processes=4)) == [None] * 30
    assert not workers


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal to a process group")
@pytest.mark.parametrize("ending", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
@pytest.mark.parametrize("may_fork", [False, True])
def test_a_busy_worker_ends_with_its_program(ending, may_fork, tmp_path):
    busy = tmp_path / "busy"
    program = f"""
import os, time
from modeling_icd import cores
cores.SECONDS_ALONE = cores.SECONDS_LEFT = 0.01
task = '''import os, time
if os.getpid() != %d:
    open({str(busy)!r}, "w").close()
    while True: pass
time.sleep(0.02)''' % os.getpid()
try:
    for _ in cores.map_on_cores(exec, iter(lambda: task, None), 2, {may_fork}): pass
except KeyboardInterrupt:
    pass
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, process_group=0) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not busy.exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            children = psutil.Process(process.pid).children()
            os.killpg(process.pid, ending)
            assert b"Traceback" not in process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
    assert children
    while any(map(_is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_processes_fit_the_cores_and_the_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    (tmp_path / "cpu.max").write_text("max 100000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert usable_cores() == processes_for(1000) == 8
    (tmp_path / "cpu.max").write_text("450000 100000\n")
    assert processes_for(1000) == 5
    (tmp_path / "memory.max").write_text("6000\n")
    assert (processes_for(1000), processes_for(10_000)) == (3, 1)
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert processes_for(1000) == 1


def test_a_wrong_number_of_workers_is_refused(coder):
    with pytest.raises(InputError, match="num_workers"):
        coder(["Asthma."], num_workers=-1)
