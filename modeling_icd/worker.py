"""Another process that holds a function, and calls it when asked.

The two processes send each other pickles through a pair of pipes, which nobody else can reach. Unlike those of
`multiprocessing`, no worker runs the program's main script again.
"""

import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import torch

from .errors import InputError

CAN_FORK = sys.platform == "linux"  # Windows cannot, and macOS's own libraries do not survive it

# The garbage collector would only look through the libraries' million objects.
_PROGRAM = f"import gc; gc.disable(); from {__name__} import serve; serve()"
_LENGTH_BYTES = 8


class WorkerFailed(Exception):
    """It has no message, since that of its cause could quote a note."""


class BaseWorker:
    """`ask` blocks, and takes one caller at a time. Another thread may call `stop`, which makes it fail.

    A worker ends with the process that started it, even if that is killed. Ctrl-C does not reach it.
    """

    requests: IO[bytes]
    replies: IO[bytes]

    @property
    def is_running(self) -> bool:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def ask(self, argument: Any) -> Any:
        """What the function returns. Its `InputError` is raised here, and any other failure ends the worker."""
        return self._exchange(pickle.dumps(argument, pickle.HIGHEST_PROTOCOL))

    def close(self) -> None:
        """Stop it and free its pipes, once no call is using them."""
        self.stop()
        self.replies.close()
        with suppress(OSError):  # what was still to be sent has no reader
            self.requests.close()

    def _exchange(self, *messages: bytes) -> Any:
        try:
            for message in messages:
                self.requests.write(len(message).to_bytes(_LENGTH_BYTES))
                self.requests.write(message)
            self.requests.flush()
            answer = pickle.load(self.replies)
        except OSError, EOFError, pickle.UnpicklingError:  # it was stopped, or ran out of memory
            self.stop()
            raise WorkerFailed from None
        if isinstance(answer, InputError):
            raise answer
        return answer


class Worker(BaseWorker):
    """A new interpreter. It works alike on every system, and takes some seconds to start."""

    def __init__(self, threads: int, niceness: int = 0) -> None:
        # With -P and this path, the worker imports what this process did, and nothing else from the current folder.
        environment = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        environment |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), str(threads))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
            # Windows has only the second of these, and other systems only the first.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout
        if niceness and sys.platform != "win32":
            os.setpriority(os.PRIO_PROCESS, self.process.pid, os.nice(0) + niceness)

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def load(self, pickled_function: bytes) -> None:
        """The function for all later calls of `ask`."""
        self._exchange(b"", pickled_function)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class ForkedWorker(BaseWorker):
    """A copy of this process. It starts at once, shares the model's memory, and knows all that the model remembers.

    It has one thread: the libraries' pools of threads are not copied, so the function must need none of them.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        (its_requests, requests), (replies, its_replies) = os.pipe(), os.pipe()
        self.requests, self.replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        self.stopping = threading.Lock()
        self.is_stopped = False
        parent = os.getpid()
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of those pools
                self.pid = os.fork()
            if not self.pid:
                _leave_the_parent(its_requests, its_replies)
                _answer_all(function, its_requests, its_replies)
        finally:
            if os.getpid() != parent:  # whatever went wrong, the copy must not go on with the program
                os._exit(1)
            os.close(its_requests)
            os.close(its_replies)

    @property
    def is_running(self) -> bool:
        return not self.is_stopped

    def stop(self) -> None:
        with self.stopping, suppress(ProcessLookupError, ChildProcessError):  # the program may reap its children itself
            if not self.is_stopped:
                self.is_stopped = True
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)


def _leave_the_parent(*pipes: int) -> None:
    """Let go of its terminal, its files and its connections, so that the copy neither writes to them nor keeps them
    open. Their numbers stay taken, since objects that hold them were copied too."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the program's own handler must not run twice
    gc.freeze()
    torch.set_num_threads(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for number in {int(file.name) for file in Path("/proc/self/fd").iterdir()} - {nowhere, *pipes}:
        os.dup2(nowhere, number)


def _listen(pipe: IO[bytes], messages: queue.SimpleQueue[bytes]) -> None:
    """The pipe closes when the other process ends, and this thread sees so even in the middle of a long note."""
    try:
        while length := pipe.read(_LENGTH_BYTES):
            messages.put(pipe.read(int.from_bytes(length)))
    finally:
        os._exit(0)


def serve() -> NoReturn:
    """The program of a `Worker`."""
    # Through copies, so that no library reads a message, and nothing that one prints is taken for a reply.
    requests, replies = os.dup(sys.stdin.fileno()), os.dup(sys.stdout.fileno())
    os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    gc.freeze()
    gc.enable()
    _answer_all(None, requests, replies)


def _answer_all(function: Any, requests: int, replies: int) -> NoReturn:
    """An empty message says that the next one is a function."""
    messages, answers = queue.SimpleQueue[bytes](), os.fdopen(replies, "wb")
    threading.Thread(target=_listen, args=(os.fdopen(requests, "rb"), messages), daemon=True).start()
    while True:
        answer = None
        if message := messages.get():
            try:
                answer = function(pickle.loads(message))
            except InputError as error:
                answer = error
        else:
            function = pickle.loads(messages.get())
        pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
        answers.flush()
