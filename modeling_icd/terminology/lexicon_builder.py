"""Building the lexicon of a catalog. The encoder reads each word once, and no title."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from tqdm.auto import tqdm

from ..catalog import Catalog
from ..codes import Code, System
from ..errors import InputError
from ..language import WORD, Language, fold
from ..lexicon import Lexicon, Source
from ..similarity import NEIGHBOURS
from .terms import Term, catalog_terms

Embed = Callable[[Sequence[str]], torch.Tensor]
_WORDS_AT_ONCE = 2048


def build_lexicon(
    catalog: Catalog, language: Language, embed: Embed, phrases: Mapping[Code, Sequence[Term]] | None = None
) -> Lexicon:
    """`phrases` are terms learned from notes. They follow the catalog's terms, and leave its IDF as it is."""
    progress = tqdm(catalog_terms(catalog, language), "Reading the catalog", len(catalog), unit="code", disable=None)
    terms = [(catalog.index[code], term) for code, found in progress for term in found]
    terms += [(catalog.index[code], term) for code, found in (phrases or {}).items() for term in found]
    if not terms:
        raise InputError("the catalog has no titles and the notes taught no phrases; give a catalog with descriptions")
    ids: dict[str, int] = {}
    words = np.array([ids.setdefault(word, len(ids)) for _, term in terms for word in term.words], dtype=np.int64)
    sizes = np.array([len(term.words) for _, term in terms], dtype=np.int64)
    code = np.array([column for column, _ in terms], dtype=np.int64)
    source = np.array([term.source for _, term in terms], dtype=np.uint8)
    family = _numbered([_family(code) for code in catalog])

    # Count each word once for a code, then once for a family.
    owner = np.repeat(code, sizes)
    named = np.unique((owner * len(ids) + words)[np.repeat(source < Source.EVIDENCE, sizes)])
    pairs, codes_with = np.unique(family[named // len(ids)] * len(ids) + named % len(ids), return_counts=True)
    families_with = np.bincount(pairs % len(ids), minlength=len(ids))
    wanted = family[owner] * len(ids) + words
    at = np.searchsorted(pairs, wanted)
    shared = np.where(np.append(pairs, -1)[at] == wanted, np.append(codes_with, 0)[at], 0)

    spellings = _spellings(catalog, list(ids))
    starts = tqdm(range(0, len(ids), _WORDS_AT_ONCE), "Encoding the catalog's words", unit="batch", disable=None)
    vectors = torch.cat([embed(spellings[start : start + _WORDS_AT_ONCE]) for start in starts])
    related, relatedness = _related_words(spellings, vectors)
    return Lexicon(
        language=language,
        vocabulary=list(ids),
        idf=(0.25 + np.log(max(family.max() + 1, 1000) / (1 + families_with)).clip(0)).astype(np.float32),
        vectors=vectors.half().numpy(),
        related=related,
        relatedness=relatedness,
        starts=np.concatenate([[0], sizes.cumsum()]),
        code=code,
        source=source,
        traits=np.array([term.traits for _, term in terms], dtype=np.uint8),
        words=words,
        roles=np.array([role for _, term in terms for role in term.roles], dtype=np.uint8),
        family_share=(shared / np.bincount(family)[family[owner]]).astype(np.float16),
        family=family,
        chapter=_numbered([f"{code.system} {code.chapter}" for code in catalog]),
        parent=np.array([next((catalog.index[up] for up in code.ancestors if up in catalog), -1) for code in catalog]),
        complete=np.array([catalog.is_complete(code) for code in catalog]),
        depth=np.array([len(code.text.removeprefix(code.category.text).lstrip(".")) for code in catalog], np.uint8),
    )


def _family(code: Code) -> str:
    return f"{code.system} {code.text[:4] if code.system is System.ICD10PCS else code.category.text}"


def _numbered(keys: list[str]) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _spellings(catalog: Catalog, vocabulary: list[str]) -> list[str]:
    """The words with their accents back, as the encoder knows them."""
    pieces = {piece for _, name in catalog.rows() for piece in name.split()}
    written = sorted({word for piece in pieces for word in WORD.findall(piece)})
    accented = {fold(word): word.lower() for word in written}
    return [accented.get(word, word) for word in vocabulary]


def _related_words(words: list[str], vectors: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    # All word vectors lean one way, and more so in a multilingual encoder. Without that, cosines mean the same in any.
    vectors = torch.nn.functional.normalize(vectors - vectors.mean(dim=0), dim=-1)
    vectors *= torch.tensor([len(word) > 2 and word.isalpha() for word in words])[:, None]
    nearest = [(block @ vectors.T).topk(min(NEIGHBOURS, len(words))) for block in vectors.split(_WORDS_AT_ONCE)]
    return torch.cat([n.indices for n in nearest]).numpy(), torch.cat([n.values for n in nearest]).half().numpy()
