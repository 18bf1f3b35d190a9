"""Coding one input on all the processes that `torchrun` or `accelerate launch` started."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import torch
from torch import distributed

from datasets_scripts.records import Record
from modeling_icd.decoding.results import Result
from modeling_icd.pipeline import ICDCodingPipeline

_BATCHES_IN_A_ROUND = 16  # for each process; several, so that a long note does not keep the others waiting


def is_first_process() -> bool:
    return int(os.environ.get("RANK", 0)) == 0


def code_everywhere(coder: ICDCodingPipeline, notes: Iterable[Record], **options: Any) -> Iterator[list[Result]]:
    """Every process reads all the notes, and codes its share of the batches. The first yields each batch's results, in
    order, and the others none. The batches are those of a single process, so the results are too."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:  # the pipeline starts its own workers
        yield from ([result for result, _ in batch] for batch in coder.scored_batches(notes, **options))
        return
    batches = coder.batches(notes)
    distributed.init_process_group("gloo")
    rank = distributed.get_rank()
    processes = distributed.get_world_size()
    if coder.device.type == "cuda":
        coder.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        coder.model.place(coder.device)
    while this_round := list(islice(batches, processes * _BATCHES_IN_A_ROUND)):
        own_results = [coder(batch, **options) for batch in this_round[rank::processes]]
        by_process: list[Any] = [None] * processes
        distributed.gather_object(own_results, by_process if rank == 0 else None)
        if rank == 0:
            for number in range(len(this_round)):
                turn, process = divmod(number, processes)
                yield by_process[process][turn]
    distributed.destroy_process_group()
