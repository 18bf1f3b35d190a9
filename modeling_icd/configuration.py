"""What a checkpoint's config.json holds."""

import inspect
from collections.abc import Sequence
from typing import Any, ClassVar

from transformers import AutoConfig, PreTrainedConfig

from .errors import InputError
from .pooling_heads import POOLINGS
from .remote_code import IS_REMOTE
from .tasks import Task

FORMAT_VERSION = 1
TASK = "icd-coding"
UNCALIBRATED = {"scale": 1.0, "shift": 0.0, "temperature": 1.0}
HEADS = ("matcher", "msam", "linear", "none")


class ICDConfig(PreTrainedConfig):
    """Settings that every architecture has.

    Args:
        encoder_config: The config of any BERT-like encoder.
        chunk_size: Tokens in a chunk, its special tokens included.
        chunk_overlap: Tokens that a chunk shares with the one before.
        threshold: The probability from which a code is suggested.
        thresholds: By label, for the codes that have their own.
        calibration: The `scale` and `shift` of the logits, and the main diagnosis's `temperature`.
        precision_curve: Rows of threshold, precision and recall on validation, the threshold rising.
        quantifier_hidden: The width of the thesis's MLP for prevalence, or 0 for none.
        lexical: Whether the model has the lexical branch, and so can suggest any code of its catalog.
        asserted_only: Whether a code with only denied, doubted or family mentions is always held below 0.12.
        general_too: Whether an "unspecified" code may stand beside a sibling that says more of the same words. Training
            sets this where the labels do so.
        int8: Whether the encoder is the one that `icd optimize` made.
        table_shapes: The sizes of the model's tables, which it keeps up to date itself.
        adapter: In an adapter's folder, what its base is and where.
        provenance: The encoder, data statistics and validation figures, for the model card.
    """

    sub_configs: ClassVar = {"encoder_config": AutoConfig}
    has_no_defaults_at_init = True
    keys_to_ignore_at_inference: ClassVar = ["readings"]

    @classmethod
    def settings(cls) -> list[str]:
        """What a recipe may set. A config takes any other keyword too, so a misspelled one would pass unseen."""
        names = [name for each in (cls, ICDConfig) for name in inspect.signature(each.__init__).parameters]
        fitted = ("threshold", "thresholds", "calibration", "precision_curve", "quantifier_hidden", "general_too")
        own = ("self", "kwargs", "encoder_config", "table_shapes", "provenance", "adapter", "format_version", "int8")
        return [name for name in dict.fromkeys(names) if name not in own + fitted]

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any],
        chunk_size: int = 18,
        chunk_overlap: int = 0,
        threshold: float = 0.5,
        thresholds: dict[str, float] | None = None,
        calibration: dict[str, float] | None = None,
        precision_curve: list[list[float]] | None = None,
        quantifier_hidden: int = 0,
        lexical: bool = True,
        asserted_only: bool = False,
        general_too: bool = False,
        int8: bool = False,
        table_shapes: dict[str, list[int]] | None = None,
        provenance: dict[str, Any] | None = None,
        adapter: dict[str, Any] | None = None,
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
        self.thresholds = dict(thresholds or {})
        self.calibration = UNCALIBRATED | (calibration or {})
        self.precision_curve = precision_curve or []
        self.quantifier_hidden = quantifier_hidden
        self.lexical = lexical
        self.asserted_only = asserted_only
        self.general_too = general_too
        self.int8 = int8
        self.table_shapes = dict(table_shapes or {})
        self.provenance = dict(provenance or {})
        self.adapter = adapter
        self.format_version = format_version
        super().__init__(**kwargs)

    def __repr__(self) -> str:
        """Without the labels, which take seconds to print, and which transformers prints for its log at each load."""
        shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in (*self.settings(), "threshold", "int8"))
        return f"{type(self).__name__}({self.num_labels:,} codes, {self.encoder_config.model_type} encoder, {shown})"

    @property
    def custom_pipelines(self) -> dict[str, Any]:
        """Only the checkpoint's own copy of this class names one. Were it in config.json, `pipeline` would demand
        `trust_remote_code` even of those who have the package."""
        return {TASK: {"impl": "pipeline.ICDCodingPipeline", "pt": ["AutoModel"], "type": "text"}} if IS_REMOTE else {}

    def at_precision(self, precision: float) -> tuple[float, float]:
        """The lowest threshold at which this share of the suggestions was right on validation, and the recall there."""
        if not isinstance(precision, int | float) or not 0 < precision < 1:
            raise InputError(f"precision must lie between 0 and 1, such as 0.95, and cannot be {precision!r}")
        if not self.precision_curve:
            raise InputError(
                "this model has not been validated on coded notes, so it can promise no precision; train one"
            )
        for threshold, reached, recall in self.precision_curve:
            if reached >= precision:
                return threshold, recall
        most = max(reached for _, reached, _ in self.precision_curve)
        raise InputError(
            f"validation supports a precision of at most {most:.2f}; ask for less, or validate on more notes"
        )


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


class FourHeadedConfig(ICDConfig):
    """
    Args:
        heads: Any of `main`, `all`, `diagnoses` and `procedures`, each with 3 or 4 after it, or nothing for whole
            codes. With one head, this is one of the paper's single-task models.
        main_pooling, pooling: How the heads for the main diagnosis, and the others, read the note: `laat`, `cls`,
            `cls+sep` or `cls+mean`.
        cornet: The width of the CorNet over all logits, or 0 for none.
    """

    model_type = "four-headed-icd"

    def __init__(
        self,
        heads: Sequence[str] = ("main3", "main4", "all3", "all4"),
        main_pooling: str = "cls+mean",
        pooling: str = "laat",
        cornet: int = 0,
        chunk_size: int = 256,
        **kwargs: Any,
    ) -> None:
        self.heads = list(heads)
        self.main_pooling = main_pooling
        self.pooling = pooling
        self.cornet = cornet
        super().__init__(chunk_size=chunk_size, **kwargs)
        levels = [Task.named(name).level for name in self.heads]
        if not levels or len(set(self.heads)) < len(levels) or {4, None} <= set(levels):
            raise InputError("heads must name each head once, and not mix 4 characters with whole codes")
        if not {main_pooling, pooling} <= set(POOLINGS):
            raise InputError(f"main_pooling and pooling must be among {', '.join(POOLINGS)}")
