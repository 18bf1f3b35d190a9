"""Records as a recipe's run reads them. What does not change between epochs is worked out once."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset, Subset
from tqdm.auto import tqdm

from datasets_scripts.records import Record
from datasets_scripts.splits import patient_groups
from modeling_icd.encoding.states import NoteStates
from modeling_icd.models.base import ICDModel
from modeling_icd.processing import ICDProcessor
from modeling_icd.scoring.note_scores import NoteFeatures

from ..fitting.counting import Taught
from .collator import columns_of, encounter_inputs, label_tensors, mark_evidence

KEPT_BYTES = 2 * 2**30  # in memory, never on disk; notes past this are worked out again in each epoch
_WITH_STATES = 1.75  # times as much, so that a trial of the attention has room for encoder states too
POPULATION_NOTES = 10_000  # the most that a finished model scores, for its statistics of prevalence


class Example(NamedTuple):
    record: Record
    features: NoteFeatures


class Examples(Dataset):
    """A dataset of cleaned records, and `collate` for it. It keeps each note's matches, and its encoder states too if
    the encoder is frozen.

    If the model learned its counts from these records, give what `teach_notes` returned: each note is then read as if
    its patient had never been seen.
    """

    def __init__(
        self, model: ICDModel, processor: ICDProcessor, records: Sequence[Record], taught: Taught | None = None
    ) -> None:
        self.model = model
        self.processor = processor
        self.records = records
        self.taught = taught
        self.same_patient = {row: rows for rows in patient_groups(records) for row in rows} if taught else {}
        self.kept: dict[int, NoteFeatures] = {}
        self.kept_states: dict[int, NoteStates] = {}
        self.kept_bytes = 0
        self.notice_encoder()

    def notice_encoder(self) -> None:
        """Call this when the encoder has been frozen or thawed, or put to use or left out."""
        self.encoder_is_frozen = not any(weight.requires_grad for weight in self.model.encoder.parameters())
        self.kept_bytes -= sum(states.nbytes for states, _ in self.kept_states.values())
        self.kept_states.clear()

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, row: int) -> Example:
        features = self.kept.get(row)
        if features is None:
            features = self._features(row)
            if self.kept_bytes < KEPT_BYTES:
                self.kept[row] = features
                self.kept_bytes += features.nbytes
        if not self.encoder_is_frozen:
            return Example(self.records[row], features)
        states = self.kept_states.get(row)
        if states is None:
            states = self._states(self.records[row].text)
            if self.kept_bytes < _WITH_STATES * KEPT_BYTES:
                self.kept_states[row] = states
                self.kept_bytes += states.states.nbytes
        return Example(self.records[row], replace(features, states=states))

    def read_ahead(self, rows: Sequence[int]) -> None:
        """Work out now as many of these notes as can be kept, with a progress bar."""
        for row in tqdm(rows, "Reading notes", unit="note", disable=None):
            if self.kept_bytes < KEPT_BYTES:
                self[row]

    def collate(self, examples: Sequence[Example]) -> dict[str, Any]:
        records = [example.record for example in examples]
        inputs = {**label_tensors(records, self.model), "note_features": [example.features for example in examples]}
        inputs.update(encounter_inputs(records, self.model))
        if not self.encoder_is_frozen:
            inputs.update(self.processor(text=[record.text for record in records]))
        return inputs

    def _features(self, row: int) -> NoteFeatures:
        record = self.records[row]
        if self.taught is None:
            features = self.model.link(record.text)
        else:
            features = self._link_with_patient_left_out(row, self.taught)
        mark_evidence(features, record, self.model)
        return features

    def _link_with_patient_left_out(self, row: int, taught: Taught) -> NoteFeatures:
        patient_rows = self.same_patient[row]
        patient_records = [self.records[other] for other in patient_rows]
        codes = [code for record in patient_records for code in record.codes]
        mains = [record.main_code for record in patient_records]
        features = NoteFeatures(
            own_codes=np.array(columns_of(codes, self.model), dtype=np.int64),
            own_mains=np.array(columns_of(mains, self.model), dtype=np.int64),
            ngram_scores=taught.ngram_scores.get(row),
        )
        is_fitted_without = bool(taught.ngram_scores) and row not in taught.ngram_scores
        if is_fitted_without and self.model.ngrams is not None:
            features.ngram_scores = self.model.ngrams(self.records[row].text)
        lexical = self.model.lexical
        if lexical is not None:
            with lexical.statistics.without([taught.tallies[other] for other in patient_rows]) as statistics:
                features.candidates = lexical.link(self.records[row].text, self.model.catalog, statistics)
        return features

    @torch.no_grad()
    def _states(self, text: str) -> NoteStates:
        inputs = self.processor(text=text)
        self.model.encoder.eval()
        states, lengths = self.model.encode(inputs["input_ids"], inputs["attention_mask"])[0]
        return NoteStates(states.cpu(), lengths)


def records_of(examples: Examples | Subset) -> Sequence[Record]:
    if isinstance(examples, Examples):
        return examples.records
    assert isinstance(examples.dataset, Examples)
    return [examples.dataset.records[row] for row in examples.indices]


def at_most(notes: int, dataset: Examples | Subset) -> Subset:
    """They are taken from all over it, since an archive is often sorted by date or by ward."""
    examples, rows = (
        (dataset.dataset, dataset.indices) if isinstance(dataset, Subset) else (dataset, range(len(dataset)))
    )
    return Subset(examples, rows[:: math.ceil(len(rows) / notes)])
