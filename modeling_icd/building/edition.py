"""Moving a model to another catalog without training: new codes come from their text, the rest keep what they had."""

import copy
import logging

import numpy as np
import torch

from ..catalog import Catalog
from ..errors import InputError
from ..lexicon import Lexicon, Source
from ..memory import Memory
from ..modeling_base import ICDModel
from ..processing import ICDProcessor
from ..terminology.lexicon_builder import WordVectors, build_lexicon, with_terms
from ..terminology.terms import Term
from .new import Backbone

logger = logging.getLogger(__name__)


def move_to_catalog(model: ICDModel, processor: ICDProcessor, catalog: Catalog) -> ICDModel:
    """A copy of the model whose codes are those of `catalog`. Codes are matched by what they are, not by position.

    A code that the new edition divides is no longer valid as it stands, so it forgets its training too.
    """
    old = model.catalog
    if model.lexical is None:
        raise InputError("only a model with the lexical branch can take codes from their text; train this one again")
    if not old.names.keys() & catalog.names.keys():
        ours, theirs = (" and ".join(each.systems) for each in (old, catalog))
        raise InputError(
            f"the model's codes ({ours}) and the catalog's ({theirs}) have none in common; see --code-system"
        )
    for source, rows in old.added.items():
        catalog = catalog.with_synonyms(source, rows)
    valid = [code in catalog and (catalog.is_complete(code) or not old.is_complete(code)) for code in old]
    columns = np.array([catalog.index[code] if kept else -1 for code, kept in zip(old, valid, strict=True)])

    before, embed = model.lexical.lexicon, Backbone(model.encoder, processor.tokenizer).embed
    known = dict(zip(before.vocabulary, before.vectors, strict=True))
    phrases = [
        (int(column), Term.learned(before.term_words(term), Source(before.source[term])))
        for term in before.learned
        if (column := columns[before.code[term]]) >= 0
    ]
    lexicon = with_terms(build_lexicon(catalog, model.language, embed, known), phrases, WordVectors(embed, (), known))
    moved = copy.deepcopy(model)
    assert moved.lexical is not None
    moved.set_catalog(catalog, model.language)
    moved.lexical.store(lexicon, _carried(model.lexical.memory, before, lexicon, columns))
    trained = torch.from_numpy(columns)[model.trained["columns"].cpu()]
    kept = trained >= 0
    moved.trained.store(
        **{name: table[kept] for name, table in model.trained.named_buffers()} | {"columns": trained[kept]}
    )
    moved.config.provenance["edition"] = catalog.edition
    retired = [str(old.codes[column]) for column in model.trained["columns"][~kept].tolist()]
    logger.info(
        "%d codes are new, and %d are gone or divided", len(catalog.index.keys() - old.index.keys()), valid.count(False)
    )
    if retired:
        logger.warning("%d of those were in the training notes: %s", len(retired), ", ".join(retired))
    return moved


def _carried(memory: Memory, before: Lexicon, after: Lexicon, columns: np.ndarray) -> Memory:
    """The counts of the codes, words and terms that both lexicons have. `columns` are the old codes' new places."""
    carried = Memory.blank(after)
    carried.codes[columns[columns >= 0]] = memory.codes[columns >= 0]
    words = np.array([after.similarity.ids.get(word, -1) for word in before.vocabulary])
    carried.words[words[words >= 0]] = memory.words[words >= 0]
    counted = np.flatnonzero(memory.terms.any(axis=1))
    counts = {
        (columns[before.code[term]], before.source[term], before.term_words(term)): memory.terms[term]
        for term in counted
    }
    for term in np.flatnonzero(np.isin(after.code, columns[before.code[counted]])):
        carried.terms[term] = counts.get((after.code[term], after.source[term], after.term_words(term)), 0)
    return carried
