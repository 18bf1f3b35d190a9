"""ChunkedMSAMForICD: Gomes's chunk-based multi-synonym attention, with the lexical branch beside it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import PreTrainedModel

from .configuration import ChunkedMSAMConfig
from .encoding import NoteStates
from .heads import CodeSide, LinearHead, MatcherHead, MultiSynonymHead
from .lexical import Candidates, hold_down, span_loss
from .modeling_base import ICDModel, Prepared, Reading
from .tables import Tables

_PROPOSALS = 96  # trained codes that the attention adds to the lexical shortlist


def _cross_entropy(logits: Tensor, labels: Tensor, weight: Tensor | None = None) -> Tensor:
    return binary_cross_entropy_with_logits(logits.float(), labels, weight, reduction="sum")


class ChunkedMSAMForICD(ICDModel):
    """Make a new one with `modeling_icd.building.new_model`, and load a saved one with `AutoModel.from_pretrained`."""

    config_class = ChunkedMSAMConfig

    def __init__(self, config: ChunkedMSAMConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        # The codes of the training notes: their columns, their numbers of notes and their frozen synonym embeddings.
        self.trained = Tables(config.table_shapes, columns=torch.int64, counts=torch.int32, synonyms=torch.float32)
        hidden = config.encoder_config.hidden_size
        self.head: LinearHead | MultiSynonymHead | None = None
        if config.head == "linear":
            self.head = LinearHead(hidden, config.num_labels)
        elif config.head != "none":
            self.head = MatcherHead(hidden) if config.head == "matcher" else MultiSynonymHead(hidden)
        self.post_init()

    def _trained_side(self, head: MultiSynonymHead) -> CodeSide:
        """The code-side projections, computed once for as long as the weights stay as they are."""
        if torch.is_grad_enabled():
            return head.code_side(self.trained["synonyms"])
        state = [(weight.data_ptr(), weight._version) for weight in head.parameters()]
        cache: dict[str, Any] = self.trained.derived("side", dict)
        if cache.get("state") != state:
            cache.update(state=state, side=head.code_side(self.trained["synonyms"]))
        return cache["side"]

    def _counts(self, prepared: Prepared) -> Tensor:
        counts = self.trained["counts"].float()
        if prepared.own_codes is None:
            return counts
        own = torch.searchsorted(self.trained["columns"], torch.from_numpy(prepared.own_codes).to(counts.device))
        return counts - own.bincount(minlength=len(counts))

    def read(self, note: NoteStates, prepared: Prepared, labels: Tensor | None) -> Reading:
        if prepared.candidates is not None:
            return self._read_shortlist(note, prepared.candidates, prepared, labels)
        assert self.head is not None
        columns, attended, weight = self.trained["columns"], None, None
        if isinstance(self.head, LinearHead):
            logits = self.head(note)
        else:
            logits = self.head(note, attended := self._trained_side(self.head))
        if isinstance(self.head, MatcherHead):
            counts = self._counts(prepared)
            # A code of this patient alone is always right here, and would teach that rare codes are likely.
            logits, weight = self.head.logits(logits, counts), (counts > 0).float()
        reading = Reading(note, None, columns, logits, attention_logits=logits, attended=attended)
        if labels is not None:
            reading.loss = _cross_entropy(logits, labels[columns], weight)
        return reading

    def _read_shortlist(
        self, note: NoteStates, found: Candidates, prepared: Prepared, labels: Tensor | None
    ) -> Reading:
        """Shortlist, then attend: the matched codes, and the trained codes that look likeliest at a glance."""
        assert self.lexical is not None
        head, trained, all_counts = self.head, self.trained["columns"], self._counts(prepared)
        columns = torch.from_numpy(found.codes).to(trained.device)
        if isinstance(head, MatcherHead) and len(trained):
            open_codes = ((all_counts > 0) & ~torch.isin(trained, columns)).nonzero()[:, 0]
            with torch.no_grad():
                glance = head.glance(note, self._trained_side(head), all_counts)[open_codes]
            columns = torch.cat([columns, trained[open_codes[glance.topk(min(_PROPOSALS, len(glance))).indices]]])
        if not len(columns):
            return Reading(note, found, columns, all_counts.new_zeros(0))
        slots = torch.searchsorted(trained, columns)
        counts = torch.cat([all_counts, all_counts.new_zeros(1)])[slots] * torch.isin(columns, trained)
        cosines, attention_logits, attended = torch.full_like(counts, 0.5), torch.zeros_like(counts), None
        if isinstance(head, MatcherHead):
            # A trained code has its chosen synonyms. Any other has the term that matched it, made from word vectors.
            synonyms = counts.new_zeros(len(columns), self.config.num_synonyms, note.states.shape[1])
            synonyms[: len(found.codes)] = self.lexical.term_vectors(found).to(synonyms)[:, None]
            synonyms[counts > 0] = self.trained["synonyms"][slots[counts > 0]].to(synonyms)
            cosines = head(note, attended := head.code_side(synonyms)).float()
            attention_logits = head.logits(cosines, counts)
        scores = self.lexical(found, columns.cpu().numpy(), counts, cosines, attention_logits)
        reading = Reading(note, found, columns, scores.logits, scores.evidence, attention_logits, attended)
        weight = torch.ones_like(counts)
        if self.config.asserted_only:
            denied = torch.from_numpy(np.pad(found.denied, (0, len(columns) - len(found.codes)))).to(counts.device)
            reading.logits, weight = hold_down(scores.logits, denied), (~denied).float()
        if labels is not None:
            truth, matched = labels[columns], slice(len(found.codes))
            reading.loss = _cross_entropy(scores.logits, truth, weight)
            if self.training:  # each part must also do well alone
                reading.loss += 0.5 * _cross_entropy(scores.unopposed[matched], truth[matched], weight[matched])
                reading.loss += span_loss(found, scores.evidence, prepared.good_spans)
                if head is not None:
                    reading.loss += 0.3 * _cross_entropy(attention_logits, truth, weight)
        return reading

    def token_shares(self, reading: Reading, positions: Tensor) -> Tensor | None:
        if isinstance(self.head, MultiSynonymHead):
            return self.head.token_shares(reading.note, reading.attended.select(positions))
        return None if self.head is None else self.head.token_shares(reading.note, positions)
