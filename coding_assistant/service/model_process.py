"""A copy of the service's model in another process, so that it has a core of its own."""

import asyncio
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from modeling_icd.worker import Worker

from .tasks import Task, answer


class ModelProcess:
    """It starts with the first `load`, and again after it has ended."""

    def __init__(self, model_thread: ThreadPoolExecutor, threads: int, niceness: int = 0) -> None:
        self.model_thread = model_thread
        self.thread = ThreadPoolExecutor(1, "worker")  # the only one to use the worker's pipes
        self.threads = threads
        self.niceness = niceness
        self.worker: Worker | None = None
        self.coder: Any = None  # the one that the worker has

    async def load(self, coder: Any) -> None:
        if self.worker is None or not self.worker.is_running:
            self.close()
            self.worker = Worker(self.threads, self.niceness)
        worker = self.worker
        if self.coder is coder:
            return
        # From memory, since its folder may by now hold another model. On the model's thread, so that no note changes
        # its caches meanwhile.
        function = partial(answer, coder)
        pickled = await asyncio.wrap_future(self.model_thread.submit(pickle.dumps, function, pickle.HIGHEST_PROTOCOL))
        await asyncio.wrap_future(self.thread.submit(worker.load, pickled))
        self.coder = coder

    def ask(self, task: Task) -> asyncio.Future:
        assert self.worker is not None
        return asyncio.wrap_future(self.thread.submit(self.worker.ask, task))

    def close(self) -> None:
        if self.worker is not None:
            self.worker.stop()
            self.thread.submit(self.worker.close)
        self.worker = self.coder = None
