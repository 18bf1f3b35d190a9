"""The `icd-coding` pipeline. The command line and the evaluation both go through it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import Pipeline

from .errors import InputError
from .evidence import find_evidence
from .modeling_base import Reading
from .suggestions import Candidate, consistent

_BATCH_NOTES, _BATCH_CHARACTERS = 16, 100_000

Result = dict[str, Any]


class Scored(NamedTuple):
    """A note's result, and the probability of every code that the model scored for it."""

    result: Result
    columns: np.ndarray
    probabilities: np.ndarray


def in_batches(notes: Iterable[str], size: int = _BATCH_NOTES) -> Iterator[list[str]]:
    """Short notes share a batch, and long ones do not, so memory follows the longest note alone."""
    batch: list[str] = []
    for note in notes:
        batch.append(note)
        if len(batch) >= size or sum(len(text) for text in batch if isinstance(text, str)) >= _BATCH_CHARACTERS:
            yield batch
            batch = []
    if batch:
        yield batch


class ICDCodingPipeline(Pipeline):
    """A note in, its codes out, best first, each with its probability and evidence.

    A string gives one result, a list gives a list, and any other iterable gives an iterator. By default a result
    holds the suggested codes; `top_k` asks for that many of the best, suggested or not.
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def _sanitize_parameters(self, top_k: int | None = None) -> tuple[dict, dict, dict]:
        if top_k is not None and (not isinstance(top_k, int) or top_k < 1):
            raise InputError(f"top_k must be a whole number of at least 1, not {top_k!r}")
        return {}, {} if top_k is None else {"top_k": top_k}, {}

    def __call__(self, inputs: str | Iterable[str], batch_size: int | None = None, **kwargs: Any) -> Any:
        if isinstance(inputs, dict | bytes) or not isinstance(inputs, Iterable):
            raise InputError(f"give a note as a string, or several in a list, not {type(inputs).__name__}")
        scored = self.scored([inputs] if isinstance(inputs, str) else inputs, batch_size, **kwargs)
        results = (note.result for note in scored)
        if isinstance(inputs, str):
            return next(results)
        return list(results) if isinstance(inputs, list | tuple) else results

    def scored(self, notes: Iterable[str], batch_size: int | None = None, **kwargs: Any) -> Iterator[Scored]:
        parameters = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        for batch in in_batches(notes, batch_size or self._batch_size or _BATCH_NOTES):
            yield from self.postprocess(self.forward(self.preprocess(batch), **parameters))

    def preprocess(self, notes: list[str]) -> dict[str, Any]:
        return {**self.processor(text=notes), "notes": notes}

    def _forward(self, inputs: dict[str, Any], top_k: int | None = None) -> dict[str, Any]:
        notes = inputs.pop("notes")
        output = self.model(**inputs, output_readings=True)
        offsets = [
            note[mask > 0].cpu().numpy() for note, mask in zip(inputs["offsets"], inputs["attention_mask"], strict=True)
        ]
        results = [self._result(*parts, top_k) for parts in zip(output.readings, notes, offsets, strict=True)]
        scores = [(reading.columns, reading.logits.float().sigmoid()) for reading in output.readings]
        return {"results": results, "scores": scores}

    def postprocess(self, outputs: dict[str, Any]) -> Iterator[Scored]:
        for result, (columns, probabilities) in zip(outputs["results"], outputs["scores"], strict=True):
            yield Scored(result, columns.numpy(), probabilities.numpy())

    def _result(self, reading: Reading, text: str, offsets: np.ndarray, top_k: int | None) -> Result:
        catalog = self.model.catalog
        logits, positions = reading.logits.float().sort(descending=True, stable=True)
        likely = int((logits.sigmoid() >= self.model.config.threshold).sum())
        positions = positions[: max(likely, top_k or 0)]
        codes = [catalog.codes[column] for column in reading.columns[positions].tolist()]
        evidence = find_evidence(self.model, reading, positions, text, offsets)
        pairs = zip(codes[:likely], evidence, strict=False)
        candidates = [Candidate.of(code, catalog.title(code), spans, self.model.language) for code, spans in pairs]
        standing = consistent(candidates, whole_findings=self.model.config.asserted_only)
        standing += [None] * (len(codes) - likely)
        entries = [
            {
                "code": code.text,
                "system": code.system.value,
                "description": catalog.title(code),
                "probability": round(probability, 6),
                "suggested": own is not None,
                "complete": catalog.is_complete(code),
                "evidence": own or spans,
            }
            for code, probability, own, spans in zip(
                codes, torch.sigmoid(logits).tolist(), standing, evidence, strict=False
            )
        ]
        return {"codes": entries[:top_k] if top_k else [entry for entry in entries if entry["suggested"]]}

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Write an ordinary checkpoint. The base class would write one that loads only with `trust_remote_code`."""
        self.model.save_pretrained(save_directory, **kwargs)
        self.processor.save_pretrained(save_directory)
