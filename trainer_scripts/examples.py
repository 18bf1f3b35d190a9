"""Records as the trainer reads them. What does not change between epochs is worked out once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm.auto import tqdm

from datasets_scripts.records import Record
from datasets_scripts.splits import patient_groups
from modeling_icd.encoding import NoteStates, encode_notes
from modeling_icd.lexical import Candidates
from modeling_icd.memory import Tally
from modeling_icd.modeling_base import ICDModel, Prepared
from modeling_icd.processing import ICDProcessor

_KEPT_BYTES = 4 * 2**30  # in memory, never on disk; notes past this are worked out again in each epoch
_SLACK = 10  # characters by which a match may overhang a coder's span


class Example(NamedTuple):
    record: Record
    prepared: Prepared


class Examples(torch.utils.data.Dataset):
    """A dataset of records, and `collate` for it.

    If the model's counts come from these records, give `counted`, and the `tallies` of `teach_notes` where it has a
    lexical branch: each note is then read as if its patient had never been seen.
    """

    def __init__(
        self,
        model: ICDModel,
        processor: ICDProcessor,
        records: Sequence[Record],
        counted: bool = False,
        tallies: Sequence[Tally] = (),
    ) -> None:
        self.model, self.processor, self.records, self.tallies = model, processor, records, tallies
        self.patients = {row: group for group in patient_groups(records) for row in group} if counted else {}
        self.frozen = not any(weight.requires_grad for weight in model.encoder.parameters())
        self.kept: dict[int, Prepared] = {}
        self.kept_bytes = 0

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, row: int) -> Example:
        if (prepared := self.kept.get(row)) is None:
            prepared = self._prepare(row)
            if self.kept_bytes < _KEPT_BYTES:
                self.kept[row] = prepared
                self.kept_bytes += (
                    sum(array.nbytes for array in prepared.candidates.matches) if prepared.candidates else 0
                )
                self.kept_bytes += prepared.states.states.nbytes if prepared.states else 0
        return Example(self.records[row], prepared)

    def read_ahead(self) -> None:
        for row in tqdm(range(len(self)), "Reading notes", unit="note", disable=None):
            if self.kept_bytes < _KEPT_BYTES:
                self[row]

    def collate(self, examples: Sequence[Example]) -> dict[str, Any]:
        labels = torch.zeros(len(examples), self.model.config.num_labels, dtype=torch.bool)
        for row, example in enumerate(examples):
            labels[row, self._columns(example.record)] = True
        inputs = {} if self.frozen else self.processor(text=[example.record.text for example in examples])
        return {"labels": labels, "prepared": [example.prepared for example in examples], **inputs}

    def _columns(self, record: Record) -> list[int]:
        index = self.model.catalog.index
        return [index[code] for code in record.codes if code in index]

    def _prepare(self, row: int) -> Prepared:
        record, patient, lexical = self.records[row], self.patients.get(row, []), self.model.lexical
        prepared = Prepared(self._states(record.text) if self.frozen else None)
        if patient:
            own = [column for other in patient for column in self._columns(self.records[other])]
            prepared.own_codes = np.array(own, dtype=np.int64)
        if lexical is not None:
            with lexical.memory.without([self.tallies[other] for other in patient]) as memory:
                prepared.candidates = lexical.find(record.text, memory if patient else None)
            prepared.good_spans = self._good_spans(record, prepared.candidates) if record.evidence else None
        return prepared

    @torch.no_grad()
    def _states(self, text: str) -> NoteStates:
        inputs = self.processor(text=text).to(self.model.device)
        states, lengths = encode_notes(self.model.encoder.eval(), inputs["input_ids"], inputs["attention_mask"])[0]
        return NoteStates(states.cpu(), lengths)

    def _good_spans(self, record: Record, found: Candidates) -> np.ndarray:
        good = np.zeros(len(found.matches.codes), dtype=bool)
        for span in record.evidence:
            overhang = (found.matches.spans - np.array(span.extent)) * [-1, 1]
            holds = ((overhang >= 0) & (overhang <= _SLACK)).all(axis=1)
            good |= holds & (found.matches.codes == self.model.catalog.index.get(span.code))
        return good
