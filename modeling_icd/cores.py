"""Using every core for a long job.

Reading, linking and the conventions are Python, which runs on one core in a process. So a job that has gone on for a
while, and has more to come, gets workers. This process goes on with the job while they start, and then takes its share.
"""

import math
import os
import pickle
import queue
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch

from .worker import CAN_FORK, BaseWorker, ForkedWorker, Worker

SECONDS_ALONE = 2.0  # of work before the first worker starts; each further such time doubles their number
SECONDS_LEFT = 15.0  # of work, without which none starts; a start takes about five
FORKED_SHARE = 0.02  # of those two times, for workers that are forked
_PATIENCE = 60.0  # seconds; see `_Team.patience`
_MOST_DOUBLINGS = 10
_MOST_TASKS_AHEAD = 256
_TASKS_AHEAD = 3  # for each process, so that a slow task keeps nobody waiting
_SECONDS_BETWEEN_LOOKS = 0.2  # on Windows, Ctrl-C does not end a wait
_MEMORY_SHARE = 0.5  # of the machine's, for all processes together
_USUAL_MEMORY = 8 * 2**30  # where the system does not tell
_CGROUP = Path("/sys/fs/cgroup")  # a container's limits


def usable_cores() -> int:
    """As many as torch may use. So `OMP_NUM_THREADS` sets it."""
    cores = min(torch.get_num_threads(), os.process_cpu_count() or 1)
    quota = _limit("cpu.max") or _limit("cpu/cpu.cfs_quota_us") + _limit("cpu/cpu.cfs_period_us")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def processes_for(process_bytes: int) -> int:
    """One for each core, as far as there is memory for them."""
    if _is_one_of_several():
        return 1
    memory = _USUAL_MEMORY
    with suppress(AttributeError, ValueError, OSError):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    memory = min([memory, *_limit("memory.max"), *_limit("memory/memory.limit_in_bytes")])
    return max(1, min(usable_cores(), int(_MEMORY_SHARE * memory / process_bytes)))


def _is_one_of_several() -> bool:
    """Whether the program has divided its work already, as `torchrun` and `Dataset.map(num_proc=4)` do."""
    pools = [sys.modules[name] for name in ("multiprocessing", "multiprocess") if name in sys.modules]
    return os.environ.get("WORLD_SIZE", "1") != "1" or any(pool.parent_process() for pool in pools)


def _limit(name: str) -> list[int]:
    """The numbers in a file of limits. There are none where it sets no limit."""
    try:
        numbers = [int(word) for word in (_CGROUP / name).read_text("ascii").split()]
    except OSError, ValueError:
        return []
    return [number for number in numbers if number > 0]


@dataclass
class _Job:
    task: Any
    answer: list[Any] = field(default_factory=list)  # once there is one
    waited: float = 0  # seconds, with nothing else to do
    is_over: threading.Event = field(default_factory=threading.Event)  # with an answer or without


@dataclass
class _Pace:
    """How a job has gone so far."""

    seconds_alone: float
    seconds_left: float
    tasks: int = 0
    working: float = 0  # seconds spent on the tasks
    reading: float = 0  # and on waiting for them

    @property
    def workers_earned(self) -> int:
        """A live feed earns none, as reading ahead of it would hold its answers back."""
        doublings = int((self.working - self.reading) / self.seconds_alone)
        return 2 ** min(doublings - 1, _MOST_DOUBLINGS) if self.tasks and doublings > 0 else 0

    @property
    def tasks_to_pay_off(self) -> int:
        """So many must be left for new workers to be worth their start."""
        return min(math.ceil(self.seconds_left * self.tasks / self.working), _MOST_TASKS_AHEAD)


