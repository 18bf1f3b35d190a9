"""A model's phrase encoder: the one that ships, that one taught a user's names, or a new one in the user's language."""

import logging
import zlib
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from ..checkpoint.tables import pack, unpack
from ..codes.catalog import INDEX
from ..codes.code import System
from ..linking.composition import Composer
from ..linking.phrase_encoder import NOTHING, PhraseEncoder, PhraseTokens, QuantizedRows, unit
from ..models.base import ICDModel
from ..terminology.phrase_examples import catalog_examples, condition_tokens, name_examples
from ..terminology.phrase_fitting import PhraseRecipe, fit_phrase_encoder
from ..terminology.synonyms import common_names
from .backbone import Backbone

logger = logging.getLogger(__name__)

PHRASE_WEIGHTS = Path(__file__).with_name("phrases.safetensors")
_FEWEST_FOR_SHIPPED = 1000  # codes; a ward's short list does not need 15 MB of weights
_PASSES = 4  # over the names
_FEWEST_STEPS, _MOST_STEPS = 20, 200
_QUANTILE_OF_RARE_WORD = 0.75  # among the lengths of all words' rows
_RATE_TO_GO_ON = 0.003  # low, so that what it knew is kept


def read_phrase_encoder(path: Path = PHRASE_WEIGHTS) -> PhraseEncoder:
    tensors = safetensors.torch.load_file(path)
    table = QuantizedRows(tensors["rows"].numpy(), tensors["scales"].numpy())
    return PhraseEncoder(unpack(tensors["tokens"]), table, frozenset(unpack(tensors["ordinary"])))


def write_phrase_encoder(encoder: PhraseEncoder, path: Path, credit: str) -> None:
    rows, scales = map(torch.from_numpy, encoder.table)
    words = {"tokens": pack(encoder.tokens), "ordinary": pack(sorted(encoder.ordinary))}
    safetensors.torch.save_file({**words, "rows": rows, "scales": scales}, path, {"credit": credit})


def add_phrases(model: ICDModel, backbone: Backbone, before: ICDModel | None = None) -> None:
    """Encode the model's conditions. `before` is the model that it was made from, whose encoder it keeps."""
    assert model.lexical is not None and model.lexical.phrases is not None
    catalog = model.catalog
    composer = Composer(catalog, model.language, model.lexical.lexicon.title_lines)
    has_terms = model.lexical.lexicon.first_term >= 0
    keys = {code: tokens for code, tokens in condition_tokens(composer).items() if has_terms[catalog.index[code]]}
    if not keys:
        return
    encoder = _encoder_for(composer, keys, backbone, before)
    row_of = {code: row for row, code in enumerate(keys)}
    condition_of = np.array([row_of.get(composer.condition(code), len(keys)) for code in catalog])
    vectors = np.stack([encoder.encode(tokens) for tokens in (*keys.values(), PhraseTokens((), (NOTHING,)))])
    model.lexical.phrases.set(encoder, np.array([catalog.index[code] for code in keys]), condition_of, vectors)


def _with_words(encoder: PhraseEncoder, words: set[str]) -> PhraseEncoder:
    """Each word that it lacks gets a random row as long as a rare word's. That needs no fitting, and a new edition's
    title then still points the same way as a note that has its words."""
    new = sorted(words - encoder.row_of.keys())
    if not new:
        return encoder
    known = encoder.rows([token for token in encoder.tokens if token.isalpha()])
    length = np.quantile(np.linalg.norm(known[:, :-1], axis=1), _QUANTILE_OF_RARE_WORD)
    drawn = np.stack([np.random.default_rng(zlib.crc32(word.encode())).normal(size=known.shape[1]) for word in new])
    rows = QuantizedRows.of(np.pad(length * unit(drawn), ((0, 0), (0, 1))))  # they add nothing to a prior
    table = QuantizedRows(*(np.concatenate(parts) for parts in zip(encoder.table, rows, strict=True)))
    return PhraseEncoder([*encoder.tokens, *new], table, encoder.ordinary)


def _encoder_for(composer: Composer, keys: dict, backbone: Backbone, before: ICDModel | None) -> PhraseEncoder:
    catalog, known_names = composer.catalog, set()
    start = None
    if before and before.lexical and before.lexical.phrases and before.lexical.phrases.index:
        start = before.lexical.phrases.index.encoder
        known_names = {row for rows in before.catalog.added.values() for row in rows}
        is_fitted = set(catalog.systems) <= set(before.catalog.systems)
    elif composer.language.name == "en" and len(catalog) >= _FEWEST_FOR_SHIPPED:
        start, is_fitted = read_phrase_encoder(), catalog.systems == [System.ICD10CM]
    # The shipped encoder has learned the Index already.
    added = [row for source, rows in catalog.added.items() if source != INDEX for row in rows if row not in known_names]
    if start and is_fitted and not added:
        return _with_words(start, {word for tokens in keys.values() for word in tokens.words})

    everyday = ((code, name) for code, names in common_names(catalog, composer.language).items() for name in names)
    examples = [*catalog_examples(composer), *name_examples(everyday, composer, weight=4.0)]
    examples = [example for example in examples if example.condition in keys]
    batch_size = min(PhraseRecipe.batch_size, max(len(examples), 64))
    steps = min(max(_PASSES * len(examples) // batch_size, _FEWEST_STEPS), _MOST_STEPS)
    recipe = PhraseRecipe(steps, batch_size, rate=_RATE_TO_GO_ON if start else PhraseRecipe.rate)
    logger.info("Fitting the phrase encoder to %s names", f"{len(examples):,}")
    return fit_phrase_encoder(examples, keys, recipe, lambda words: backbone.embed(words).numpy(), start)
