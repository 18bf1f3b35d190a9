"""Fitting the n-gram model of the whole note.

Both of its scores are solved in the dual, from the dot products of the training notes with each other (their Gram
matrix). There, the score that a note would get with its patient left out has a closed form, and needs no second fit.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from datasets_scripts.records import Record
from datasets_scripts.splits import patient_groups
from modeling_icd.models.base import ICDModel
from modeling_icd.models.four_headed.modeling import FourHeadedForICD
from modeling_icd.models.msam.modeling import ChunkedMSAMForICD
from modeling_icd.scoring.ngrams import HASH_BITS, NgramModel, count_ngrams

from ..evaluation.score_tables import marks

_RIDGE_PENALTY = 2.0
_MOST_NOTES = 10_000  # the work grows with their cube
_MOST_WEIGHTS = 2**23  # n-grams times codes, which bounds the checkpoint's size
_MOST_NGRAMS = 2**17
_MOST_CODES = 512  # so that each has at least 16,384 n-grams
_FEWEST_NOTES = 2  # weights that were fitted to one note would be a copy of that note
_NOTES_AT_ONCE = 256
_LEAST_SQUARED_LENGTH = 0.01  # a code with no note left has a centroid of no length to divide by


class _Fit(NamedTuple):
    duals: Tensor  # (notes, codes): each note's weight in each code's model
    bias: Tensor  # (codes,)
    left_out: Tensor  # (notes, codes): each note's scores from a fit without its patient


class _NoteVectors:
    """The notes' TF-IDF vectors. They are kept sparse, and made dense a few notes at a time."""

    def __init__(self, ngrams: NgramModel, texts: Sequence[str]) -> None:
        self.width = len(ngrams["hashes"])
        self.sparse = []
        for text in texts:
            columns, values = ngrams.vector(text)
            self.sparse.append((columns.astype(np.int32), values))

    def blocks(self) -> Iterator[Tensor]:
        """Each is (n-grams, notes)."""
        for notes in batched(self.sparse, _NOTES_AT_ONCE, strict=False):
            dense = np.zeros((self.width, len(notes)), dtype=np.float32)
            for place, (columns, values) in enumerate(notes):
                dense[columns, place] = values
            yield torch.from_numpy(dense)

    def gram(self) -> Tensor:
        columns, values = (torch.from_numpy(np.concatenate(part)) for part in zip(*self.sparse, strict=True))
        sizes = torch.tensor([len(own) for own, _ in self.sparse])
        starts = (sizes.cumsum(0) - sizes).int()
        products = [
            embedding_bag(columns, block, starts, mode="sum", per_sample_weights=values) for block in self.blocks()
        ]
        return torch.cat(products, dim=1)


class _Targets(NamedTuple):
    """What an architecture's n-gram model is fitted to."""

    patients: list[list[int]]  # the rows of each patient's records
    marks: Tensor  # (those records, codes): 1 for a code that the record has
    counts: Tensor  # (codes,) all the notes that the model has seen with each, these among them


