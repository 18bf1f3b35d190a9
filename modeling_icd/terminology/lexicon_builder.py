"""Building the lexicon of a catalog. The encoder reads each word once, and no title."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch
from tqdm.auto import tqdm

from ..codes.catalog import Catalog
from ..codes.code import Code, System
from ..encoding.kernels import linear
from ..linking.composition import Composer
from ..linking.lexicon import Lexicon, Source
from ..linking.settings import MatchingSettings
from ..text.language import Language
from ..text.phrases import WORD, fold
from .terms import Term, catalog_terms

Embed = Callable[[Sequence[str]], torch.Tensor]
_WORDS_AT_ONCE = 2048
_LEAST_IDF = 0.25
_FEWEST_FAMILIES = 1000  # a small catalog's IDF is reckoned as if it had this many


class WordVectors:
    """The encoder's vector of each folded word, which it reads with the accents that `texts` give it."""

    def __init__(self, embed: Embed, texts: Iterable[str], known: Mapping[str, np.ndarray] | None = None) -> None:
        self.embed = embed
        pieces = {piece for text in texts for piece in text.split()}
        written = sorted({word for piece in pieces for word in WORD.findall(piece)})
        self.spellings = {fold(word): word.lower() for word in written}
        self.known = dict(known or {})

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        new = sorted(set(words) - self.known.keys())
        starts = range(0, len(new), _WORDS_AT_ONCE)
        for start in tqdm(starts, "Encoding words", unit="batch", disable=None if len(starts) > 1 else True):
            part = new[start : start + _WORDS_AT_ONCE]
            vectors = self.embed([self.spellings.get(word, word) for word in part])
            self.known.update(zip(part, vectors.half().numpy(), strict=True))
        return np.array([self.known[word] for word in words], dtype=np.float32)


def build_lexicon(
    catalog: Catalog,
    language: Language,
    settings: MatchingSettings,
    embed: Embed,
    known: Mapping[str, np.ndarray] | None = None,
) -> Lexicon:
    """`known` are words that have their vectors already."""
    none = np.zeros(0, dtype=np.int64)
    blank = Lexicon(
        language=language,
        settings=settings,
        vocabulary=[],
        **dict.fromkeys(("idf", "vectors", "related", "relatedness", "code", "words", "family_share"), none),
        **dict.fromkeys(("source", "traits", "roles"), none.astype(np.uint8)),
        starts=np.zeros(1, dtype=np.int64),
        family=_numbered([_family(code) for code in catalog]),
        chapter=_numbered([f"{code.system} {code.chapter}" for code in catalog]),
        parent=np.array([next((catalog.index[up] for up in code.ancestors if up in catalog), -1) for code in catalog]),
        complete=np.array([catalog.is_complete(code) for code in catalog]),
        depth=np.array([len(code.text.removeprefix(code.category.text).lstrip(".")) for code in catalog], np.uint8),
        title_lines=Composer(catalog, language).title_lines(),
    )
    progress = tqdm(catalog_terms(catalog, language), "Reading the catalog", len(catalog), unit="code", disable=None)
    terms = [(catalog.index[code], term) for code, found in progress for term in found]
    return with_terms(blank, terms, WordVectors(embed, (name for _, name in catalog.rows()), known))


def with_terms(lexicon: Lexicon, terms: Sequence[tuple[int, Term]], word_vectors: WordVectors) -> Lexicon:
    """A lexicon with these (column, term) pairs after its own. Phrases from notes leave the words' IDF as it is."""
    if not terms:
        return lexicon

    def longer(array: np.ndarray, values: list[int]) -> np.ndarray:
        return np.concatenate([array, np.array(values, dtype=array.dtype)])

    ids = {word: number for number, word in enumerate(lexicon.vocabulary)}
    words = longer(lexicon.words, [ids.setdefault(word, len(ids)) for _, term in terms for word in term.words])
    sizes = longer(np.diff(lexicon.starts), [len(term.words) for _, term in terms])
    code = longer(lexicon.code, [column for column, _ in terms])
    source = longer(lexicon.source, [term.source for _, term in terms])

    from_catalog = np.repeat(source < Source.EVIDENCE, sizes)
    idf, family_share = _word_counts(words, np.repeat(code, sizes), from_catalog, lexicon.family, len(ids))

    vocabulary = list(ids)
    new_vectors = word_vectors(vocabulary[len(lexicon.vocabulary) :])
    vectors = np.concatenate([part for part in (lexicon.vectors, new_vectors) if len(part)], dtype=np.float32)
    related, relatedness = _related_words(vocabulary, torch.from_numpy(vectors), lexicon.settings.neighbours)
    return replace(
        lexicon,
        vocabulary=vocabulary,
        idf=idf,
        vectors=vectors,
        related=related,
        relatedness=relatedness,
        starts=np.concatenate([[0], sizes.cumsum()]),
        code=code,
        source=source,
        traits=longer(lexicon.traits, [term.traits for _, term in terms]),
        words=words,
        roles=longer(lexicon.roles, [role for _, term in terms for role in term.roles]),
        family_share=family_share,
    )


def _word_counts(
    words: np.ndarray, codes: np.ndarray, counted: np.ndarray, family: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """`Lexicon.idf` and `Lexicon.family_share`, from each word of each term, its code, and whether it is counted.
    `size` is that of the vocabulary, so that one number, other * size + word, can stand for a pair."""
    code, word = np.divmod(np.unique((codes * size + words)[counted]), size)  # each word once for a code
    family_words, codes_with = np.unique(family[code] * size + word, return_counts=True)
    families_with = np.bincount(family_words % size, minlength=size)
    idf = _LEAST_IDF + np.log(max(family.max() + 1, _FEWEST_FAMILIES) / (1 + families_with)).clip(0)

    wanted = family[codes] * size + words
    known = np.isin(wanted, family_words)
    sharing = np.zeros(len(words))
    sharing[known] = codes_with[np.searchsorted(family_words, wanted[known])]
    return idf.astype(np.float32), (sharing / np.bincount(family)[family[codes]]).astype(np.float32)


def _family(code: Code) -> str:
    return f"{code.system} {code.text[:4] if code.system is System.ICD10PCS else code.category.text}"


def _numbered(keys: list[str]) -> np.ndarray:
    return np.unique(keys, return_inverse=True)[1]


def _related_words(words: list[str], vectors: torch.Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    # An encoder's word vectors all share a direction. With their mean taken away, cosines mean the same in any encoder.
    vectors = torch.nn.functional.normalize(vectors - vectors.mean(dim=0), dim=-1)
    vectors *= torch.tensor([len(word) > 2 and word.isalpha() for word in words])[:, None]
    nearest = [linear(block, vectors).topk(min(count, len(words))) for block in vectors.split(_WORDS_AT_ONCE)]
    return torch.cat([part.indices for part in nearest]).numpy(), torch.cat([part.values for part in nearest]).numpy()
