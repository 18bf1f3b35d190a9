"""What a checkpoint's config.json holds."""

import inspect
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from .errors import InputError

FORMAT_VERSION = 1
HEADS = ("matcher", "msam", "linear", "none")


class ICDConfig(PreTrainedConfig):
    """Settings that every architecture has.

    Args:
        encoder_config: The config of any BERT-like encoder.
        chunk_size: Tokens in a chunk, its special tokens included.
        chunk_overlap: Tokens that a chunk shares with the one before.
        threshold: The probability from which a code is suggested.
        lexical: Whether the model has the lexical branch, and so can suggest any code of its catalog.
        asserted_only: Whether a code with only denied, doubted or family mentions is always held below 0.12.
        table_shapes: The sizes of the model's tables, which it keeps up to date itself.
        provenance: The encoder, data statistics and validation figures, for the model card.
    """

    sub_configs: ClassVar = {"encoder_config": AutoConfig}
    has_no_defaults_at_init = True
    keys_to_ignore_at_inference: ClassVar = ["readings"]

    @classmethod
    def settings(cls) -> list[str]:
        """What a recipe may set. A config takes any other keyword too, so a misspelled one would pass unseen."""
        names = [name for each in (cls, ICDConfig) for name in inspect.signature(each.__init__).parameters]
        own = ("self", "kwargs", "encoder_config", "threshold", "table_shapes", "provenance", "format_version")
        return [name for name in dict.fromkeys(names) if name not in own]

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any],
        chunk_size: int = 18,
        chunk_overlap: int = 0,
        threshold: float = 0.5,
        lexical: bool = True,
        asserted_only: bool = False,
        table_shapes: dict[str, list[int]] | None = None,
        provenance: dict[str, Any] | None = None,
        format_version: int = FORMAT_VERSION,
        **kwargs: Any,
    ) -> None:
        if format_version > FORMAT_VERSION:
            raise InputError(
                f"the checkpoint has format version {format_version}, and this modeling-icd reads up to "
                f"{FORMAT_VERSION}; upgrade the package"
            )
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        positions = getattr(encoder_config, "max_position_embeddings", chunk_size)
        if chunk_size > positions:
            raise InputError(f"chunk_size is {chunk_size}, but the encoder reads at most {positions} tokens")
        self.encoder_config = encoder_config
        self.chunk_size = chunk_size
        self.chunk_overlap = chunk_overlap
        self.threshold = threshold
        self.lexical = lexical
        self.asserted_only = asserted_only
        self.table_shapes = dict(table_shapes or {})
        self.provenance = dict(provenance or {})
        self.format_version = format_version
        super().__init__(**kwargs)


class ChunkedMSAMConfig(ICDConfig):
    """
    Args:
        head: `matcher` is the multi-synonym attention started as a synonym matcher, `msam` the same from a random
            start as in the thesis, `linear` the thesis's base model, and `none` leaves the lexical branch alone.
        num_synonyms: M, the synonyms of each code, and so the number of attention heads.
    """

    model_type = "chunked-msam-icd"

    def __init__(self, head: str = "matcher", num_synonyms: int = 4, **kwargs: Any) -> None:
        self.head = head
        self.num_synonyms = num_synonyms
        super().__init__(**kwargs)
        if head not in HEADS:
            raise InputError(f"head is {head!r}; choose one of {', '.join(HEADS)}")
        if head in (("msam", "linear") if self.lexical else ("none",)):
            raise InputError(f"head={head!r} does not go with lexical={self.lexical}; change one of them")
        if num_synonyms < 1 or self.encoder_config.hidden_size % num_synonyms:
            size = self.encoder_config.hidden_size
            raise InputError(f"num_synonyms is {num_synonyms}, but must divide the encoder's hidden size of {size}")
