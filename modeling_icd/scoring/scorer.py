"""The lexical branch's small network. It is shared by all codes, and holds nothing about any one of them."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus
from transformers import initialization as init

from ..linking.features import FeatureNames
from ..linking.overlaps import Relation

_WIDTH = 32
_WORD_WIDTH = 16
_UNMATCHED = -9.0  # the logit of a code with no match
_NO_OVERLAP = -10.0  # stands for the logit of an overlapping match where there is none
_FIRST_BIAS = -4.0  # most matches are wrong
_FIRST_DENIAL = -2.5  # until labels say otherwise, "no fever" is no fever
_WORD_SUM_SCALE = 0.3  # a term has about three words
_POOLING_SHARPNESS = 2
_PAIRS_AT_ONCE = 2**17  # a very long note has millions
_MOST_OTHER_FAMILIES = 8  # hardly a training note has more, so a long list must not count as ever more doubtful


class ScorerInputs(NamedTuple):
    """One note, as tensors. Each table of features has its general columns, then its local ones."""

    # For each word of each match
    word_features: Tensor
    word_weights: Tensor
    word_rows: Tensor  # its match
    # For each match
    match_features: Tensor
    asserted: Tensor
    counted: Tensor  # whether it adds to its code's logit
    rows: Tensor  # its code, as a position among those below
    overlaps: Tensor  # (3, pairs), as in `Matches`
    # For each code
    code_features: Tensor
    family: Tensor  # numbered from 0 within the note
    chapter: Tensor
    attention_cosines: Tensor
    attention_logits: Tensor


class ScorerOutput(NamedTuple):
    logits: Tensor  # for each code
    logits_alone: Tensor  # for each code, before overlapping matches are compared
    match_logits: Tensor
    evidence: Tensor  # for each match: the higher, the better it shows its code


class NamedLayer(nn.Module):
    """A hidden layer that knows the name of each input. Its weights on local features lie apart and start at zero, so
    that the others can ship alone."""

    def __init__(self, general: Sequence[str], local: Sequence[str], outputs: int) -> None:
        super().__init__()
        self.inputs = {"general": list(general), "local": list(local)}
        self.general = nn.Linear(len(general), outputs)
        self.local = nn.Linear(len(local), outputs, bias=False)

    def forward(self, *parts: Tensor) -> Tensor:
        """Side by side, the parts' columns are the general inputs, then the local ones."""
        weight = torch.cat([self.general.weight, self.local.weight], dim=1)
        return silu(nn.functional.linear(torch.cat(parts, dim=1), weight, self.general.bias))


def _layer_inputs(features: FeatureNames) -> dict[str, dict[str, list[str]]]:
    """The general and the local inputs of each `NamedLayer`, in the order in which `forward` joins them."""

    def named(kind: str, part: str) -> list[str]:
        return [f"{kind}.{name}" for name in features[kind][part]]

    from_words = [f"words.{number}" for number in range(2 * _WORD_WIDTH)]
    return {
        "word": {"general": named("word", "general"), "local": named("word", "local")},
        "match": {
            "general": [*from_words, "attention_cosine", *named("match", "general"), *named("code", "general")],
            "local": [*named("match", "local"), *named("code", "local")],
        },
        "join": {
            "general": ["lexical_logit", "unmatched", "attention_cosine", *named("code", "general")],
            "local": [*named("code", "local"), "attention_logit"],
        },
    }