class _Team:
    """Workers that take jobs from one queue, each through a thread of its own."""

    patience = math.inf  # seconds of waiting for a worker, after which its task is done here

    def __init__(self, function: Callable[[Any], Any], processes: int) -> None:
        self.function = function
        self.most_workers = processes - 1
        self.cores = usable_cores()
        self.threads_each = max(1, self.cores // processes)
        self.waiting = queue.SimpleQueue[_Job | None]()
        self.workers: list[BaseWorker] = []
        self.threads: list[threading.Thread] = []

    def grow(self, size: int) -> None:
        try:
            for worker, prepare in self._start(size - len(self.workers)):
                self.workers.append(worker)
                thread = threading.Thread(target=self._feed, args=(worker, prepare), daemon=True)
                thread.start()
                self.threads.append(thread)
        except Exception:  # such as a model with a hook that cannot be pickled; the job needs no workers
            self.most_workers = len(self.workers)

    def _start(self, count: int) -> Iterator[tuple[BaseWorker, Callable[[], None]]]:
        """New workers, each with what its thread must do before the first task."""
        raise NotImplementedError

    def _feed(self, worker: BaseWorker, prepare: Callable[[], None]) -> None:
        with suppress(Exception):  # whatever a worker fails at, this process does, and so raises the real error
            prepare()
            while job := self.waiting.get():
                try:
                    job.answer.append(worker.ask(job.task))
                finally:
                    job.is_over.set()
        worker.close()

    def work_on(self, first: _Job) -> None:
        """Do any job that nobody has taken, or else wait a moment for this one."""
        try:
            job = self.waiting.get_nowait()
        except queue.Empty:
            first.is_over.wait(_SECONDS_BETWEEN_LOOKS)
            first.waited += _SECONDS_BETWEEN_LOOKS
            if first.waited > self.patience:
                first.is_over.set()
            return
        assert job is not None
        try:
            job.answer.append(self.do(job.task))
        except Exception:
            if job is first:  # a later job's error must wait for its turn
                raise
        job.is_over.set()

    def do(self, task: Any) -> Any:
        """In this process, on the cores that the workers leave."""
        if not self.workers:
            return self.function(task)
        threads = torch.get_num_threads()
        taken = self.threads_each * sum(worker.is_running for worker in self.workers)
        torch.set_num_threads(max(1, self.cores - taken))
        try:
            return self.function(task)
        finally:
            torch.set_num_threads(threads)

    def close(self) -> None:
        for worker in self.workers:
            worker.stop()
            self.waiting.put(None)
        if not sys.is_finalizing():  # an iterator may be left open until then, when threads run no more
            for thread in self.threads:
                thread.join()


class _Interpreters(_Team):
    def _start(self, count: int) -> Iterator[tuple[BaseWorker, Callable[[], None]]]:
        # The function comes from memory, since a model's folder may by now hold another.
        pickled = pickle.dumps(self.function, pickle.HIGHEST_PROTOCOL)
        for _ in range(count):
            worker = Worker(self.threads_each)
            yield worker, partial(_load_once, worker, [pickled])


def _load_once(worker: Worker, pickled: list[bytes]) -> None:
    """`pickled` is a list so that the copy of the function can be let go of."""
    worker.load(pickled.pop())


class _Forks(_Team):
    def __init__(self, function: Callable[[Any], Any], processes: int) -> None:
        super().__init__(function, processes)
        self.threads_each = 1
        self.patience = _PATIENCE  # a fork may have copied a lock that another thread held

    def _start(self, count: int) -> Iterator[tuple[BaseWorker, Callable[[], None]]]:
        for _ in range(count):
            yield ForkedWorker(self.function), lambda: None


def map_on_cores[Task, Answer](
    function: Callable[[Task], Answer], tasks: Iterable[Task], processes: int, may_fork: bool = False
) -> Iterator[Answer]:
    """`map(function, tasks)`, on up to this many processes. Answers and errors come in the same order, and only some
    seconds' worth of tasks are read ahead. The workers end with the iterator.

    With `may_fork`, the function must run on one thread; see `ForkedWorker`. Even a short list then gets workers.
    """
    if processes == 1 or not sys.executable or getattr(sys, "frozen", False):  # a bundled program is no interpreter
        yield from map(function, tasks)
        return
    forks = may_fork and CAN_FORK
    team, unread = (_Forks if forks else _Interpreters)(function, processes), iter(tasks)
    jobs: deque[_Job] = deque()
    reading_error: Exception | None = None
    share = FORKED_SHARE if forks else 1
    # Tasks that are not all there yet may be a live feed, and it takes time to tell.
    pace = _Pace(SECONDS_ALONE * (share if isinstance(tasks, Sized) else 1), SECONDS_LEFT * share)
    try:
        while jobs or reading_error is None:
            workers = min(pace.workers_earned, team.most_workers)
            may_grow = workers > len(team.workers)
            wanted = _TASKS_AHEAD * (len(team.workers) + 1) if team.workers else 1
            if may_grow:
                wanted = max(wanted, pace.tasks_to_pay_off)
            start = time.monotonic()
            if reading_error is None and len(jobs) < wanted:
                try:
                    jobs.append(_Job(next(unread)))
                    team.waiting.put(jobs[-1])
                except Exception as error:  # `StopIteration` too
                    reading_error = error
                pace.reading += time.monotonic() - start
            elif reading_error is None and may_grow:
                team.grow(workers)
            elif jobs[0].is_over.is_set():
                job = jobs.popleft()
                pace.tasks += 1
                yield job.answer[0] if job.answer else team.do(job.task)
            else:
                team.work_on(jobs[0])
                pace.working += time.monotonic() - start
    finally:
        team.close()
    if reading_error is not None and not isinstance(reading_error, StopIteration):
        raise reading_error
