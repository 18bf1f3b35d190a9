"""The order in which the model takes notes, and what becomes of those whose client has left. All notes are invented."""

import asyncio
import http.client
import json
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from coding_assistant.service import batching
from coding_assistant.service.app import create_app
from coding_assistant.service.tasks import Task, answers
from modeling_icd import ICDCodingPipeline, load_coder
from modeling_icd.assisting import Assigned, check
from modeling_icd.int8 import quantized
from modeling_icd.text.inputs import NoteInput
from modeling_icd.worker import Worker
from tests import tiny

from .serving import running
from .test_service import ask

STORED = Path(__file__).parents[1] / "format_1"
LONG = "Known hypertension. Has asthma. " * 10
PATIENCE = 120  # seconds; only a failing test waits this long


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def sent(address, text):
    """A connection whose request is on its way. Closing it is leaving."""
    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request("POST", "/v1/advise", json.dumps({"text": text}), {"Content-Type": "application/json"})
    return closing(connection)


class HeldCoder:
    """Records its batches, and finishes none until the gate opens."""

    def __init__(self):
        self.gate, self.batches = threading.Event(), []

    def scored(self, notes, top_k, num_workers):
        self.batches.append([note.text for note in notes])
        self.gate.wait(PATIENCE)
        return [(note.text, None) for note in notes]


def batches_of(*calls):
    """`calls` are texts, each with whether it is background work. They queue while the model is held by the first."""

    async def run():
        batcher = batching.Batcher()
        waiting = []
        for text, background in calls:
            waiting.append(asyncio.create_task(batcher.score(coder, NoteInput(text=text), None, background)))
            await asyncio.to_thread(until, lambda: coder.batches)
        coder.gate.set()
        assert [text for text, _ in await asyncio.gather(*waiting)] == [text for text, _ in calls]

    coder = HeldCoder()
    asyncio.run(run())
    return coder.batches


def test_background_work_yields_to_clients_and_takes_none_of_their_places(monkeypatch):
    monkeypatch.setattr(batching, "QUEUE_LENGTH", 2)
    calls = [("w1", True), ("w2", True), ("w3", True), ("c1", False), ("c2", False), ("w4", True)]
    assert batches_of(*calls) == [["w1"], ["c1", "c2"], ["w2"], ["w3"], ["w4"]]


def test_a_batch_holds_no_more_text_than_one_short_note_may(monkeypatch):
    monkeypatch.setattr(batching, "LONG_NOTE", 5)
    calls = [(text, False) for text in ("a", "bbbb", "cccc", "d")]
    assert batches_of(*calls) == [["a"], ["bbbb", "d"], ["cccc"]]


def test_a_waiting_note_is_dropped_when_its_client_leaves(coder, monkeypatch):
    app, gate, seen, preprocess = create_app(lambda: coder), threading.Event(), [], coder.preprocess

    def held(notes):
        seen.extend(note.text for note in notes)
        gate.wait(PATIENCE)
        return preprocess(notes)

    monkeypatch.setattr(coder, "preprocess", held)
    with running(app) as address, sent(address, "Runs."):
        until(lambda: seen)
        with sent(address, "Leaves."):
            until(lambda: app.state.batcher.short.waiting)
        until(lambda: not app.state.batcher.short.waiting)
        gate.set()
        assert ask(address, "/v1/advise", {"text": "Stays."})[0] == 200
    assert seen == ["Runs.", "Stays."]


@pytest.fixture
def without_encoder(checkpoint, monkeypatch):
    coder = load_coder(checkpoint, num_workers=1)
    coder.model.config.skip_attention = True
    monkeypatch.setattr(batching, "SECONDS_OF_BACKLOG", 0)
    return coder


def test_a_backlog_gets_another_process_whose_end_loses_no_note(without_encoder, monkeypatch):
    coder, asked, ask_worker = without_encoder, [], Worker.ask
    notes = [record.text for record in tiny.records(8)]
    expected = [(200, result) for result in coder(notes, num_workers=0)]
    monkeypatch.setattr(Worker, "ask", lambda worker, task: asked.append(worker) or ask_worker(worker, task))
    with running(create_app(lambda: coder)) as address, ThreadPoolExecutor(len(notes)) as clients:

        def workers_after_a_round():
            assert list(clients.map(lambda note: ask(address, "/v1/advise", {"text": note}), notes)) == expected
            return len(set(asked))

        until(lambda: workers_after_a_round() == 1)
        asked[0].stop()
        until(lambda: workers_after_a_round() == 2)
    assert not asked[-1].is_running


def test_the_service_does_without_a_process_that_cannot_start(without_encoder, monkeypatch):
    monkeypatch.setattr(Worker, "load", lambda worker, function: 1 / 0)
    app = create_app(lambda: without_encoder)
    with running(app) as address, ThreadPoolExecutor(8) as clients:

        def has_given_up():
            replies = clients.map(lambda note: ask(address, "/v1/advise", {"text": note}), [LONG] * 8)
            assert {status for status, _ in replies} == {200}
            return not app.state.batcher.short.can_grow

        until(has_given_up)
        assert not app.state.batcher.short.helpers


def assert_copy_answers_alike(coder):
    task = Task(NoteInput(text=LONG), 5, Assigned(["I10"]))
    expected = answers(coder, [task])
    assert answers(pickle.loads(pickle.dumps(coder)), [task]) == expected


@pytest.mark.parametrize("model", ["checkpoint", "four_headed", "with_conventions"])
def test_a_model_that_has_been_used_can_be_copied_to_the_worker(request, model):
    assert_copy_answers_alike(load_coder(request.getfixturevalue(model), setting="findings"))


def test_so_can_a_stored_adapter_and_a_model_in_int8(coder):
    assert_copy_answers_alike(load_coder(STORED / "adapter", base=STORED / "msam"))
    assert_copy_answers_alike(ICDCodingPipeline(quantized(coder.model, [LONG])))


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="it holds the worker with a signal that this system lacks")
def test_a_long_note_holds_up_nobody_and_is_stopped_when_its_client_leaves(checkpoint, four_headed, monkeypatch):
    monkeypatch.setattr(batching, "LONG_NOTE", len(LONG) - 1)
    monkeypatch.setattr(batching, "SECONDS_TO_FINISH", 0)
    folders = iter([checkpoint, four_headed])
    app = create_app(lambda: load_coder(next(folders)))
    queue, asked, ask_worker = app.state.batcher.long, threading.Event(), Worker.ask
    monkeypatch.setattr(Worker, "ask", lambda *arguments: asked.set() or ask_worker(*arguments))
    with running(app) as address, ThreadPoolExecutor(1) as pool:
        assert ask(address, "/v1/advise", {"text": LONG}) == (200, load_coder(checkpoint)(LONG))
        first = queue.process.worker
        assert ask(address, "/v1/model/reload", {})[0] == 200
        checked = ask(address, "/v1/check", {"text": LONG, "codes": ["I10"]})
        assert checked == (200, check(load_coder(four_headed), LONG, ["I10"])) and queue.process.worker is first

        os.kill(first.process.pid, signal.SIGSTOP)  # its next note will never end
        asked.clear()
        with sent(address, LONG):
            assert asked.wait(PATIENCE)
            following = pool.submit(ask, address, "/v1/advise", {"text": LONG})
            until(lambda: queue.waiting)
            assert ask(address, "/v1/advise", {"text": "Has asthma."})[0] == ask(address, "/health")[0] == 200
        assert following.result() == (200, load_coder(four_headed)(LONG)) and not first.is_running
        second = queue.process.worker
    assert not second.is_running