class MatchScorer(nn.Module):
    """Scores each match alone, then against those that overlap it, then joins each code's matches with the attention's
    score."""

    def __init__(self, features: FeatureNames) -> None:
        super().__init__()
        self.features = features
        inputs = _layer_inputs(features)
        self.word = NamedLayer(**inputs["word"], outputs=_WORD_WIDTH)
        self.match = NamedLayer(**inputs["match"], outputs=_WIDTH)
        self.alone = nn.Linear(_WIDTH, 1)
        self.contest = nn.Linear(_WIDTH + 2 * len(Relation) + 2, _WIDTH)  # see `_competition`
        self.verdict = nn.Linear(_WIDTH, 1)
        self.join = NamedLayer(**inputs["join"], outputs=_WORD_WIDTH)
        self.joined = nn.Linear(_WORD_WIDTH, 1)
        self.local_span = nn.Linear(2 * _WIDTH, 1, bias=False)  # learns which match coders mark as the evidence
        self.local_denial = nn.Parameter(torch.empty(()))  # added to the logit of a match that is not asserted

    def general_parameters(self) -> dict[str, nn.Parameter]:
        """The weights that mean the same in any hospital."""
        local = [self.word.local.weight, self.match.local.weight, self.join.local.weight]
        local += [self.local_span.weight, self.local_denial]
        local_ids = {id(weight) for weight in local}
        return {name: weight for name, weight in self.named_parameters() if id(weight) not in local_ids}

    def reset_parameters(self) -> None:
        for weight in self.parameters():
            init.zeros_(weight)
        for weight in self.general_parameters().values():
            if weight.ndim == 2:
                init.kaiming_uniform_(weight, a=5**0.5)  # as in `nn.Linear`
        init.constant_(self.alone.bias, _FIRST_BIAS)
        init.constant_(self.local_denial, _FIRST_DENIAL)

    @torch.no_grad()
    def load_by_name(
        self, weights: Mapping[str, Tensor], features: FeatureNames, without: Collection[str] = ()
    ) -> None:
        """Take the weights of a scorer of these other features. A feature that it lacked gets a weight of zero, and so
        do the match features named in `without`."""
        weights = dict(weights)
        for layer, parts in _layer_inputs(features).items():
            for part, their_inputs in parts.items():
                name = f"{layer}.{part}.weight"
                if name in weights:
                    by_input = dict(zip(their_inputs, weights[name].T, strict=True))
                    for feature in without:
                        by_input.pop(f"match.{feature}", None)
                    zero = weights[name].new_zeros(len(weights[name]))
                    columns = [by_input.get(each, zero) for each in getattr(self, layer).inputs[part]]
                    weights[name] = torch.stack(columns, dim=1)
        self.load_state_dict(weights, strict=False)

    @torch.no_grad()
    def ignore_attention(self) -> None:
        """Give the attention no weight, so that putting it to use changes nothing until it is trained."""
        for layer in (self.match, self.join):
            for part, names in layer.inputs.items():
                is_attention = torch.tensor([name.startswith("attention_") for name in names])
                getattr(layer, part).weight[:, is_attention] = 0

    def forward(self, note: ScorerInputs) -> ScorerOutput:
        # Logits are divided, and cosines stretched, to give every input a size of about 1.
        attention = 4 * note.attention_cosines[:, None] - 2
        match_general, match_local = self._split(note.match_features, "match")
        code_general, code_local = self._split(note.code_features[note.rows], "code")
        hidden = self.match(
            self._summed_words(note), attention[note.rows], match_general, code_general, match_local, code_local
        )
        alone = self.alone(hidden)[:, 0] + self.local_denial * ~note.asserted

        compared = silu(self.contest(torch.cat([hidden, _competition(note, alone.detach().float())], dim=1)))
        match_logits = alone + self.verdict(compared)[:, 0]
        lexical = _soft_maxima(match_logits, note)

        unmatched = softplus(-lexical[:, None] - 5) / 2
        joined = self.join(
            lexical[:, None] / 4, unmatched, attention, note.code_features, note.attention_logits[:, None] / 4
        )
        span_preference = self.local_span(torch.cat([hidden, compared], dim=1).detach())[:, 0]
        return ScorerOutput(
            logits=lexical + 2 * self.joined(joined)[:, 0],
            logits_alone=_soft_maxima(alone, note),
            match_logits=match_logits,
            evidence=match_logits.detach() + span_preference,
        )

    def _split(self, table: Tensor, kind: str) -> Sequence[Tensor]:
        return table.split([len(self.features[kind]["general"]), len(self.features[kind]["local"])], dim=1)

    def _summed_words(self, note: ScorerInputs) -> Tensor:
        """For each match, the sum of its words' hidden states, beside their mean by IDF."""
        words = self.word(note.word_features).float()
        words = torch.cat([_WORD_SUM_SCALE * words, note.word_weights[:, None] * words], dim=1)
        return words.new_zeros(len(note.rows), words.shape[1]).index_add(0, note.word_rows, words)


def _competition(note: ScorerInputs, logits: Tensor) -> Tensor:
    """For each match: the best other match in each `Relation` to it, as a probability and as a lead over this one; how
    many other families of its chapter the note seems to have; and its own logit."""
    best_other = logits.new_full((len(logits), len(Relation)), _NO_OVERLAP)
    for one, other, relation in note.overlaps.split(_PAIRS_AT_ONCE, dim=1):
        best_other.view(-1).scatter_reduce_(0, (one * len(Relation) + relation).long(), logits[other], "amax")

    family, chapter, size = note.family[note.rows], note.chapter[note.rows], len(note.family)
    by_family = _maxima(logits, family, size, 2 * _NO_OVERLAP).sigmoid()
    chapter_of_family = family.new_zeros(size).scatter(0, family, chapter)
    by_chapter = by_family.new_zeros(size).index_add(0, chapter_of_family, by_family)
    other_families = (by_chapter[chapter] - by_family[family]).clamp(0, _MOST_OTHER_FAMILIES)

    own = logits[:, None]
    lead = ((best_other - own) / 2).tanh()
    return torch.cat([2 * best_other.sigmoid(), lead, other_families.log1p()[:, None], own / 4], dim=1)


def _maxima(values: Tensor, groups: Tensor, size: int, least: float) -> Tensor:
    return values.new_full((size,), least).scatter_reduce(0, groups, values, "amax")


def _soft_maxima(logits: Tensor, note: ScorerInputs) -> Tensor:
    """For each code, a little more than the best of its matches' logits."""
    odds = (_POOLING_SHARPNESS * logits.float().clamp(-20, 20)).exp() * note.counted
    floor = torch.full((len(note.code_features),), _POOLING_SHARPNESS * _UNMATCHED, device=logits.device).exp()
    return floor.index_add(0, note.rows, odds).log() / _POOLING_SHARPNESS