def fit_ngrams(model: ICDModel, records: Sequence[Record]) -> dict[int, np.ndarray]:
    """Store the fit in the model, and give the scores of each row that it was fitted to, with its patient left out."""
    ngrams = model.ngrams
    assert ngrams is not None
    if isinstance(model, FourHeadedForICD):
        targets = _main_diagnoses(model, records)
    else:
        assert isinstance(model, ChunkedMSAMForICD)
        _choose_codes(model)
        targets = _listed_codes(model, records)
    if len(targets.patients) < 2 or not len(targets.counts):
        return {}
    rows = [row for patient in targets.patients for row in patient]
    texts = [records[row].text for row in rows]
    is_adapting = len(ngrams["hashes"]) > 0
    if not is_adapting:
        _choose_ngrams(ngrams, texts, most=_MOST_WEIGHTS // len(targets.counts))
    if not len(ngrams["hashes"]):
        return {}

    weights, left_out = _solve(_NoteVectors(ngrams, texts), targets.marks, [len(each) for each in targets.patients])
    if is_adapting:  # the old fit and the new count by how many of each code's notes they saw
        new_share = (targets.marks.sum(dim=0) / targets.counts.clamp(min=1))[:, None]
        old_scores = torch.from_numpy(np.stack([ngrams(text) for text in texts]))
        old_weights = ngrams["weights"].view(torch.float16).float().cpu()
        left_out = old_scores.lerp(left_out, new_share)
        weights = old_weights.lerp(weights, new_share)
    ngrams.store(weights=weights.half().view(torch.int16))
    return dict(zip(rows, left_out.numpy(), strict=True))


def _patients_to_fit(records: Sequence[Record], is_labelled: Callable[[Record], object]) -> list[list[int]]:
    """Each patient's labelled rows, for as many whole patients as `_MOST_NOTES` allows."""
    groups = patient_groups(records)
    if len(records) > _MOST_NOTES:  # an archive is often sorted by date or by ward
        random.Random(0).shuffle(groups)
    patients = []
    notes = 0
    for group in groups:
        rows = [row for row in group if is_labelled(records[row])]
        notes += len(rows)
        if rows and notes <= _MOST_NOTES:
            patients.append(rows)
    return patients


def _main_diagnoses(model: FourHeadedForICD, records: Sequence[Record]) -> _Targets:
    """The codes are those of each main-diagnosis head in turn."""
    patients = _patients_to_fit(records, lambda record: record.main_code)
    mains = [main for patient in patients for row in patient if (main := records[row].main_code)]
    by_head = [
        marks([[main.cut(task.level)] for main in mains], model.codes_of(task.name)) for task in model.main_tasks
    ]
    counts = torch.cat([model.at_level(task, model.layout["main_counts"]) for task in model.main_tasks])
    return _Targets(patients, torch.from_numpy(np.concatenate(by_head, axis=1)).float(), counts.cpu())


def _listed_codes(model: ChunkedMSAMForICD, records: Sequence[Record]) -> _Targets:
    patients = _patients_to_fit(records, lambda record: record.text.strip())
    counts, modelled = model.counts, set(model.ngram_codes)
    codes = [code for code in counts if code in modelled]
    table = marks([records[row].codes for patient in patients for row in patient], codes)
    return _Targets(patients, torch.from_numpy(table).float(), torch.tensor([counts[code] for code in codes]))


def _choose_codes(model: ChunkedMSAMForICD) -> None:
    """The commonest codes get weights of their own. Those that had some keep them."""
    assert model.whole_note is not None and model.ngrams is not None
    before = model.whole_note.modelled
    counts = model.trained["counts"]
    too_rare = counts.sort(descending=True).values[_MOST_CODES:].tolist()
    fewest_notes = max(_FEWEST_NOTES, max(too_rare, default=0) + 1)
    columns = model.trained["columns"][counts >= fewest_notes]
    model.whole_note.layout.store(modelled=columns, fewest_notes=torch.tensor([fewest_notes]))
    if len(old := model.ngrams["weights"]):
        weights = old.new_zeros(len(old), len(columns), 2)
        weights[:, torch.isin(columns, before)] = old[:, torch.isin(before, columns)]
        model.ngrams.store(weights=weights)


def _choose_ngrams(ngrams: NgramModel, texts: Sequence[str], most: int) -> None:
    """Store the commonest n-grams, among those that two or more notes have."""
    notes_with = np.zeros(2**HASH_BITS, dtype=np.int32)
    for text in texts:
        notes_with[count_ngrams(text)[0]] += 1
    shared = np.flatnonzero(notes_with > 1)
    common = np.sort(shared[np.argsort(-notes_with[shared], kind="stable")[: min(_MOST_NGRAMS, most)]])
    rarity = 1 + np.log(len(texts) / notes_with[common])
    ngrams.store(hashes=torch.from_numpy(common), rarity=torch.from_numpy(rarity))


def _solve(vectors: _NoteVectors, targets: Tensor, patient_sizes: list[int]) -> tuple[Tensor, Tensor]:
    """The weights, (n-grams + a bias, codes, 2), and the left-out scores, (notes, codes, 2)."""
    gram = vectors.gram()
    patients = torch.arange(len(targets)).split(patient_sizes)
    fits = [_fit_ridge(gram, targets, patients), _fit_centroids(gram, targets, patients)]
    duals = torch.stack([fit.duals for fit in fits], dim=-1)
    bias = torch.stack([fit.bias for fit in fits], dim=-1)
    weights = torch.zeros(vectors.width, *duals.shape[1:])
    for block, own_duals in zip(vectors.blocks(), duals.split(_NOTES_AT_ONCE), strict=True):
        weights += torch.tensordot(block, own_duals, dims=1)
    return torch.cat([weights, bias[None]]), torch.stack([fit.left_out for fit in fits], dim=-1)


def _fit_ridge(gram: Tensor, targets: Tensor, patients: Sequence[Tensor]) -> _Fit:
    """With A = (G + λI)⁻¹, the duals are A Y, and a patient p's left-out scores are Y_p - A_pp⁻¹ (A Y)_p."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + _RIDGE_PENALTY * torch.eye(len(gram))))
    duals = inverse @ targets
    left_out = [targets[rows] - torch.linalg.solve(inverse[rows[:, None], rows], duals[rows]) for rows in patients]
    return _Fit(duals, torch.zeros(targets.shape[1]), torch.cat(left_out))


def _fit_centroids(gram: Tensor, targets: Tensor, patients: Sequence[Tensor]) -> _Fit:
    """A note's score is its length along the sum of a code's notes, all measured from the mean note.

    This suits rare codes better than the ridge regression, which shrinks them towards zero.
    """
    means = gram.mean(dim=0)
    centred = gram - means - means[:, None] + means.mean()
    products = centred @ targets  # (notes, codes): each note with the sum of each code's notes
    squared_lengths = (targets * products).sum(dim=0)  # of those sums
    left_out = []
    for rows in patients:
        products_without = products[rows] - centred[rows[:, None], rows] @ targets[rows]
        squared_without = squared_lengths - (targets[rows] * (products[rows] + products_without)).sum(dim=0)
        left_out.append(products_without / squared_without.clamp(min=_LEAST_SQUARED_LENGTH).sqrt())
    duals = (targets - targets.mean(dim=0)) / squared_lengths.clamp(min=_LEAST_SQUARED_LENGTH).sqrt()
    return _Fit(duals, -means @ duals, torch.cat(left_out))
