"""Whose note the model takes next.

Short notes run on one thread, and those that wait at the same time share a batch. If they keep waiting, the other cores
get a process each. Long notes have a queue and a process of their own, so that they hold up no short one. In each
queue, background work waits until no client does.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from modeling_icd.assisting.checking import TOP_K, Assigned
from modeling_icd.cores import usable_cores
from modeling_icd.text.inputs import NoteInput

from .model_process import ModelProcess
from .tasks import Task, answers

QUEUE_LENGTH = 64  # clients that may wait in a queue; any more are told to try again
LONG_NOTE = 30_000  # characters; the starter takes over half a second for more, on one core
_BATCH_SIZE = 16
_NICENESS = 5  # of the worker; where cores are scarce, short notes get three quarters of one
# A long note whose client has left gets this many seconds to finish, as a new worker would take about as long to start.
SECONDS_TO_FINISH = 5.0
SECONDS_OF_BACKLOG = 2.0  # for which short notes must queue without a break, for one more process to start


class Overloaded(Exception):
    pass


@dataclass(eq=False)
class _Job:
    coder: Any
    task: Task
    background: bool
    answer: asyncio.Future  # cancelled once nobody waits for it

    def succeed(self, value: Any) -> None:
        if not self.answer.done():
            self.answer.set_result(value)

    def fail(self, error: Exception) -> None:
        if not self.answer.done():
            self.answer.set_exception(error)


class _Queue:
    """Runs its jobs in their order, those of clients first."""

    def __init__(self) -> None:
        self.waiting: list[_Job] = []
        self.running: asyncio.Task | None = None

    async def answer(self, coder: Any, task: Task, background: bool) -> Any:
        if not background and sum(not job.background for job in self.waiting) >= QUEUE_LENGTH:
            raise Overloaded
        job = _Job(coder, task, background, asyncio.get_running_loop().create_future())
        self.waiting.append(job)
        self._wake()
        try:
            return await job.answer
        finally:
            if job in self.waiting:
                self.waiting.remove(job)

    def _wake(self) -> None:
        if self.running is None or self.running.done():
            self.running = asyncio.create_task(self._run_all())

    def _next(self) -> _Job:
        return min(self.waiting, key=lambda job: job.background)

    async def _run_all(self) -> None:
        while self.waiting:
            self.waiting.remove(first := self._next())
            if not first.answer.done():
                await self._run(first)

    async def _run(self, job: _Job) -> None:
        raise NotImplementedError


class _ShortNotes(_Queue):
    def __init__(self) -> None:
        super().__init__()
        self.thread = ThreadPoolExecutor(1, "model")
        self.helpers: dict[ModelProcess, asyncio.Task | None] = {}  # each with what it is doing
        self.can_grow = True
        self.backlog = 0.0  # seconds

    async def _run(self, job: _Job) -> None:
        gains_from_batch = not self.helpers or job.coder.model.needs_states  # else the helpers take the others
        batch = [job, *(self._take_company(job) if gains_from_batch else [])]
        self._wake_helpers()
        start = time.monotonic()
        await self._answer(batch)
        self.backlog = self.backlog + time.monotonic() - start if self.waiting or len(batch) > 1 else 0
        if self.backlog > SECONDS_OF_BACKLOG and self.can_grow:
            self.backlog = 0
            self._grow(job.coder)

    def _grow(self, coder: Any) -> None:
        """A model that runs its encoder has every core at work as it is."""
        if not coder.model.needs_states and len(self.helpers) + 1 < coder.processes():
            self.helpers[ModelProcess(self.thread, threads=1)] = None

    def _wake(self) -> None:
        if self.running is not None and not self.running.done():
            self._wake_helpers()
        super()._wake()

    def _wake_helpers(self) -> None:
        for helper, work in self.helpers.items():
            if self.waiting and (work is None or work.done()):
                self.helpers[helper] = asyncio.create_task(self._help(helper))

    async def _help(self, helper: ModelProcess) -> None:
        """It takes a note only once it has that note's model, so that nobody waits for its start."""
        while self.waiting:
            job = self._next()
            if helper.coder is not job.coder:
                try:
                    await helper.load(job.coder)
                except Exception:  # such as for lack of memory; the service does without
                    self.can_grow = False
                    del self.helpers[helper]
                    helper.close()
                    return
                continue
            self.waiting.remove(job)
            try:
                job.succeed(await helper.ask(job.task))
            except Exception:  # whatever it fails at, this process does, and so gives the real error
                helper.coder = None
                await self._answer([job])

    def close(self) -> None:
        self.can_grow = False
        while self.helpers:
            helper, work = self.helpers.popitem()
            if work is not None:
                work.cancel()
            helper.close()

    def _take_company(self, first: _Job) -> list[_Job]:
        """Those that can share its batch. A batch cannot be stopped, so it holds no more text than one note may."""
        company: list[_Job] = []
        room = LONG_NOTE - len(first.task.note.text)
        for job in list(self.waiting):
            fits = job.coder is first.coder and job.task.top_k == first.task.top_k and len(job.task.note.text) <= room
            if fits and not job.background and len(company) + 1 < _BATCH_SIZE:
                self.waiting.remove(job)
                company.append(job)
                room -= len(job.task.note.text)
        return company

    async def _answer(self, batch: list[_Job]) -> None:
        try:
            found = await asyncio.wrap_future(self.thread.submit(answers, batch[0].coder, [job.task for job in batch]))
        except Exception as error:
            if len(batch) == 1:
                batch[0].fail(error)
                return
            for job in batch:  # each note alone, so that only the one at fault fails
                await self._answer([job])
            return
        for job, value in zip(batch, found, strict=True):
            job.succeed(value)


class _LongNotes(_Queue):
    """The worker starts with the first long note, so a service that gets none needs no memory for it.

    A thread would not do: it would hold Python's lock against the short notes, and could not be stopped.
    """

    def __init__(self, model_thread: ThreadPoolExecutor) -> None:
        super().__init__()
        self.process = ModelProcess(model_thread, max(1, usable_cores() // 2), _NICENESS)

    async def _run(self, job: _Job) -> None:
        try:
            await self.process.load(job.coder)
            if job.answer.done():
                return
            asking = self.process.ask(job.task)
            await asyncio.wait([asking, job.answer], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([asking], timeout=SECONDS_TO_FINISH)
            if not asking.done():
                self.process.close()
            job.succeed(await asking)
        except Exception as error:
            job.fail(error)


class Batcher:
    """A request keeps the coder that it came with, even if that is replaced. Cancelling a call drops its work.

    A call with `background` yields to every waiting client, runs in no batch, and is never `Overloaded`.
    """

    def __init__(self) -> None:
        self.short = _ShortNotes()
        self.long = _LongNotes(self.short.thread)

    async def score(self, coder: Any, note: NoteInput, top_k: int | None, background: bool = False) -> Any:
        """The note's result and prediction."""
        return await self._queue_for(note).answer(coder, Task(note, top_k), background)

    async def check(self, coder: Any, note: NoteInput, assigned: Assigned, background: bool = False) -> Any:
        """The check of the codes that were assigned to the note."""
        return await self._queue_for(note).answer(coder, Task(note, TOP_K, assigned), background)

    def close(self) -> None:
        self.short.close()
        self.long.process.close()

    def _queue_for(self, note: NoteInput) -> _Queue:
        return self.long if len(note.text) > LONG_NOTE else self.short
