"""The lexical branch: a lexicon, its training counts and the scorer, as one module that any architecture can carry."""

from dataclasses import asdict, fields
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize

from ..checkpoint.tables import Tables, pack, unpack
from ..codes.catalog import Catalog
from ..configuration import ICDConfig
from ..linking.candidates import Candidates, Linker
from ..linking.features import TRAINING_NOTES
from ..linking.lexicon import Lexicon
from ..linking.settings import MatchingSettings
from ..linking.statistics import TermStatistics
from ..text.language import Language
from .phrase_tables import PhraseTables
from .scorer import MatchScorer, ScorerInputs, ScorerOutput

_FLOAT16_BITS = torch.int16  # as integers, they stay as they are when the model is cast to another dtype
_LEXICON_TABLES = {
    **dict.fromkeys(("related", "starts", "code", "words", "family", "chapter", "parent"), torch.int32),
    **dict.fromkeys(("source", "traits", "roles", "depth"), torch.uint8),
    **dict.fromkeys(("vectors", "relatedness", "family_share", "idf"), _FLOAT16_BITS),
    "complete": torch.bool,
}
_COUNT_TABLES = {f"counted_{table.name}": torch.int32 for table in fields(TermStatistics)}


class AttentionScores(NamedTuple):
    """What the matcher head made of each code."""

    cosines: Tensor
    logits: Tensor

    @classmethod
    def neutral(cls, like: Tensor) -> AttentionScores:
        """For a model with no such head. The scorer reads both of these values as 0."""
        return cls(torch.full_like(like, 0.5), torch.zeros_like(like))


class LexicalBranch(nn.Module):
    """Linking runs on the CPU, whatever the model's device."""

    def __init__(self, config: ICDConfig) -> None:
        super().__init__()
        self.config = config
        self.settings = MatchingSettings.of(config.matching)
        self.tables = Tables(config.table_shapes, strings=torch.uint8, **_LEXICON_TABLES, **_COUNT_TABLES)
        self.phrases = PhraseTables(config.table_shapes) if config.phrases else None
        self.scorer = MatchScorer(config.features)

    def store(self, lexicon: Lexicon, statistics: TermStatistics) -> None:
        arrays = {name: getattr(statistics, name.removeprefix("counted_")) for name in _COUNT_TABLES}
        for name, dtype in _LEXICON_TABLES.items():
            array = getattr(lexicon, name)
            arrays[name] = array.astype(np.float16).view(np.int16) if dtype == _FLOAT16_BITS else array
        strings = pack({"vocabulary": lexicon.vocabulary, "title_lines": lexicon.title_lines})
        self.tables.store(strings=strings, **{name: torch.from_numpy(array) for name, array in arrays.items()})

    def set_matching(self, values: dict[str, Any]) -> None:
        """Match by these settings from now on, and by the defaults of any others."""
        self.settings = MatchingSettings.of(values)
        self.config.matching = asdict(self.settings)
        self.tables.store()  # it forgets the lexicon, which holds the settings

    def _array(self, name: str) -> Any:
        stored = self.tables[name].cpu().numpy()
        if self.tables[name].dtype == _FLOAT16_BITS:
            # The word vectors are large, and coding reads few of them or none.
            return stored.view(np.float16) if name == "vectors" else stored.view(np.float16).astype(np.float32)
        return stored.astype(np.int64) if stored.dtype == np.int32 else stored

    def _read_lexicon(self) -> Lexicon:
        strings = unpack(self.tables["strings"])
        arrays = {name: self._array(name) for name in _LEXICON_TABLES}
        assert self.config.language is not None
        language, title_lines = Language(self.config.language), strings.get("title_lines", ())
        return Lexicon(language, self.settings, strings["vocabulary"], **arrays, title_lines=title_lines)

    def _read_statistics(self) -> TermStatistics:
        return TermStatistics(*(self._array(name).astype(np.float32) for name in _COUNT_TABLES))

    @property
    def lexicon(self) -> Lexicon:
        return self.tables.derived("lexicon", self._read_lexicon)

    @property
    def statistics(self) -> TermStatistics:
        return self.tables.derived("statistics", self._read_statistics)

    def learned_phrases(self) -> list[tuple[int, tuple[str, ...]]]:
        """The column and the words of every term that was taken from notes."""
        return [(int(self.lexicon.code[term]), self.lexicon.term_words(term)) for term in self.lexicon.learned]

    def linker(self, catalog: Catalog) -> Linker:
        """`catalog` is the model's."""

        def new_linker() -> Linker:
            phrases = self.phrases.index if self.phrases else None
            return Linker(self.lexicon, catalog, self.statistics, phrases, self.config.billable_only)

        return self.tables.derived("billable linker" if self.config.billable_only else "linker", new_linker)

    def link(self, text: str, catalog: Catalog, statistics: TermStatistics | None = None) -> Candidates:
        """Read and link a cleaned note."""
        return self.linker(catalog).link(self.lexicon.analyse(text), statistics)

    def term_vectors(self, found: Candidates) -> Tensor:
        """For each matched code, its best term as the weighted mean of its words' vectors: no title is encoded."""
        lexicon, matches = self.lexicon, found.matches
        by_code = np.lexsort((-matches.certainty, matches.codes))
        best_matches = by_code[np.searchsorted(matches.codes[by_code], found.codes)]
        entries, begins = lexicon.entries(matches.terms[best_matches])
        sums = embedding_bag(
            torch.arange(len(entries)),
            torch.from_numpy(lexicon.vectors[lexicon.words[entries]]).float(),
            torch.from_numpy(begins),
            mode="sum",
            per_sample_weights=torch.from_numpy(lexicon.weights[entries]),
        )
        return normalize(sums)

    def forward(
        self, found: Candidates, columns: np.ndarray, counts: Tensor, attention: AttentionScores
    ) -> ScorerOutput:
        """Score `columns`: the matched codes, then any that only a head proposed. `counts` are their training notes."""
        matches = found.matches
        names = {kind: parts["general"] + parts["local"] for kind, parts in self.scorer.features.items()}

        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(counts.device)

        def numbered(groups: np.ndarray) -> Tensor:
            return tensor(np.unique(groups[columns], return_inverse=True)[1])

        code_features = counts.new_zeros(len(columns), len(names["code"]), dtype=torch.float32)
        code_features[: len(found.codes)] = tensor(found.code_features.select(names["code"]))
        code_features[:, names["code"].index(TRAINING_NOTES)] = counts.log1p() / 2
        asserted, counted = matches.asserted, np.ones(len(matches.codes), dtype=bool)
        if self.config.hold_back_denied:  # a denied match must not lift a code that a weak asserted one keeps in play
            asserted, counted = matches.current, matches.current | found.denied[found.rows]
        overlaps = found.overlaps
        if self.config.billable_only:  # "migraine with aura" is no rival in "migraine without aura"
            overlaps = overlaps.compress(matches.current[overlaps[1]] >= matches.current[overlaps[0]], axis=1)
        inputs = ScorerInputs(
            word_features=tensor(matches.word_features.select(names["word"])),
            word_weights=tensor(matches.word_weights),
            word_rows=tensor(matches.word_rows),
            match_features=tensor(matches.features.select(names["match"])),
            asserted=tensor(asserted),
            counted=tensor(counted),
            rows=tensor(found.rows),
            overlaps=tensor(overlaps),
            code_features=code_features,
            family=numbered(self.lexicon.family),
            chapter=numbered(self.lexicon.chapter),
            attention_cosines=attention.cosines,
            attention_logits=attention.logits,
        )
        return self.scorer(inputs)
