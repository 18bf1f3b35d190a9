"""An untrained model around a pretrained encoder."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from tqdm.auto import tqdm
from transformers import AutoModel, AutoTokenizer

from ..catalog import Catalog
from ..codes import Code
from ..configuration import ChunkedMSAMConfig, ICDConfig
from ..encoding import embed_texts
from ..errors import InputError
from ..language import Language
from ..memory import Memory
from ..modeling_msam import ChunkedMSAMForICD
from ..processing import ICDProcessor
from ..terminology.diversity import most_diverse
from ..terminology.lexicon_builder import build_lexicon
from ..terminology.synonyms import as_notes_say, common_names, names_by_code, spelling_variants

SCORER_WEIGHTS = Path(__file__).with_name("scorer.safetensors")
_CODES_AT_ONCE = 256


def default_encoder(language: str) -> str:
    name = "all-MiniLM-L6-v2" if language == "en" else "paraphrase-multilingual-MiniLM-L12-v2"
    return f"sentence-transformers/{name}"


@dataclass
class Backbone:
    encoder: Any
    tokenizer: Any
    name: str | None = None  # on the Hub; a local folder's path is never recorded

    @classmethod
    def load(cls, name: str | Path) -> "Backbone":
        try:
            encoder = AutoModel.from_pretrained(name, dtype=torch.float32, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0][:200]
            raise InputError(
                f"{name}: the encoder cannot be loaded; check its name and the network ({cause})"
            ) from error
        if isinstance(encoder.config, ICDConfig):
            encoder = encoder.encoder
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        return cls(encoder.to(device).eval(), tokenizer, None if Path(name).exists() else str(name))

    def embed(self, texts: Sequence[str], mean: bool = True) -> torch.Tensor:
        return embed_texts(self.encoder, self.tokenizer, texts, mean)


def new_model(
    backbone: Backbone,
    catalog: Catalog,
    language: Language,
    counts: Mapping[Code, int] | None = None,
    scorer: Path | None = SCORER_WEIGHTS,
    **settings: Any,
) -> tuple[ChunkedMSAMForICD, ICDProcessor]:
    """`counts` are the training codes, all in the catalog, with their numbers of notes. Without the lexical branch they
    are the model's only codes. `scorer` holds the lexical scorer's first weights, and
    `settings` are those of `ChunkedMSAMConfig`."""
    counts = counts or {}
    trained = sorted(counts)
    attention = backbone.encoder.config._attn_implementation  # a config sets that of its encoder too
    config = ChunkedMSAMConfig(
        encoder_config=backbone.encoder.config, num_labels=len(trained) or 1, attn_implementation=attention, **settings
    )
    processor = ICDProcessor(backbone.tokenizer, config.chunk_size, config.chunk_overlap)
    config.encoder_config._name_or_path = ""
    config.provenance = {"encoder": backbone.name, "edition": catalog.edition, "language": language.name}
    model = ChunkedMSAMForICD(config, backbone.encoder).to(backbone.encoder.device).eval()
    labels = catalog if config.lexical else catalog.only(trained)
    model.set_catalog(labels, language)
    size = config.num_synonyms if config.head in ("matcher", "msam") else 0
    synonyms = torch.zeros(len(trained), size, backbone.encoder.config.hidden_size)
    if synonyms.numel():
        vectors = _synonym_vectors(backbone, catalog, language, trained, matcher=config.head == "matcher")
        synonyms = torch.from_numpy(np.stack(most_diverse(vectors, size)))
    model.trained.store(
        columns=torch.tensor([labels.index[code] for code in trained]),
        counts=torch.tensor([counts[code] for code in trained]),
        synonyms=synonyms,
    )
    if model.lexical is not None:
        lexicon = build_lexicon(catalog, language, backbone.embed)
        model.lexical.store(lexicon, Memory.blank(lexicon))
        if scorer is not None:
            model.lexical.scorer.load_state_dict(safetensors.torch.load_file(scorer), strict=False)
    return model, processor


def _synonym_vectors(
    backbone: Backbone, catalog: Catalog, language: Language, codes: list[Code], matcher: bool
) -> Iterator[np.ndarray]:
    """The matcher compares mean states of names as a note would say them. The thesis takes [CLS] of its variants."""
    names, everyday = dict(names_by_code(catalog)), common_names(catalog, language)

    def synonyms(code: Code) -> list[str]:
        if not matcher:
            return spelling_variants(names[code]) or [code.text]
        said = [as_notes_say(name, language) for name in names[code] + everyday.get(code, [])]
        return list(dict.fromkeys(said)) or [code.text]

    for first in tqdm(range(0, len(codes), _CODES_AT_ONCE), "Choosing synonyms", unit="batch", disable=None):
        texts = [synonyms(code) for code in codes[first : first + _CODES_AT_ONCE]]
        vectors = backbone.embed([text for group in texts for text in group], mean=matcher)
        yield from (part.numpy() for part in vectors.split([len(group) for group in texts]))
