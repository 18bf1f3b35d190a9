"""What every architecture has: an encoder, a catalog, the lexical branch, and one way from notes to logits."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel
from transformers.utils import ModelOutput

from .catalog import Catalog
from .configuration import ICDConfig
from .encoding import NoteStates, encode_notes
from .errors import InputError
from .language import Language
from .lexical import Candidates, LexicalBranch
from .processing import texts_of
from .tables import Tables, pack, unpack

UNSCORED = -30.0  # the logit of a code that was not shortlisted, and of every code for an empty note


@dataclass
class Prepared:
    """What is known of a note before the heads read it. Training works it out once; the model adds missing states."""

    states: NoteStates | None = None  # from a frozen encoder
    candidates: Candidates | None = None  # found with the note's patient left out of the memory
    own_codes: np.ndarray | None = None  # the columns of that patient's codes, once for each note that has them
    good_spans: np.ndarray | None = None  # for each match, whether a coder marked those words for that code


@dataclass
class Reading:
    """One note, scored."""

    note: NoteStates
    candidates: Candidates | None
    columns: Tensor  # the codes that were scored
    logits: Tensor
    evidence: Tensor | None = None  # for each lexical match
    attention_logits: Tensor | None = None  # for each of `columns`
    attended: Any = None  # what the head needs to look at `columns` again
    loss: Tensor | float = field(default=0.0)


@dataclass
class ICDOutput(ModelOutput):
    """`logits.sigmoid()` are the probabilities, (notes, codes), and the columns follow `config.id2label`."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    readings: list[Reading] | None = None


class ICDModel(PreTrainedModel):
    config_class: type[ICDConfig] = ICDConfig
    base_model_prefix = "icd"
    accepts_loss_kwargs = False
    supports_gradient_checkpointing = True
    _supports_sdpa = True
    _keep_in_fp32_modules_strict: ClassVar = ["head", "scorer", "synonyms"]

    def __init__(self, config: ICDConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(config.encoder_config) if encoder is None else encoder
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None  # it would get no gradient, which stops training on several processes
        self.vocabulary = Tables(config.table_shapes, catalog=torch.uint8, language=torch.uint8)
        self.lexical = LexicalBranch(config.table_shapes) if config.lexical else None

    @classmethod
    def _can_set_attn_implementation(cls) -> bool:
        return True

    def _check_and_adjust_attn_implementation(self, attn_implementation: str | None, *args: Any, **kwargs: Any) -> Any:
        return attn_implementation  # only the encoder has such attention, and it checks for itself

    def _init_weights(self, module: nn.Module) -> None:
        if start := getattr(module, "start", None):
            start()

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Self | tuple[Self, dict[str, Any]]:
        """As in transformers, but weights that are missing are an error: random ones would give wrong codes."""
        wanted = kwargs.pop("output_loading_info", False)
        model, report = super().from_pretrained(*args, output_loading_info=True, **kwargs)
        if lost := sorted(report["missing_keys"]) + sorted(key[0] for key in report["mismatched_keys"]):
            raise InputError(f"the checkpoint lacks {len(lost)} of its tensors, such as {lost[0]}; copy it again")
        if model.config.num_labels != len(model.catalog):
            raise InputError("the checkpoint's config and weights list different codes; copy it again")
        return (model, report) if wanted else model

    @property
    def catalog(self) -> Catalog:
        """The codes that the model can suggest, in the order of its logits."""
        return self.vocabulary.derived("catalog", lambda: Catalog.from_dict(unpack(self.vocabulary["catalog"])))

    @property
    def language(self) -> Language:
        return self.vocabulary.derived("language", lambda: Language(unpack(self.vocabulary["language"])))

    def set_catalog(self, catalog: Catalog, language: Language) -> None:
        self.vocabulary.store(catalog=pack(catalog.to_dict()), language=pack(language.settings))
        self.config.id2label = dict(enumerate(catalog.labels))
        self.config.label2id = {label: column for column, label in self.config.id2label.items()}

    def read(self, note: NoteStates, prepared: Prepared, labels: Tensor | None) -> Reading:
        """Score a note that has at least one token."""
        raise NotImplementedError

    def token_shares(self, reading: Reading, positions: Tensor) -> Tensor | None:
        """(tokens, codes): where the head looked, for these positions in `reading.columns`."""
        raise NotImplementedError

    def _prepare(
        self, input_ids: Tensor | None, mask: Tensor | None, characters: Tensor | None, known: list[Prepared] | None
    ) -> list[Prepared]:
        if input_ids is None or input_ids.ndim != 3 or mask is None or characters is None:
            raise InputError("these inputs are not from the checkpoint's processor; load it with AutoProcessor")
        _, chunks, width = input_ids.shape
        if width > self.config.chunk_size or (chunks > 1 and width < self.config.chunk_size):
            raise InputError(f"the model reads chunks of {self.config.chunk_size} tokens; use its own processor")
        if known is None:
            known = [Prepared(None, self.lexical.find(text) if self.lexical else None) for text in texts_of(characters)]
        notes = encode_notes(self.encoder, input_ids, mask)
        return [replace(before, states=note) for before, note in zip(known, notes, strict=True)]

    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        offsets: Tensor | None = None,
        characters: Tensor | None = None,
        labels: Tensor | None = None,
        prepared: list[Prepared] | None = None,
        output_readings: bool = False,
    ) -> ICDOutput:
        """Takes what `ICDProcessor` gives. `labels` is (notes, codes), 1 for an assigned code. The loss is the binary
        cross-entropy, summed over codes and averaged over notes."""
        if prepared is None or any(known.states is None for known in prepared):
            prepared = self._prepare(input_ids, attention_mask, characters, prepared)
        logits = torch.full((len(prepared), self.config.num_labels), UNSCORED, device=self.device)
        readings = []
        for row, known in enumerate(prepared):
            assert known.states is not None
            note = NoteStates(known.states.states.to(logits), known.states.lengths)
            if not note.lengths:
                readings.append(Reading(note, None, logits.new_zeros(0).long(), logits.new_zeros(0)))
                continue
            readings.append(self.read(note, known, None if labels is None else labels[row].to(logits)))
            logits[row, readings[-1].columns] = readings[-1].logits.float()
        loss = None
        if labels is not None:
            # Every weight takes part, so that a batch of empty notes, or with no marked span, is like any other.
            idle = sum(weight.flatten()[0] * 0 for weight in self.parameters() if weight.requires_grad)
            loss = logits.new_zeros(()) + sum(reading.loss for reading in readings) / len(prepared) + idle
        return ICDOutput(loss=loss, logits=logits, readings=readings if output_readings else None)
