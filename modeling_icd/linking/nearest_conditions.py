"""The likeliest conditions for many runs of words, without holding each run against every condition.

A run's vector is the sum of its items' vectors. So its logit for a condition is a sum too, and is at most the sum of
the best that each item does for any condition in the same small group. An item's *ceilings*, one for each group, are
found once and remembered. Only the few groups whose bound reaches a logit that is already known need a real look. The
ceilings decide what is skipped, and never what is found, so the answer is that of the full search.
"""

import math
import threading
import warnings
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import embedding_bag

from .lexicon import ranges
from .phrase_encoder import LEAST_LENGTH, SHARPNESS, unit

_GROUP = 4  # conditions that follow each other in a catalog, and so are alike; with more, the bounds are loose
_STEPS = 126  # a ceiling is a cosine in this many steps, so that it fits a byte
_FEW_STRETCHES, _MANY_STRETCHES = 8, 32  # to find the best condition, and to find several; see `_floors`
_ROUNDING = 1e-3  # in logits; far more than float32 loses in a bound
_PADDING_PRIOR = -1e4  # of the rows that fill the last groups
_ITEMS_AT_ONCE = 192
_RUNS_AT_ONCE = 128
_REMEMBERED_CEILING_BYTES = 2**26
_REMEMBERED_ITEMS = 2**16
_REMEMBERED_RUNS = 2**15

_BEST = np.dtype([("logit", np.float32), ("condition", np.int32)])


class Items(NamedTuple):
    """What a note's runs are made of. The same name always means the same vector."""

    names: list[str]
    vectors: np.ndarray


class Runs(NamedTuple):
    items: np.ndarray  # those of all runs, end to end
    begins: np.ndarray  # where each run's begin, and one entry more

    def take(self, rows: np.ndarray) -> Runs:
        starts, ends = self.begins[rows], self.begins[rows + 1]
        return Runs(self.items[ranges(starts, ends)], np.append(0, (ends - starts).cumsum()))

    def sums(self, table: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """`table` has a row for each item, and `weights` an entry for each of `items`."""
        return embedding_bag(
            torch.from_numpy(self.items),
            torch.from_numpy(table),
            torch.from_numpy(self.begins),
            mode="sum",
            per_sample_weights=None if weights is None else torch.from_numpy(weights),
            include_last_offset=True,
        ).numpy()


class _Remembered[Value]:
    """Like `lru_cache`, for values that are cheaper to find many at a time."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.values: OrderedDict[Hashable, Value] = OrderedDict()
        self.lock = threading.Lock()

    def get(self, keys: Sequence[Hashable], find: Callable[[np.ndarray], Sequence[Value]], step: int) -> list[Value]:
        """`find` gives the values for up to `step` positions in `keys`."""
        with self.lock:
            missing = list({key: row for row, key in enumerate(keys) if key not in self.values}.values())
            for start in range(0, len(missing), step):
                rows = missing[start : start + step]
                self.values.update(zip([keys[row] for row in rows], find(np.array(rows)), strict=True))
            for key in keys:
                self.values.move_to_end(key)
            found = [self.values[key] for key in keys]
            while len(self.values) > self.most:
                self.values.popitem(last=False)
        return found


class NearestConditions:
    """A logit is `SHARPNESS` times the cosine with a condition's direction, plus the condition's prior."""

    def __init__(self, directions: np.ndarray, priors: np.ndarray) -> None:
        groups = math.ceil(len(priors) / _GROUP / _MANY_STRETCHES) * _MANY_STRETCHES
        # Shuffled, so that a run's best groups seldom lie in the same stretch.
        order = np.random.default_rng(0).permutation(groups)
        self.conditions = (order[:, None] * _GROUP + np.arange(_GROUP)).ravel()  # for each row of `keys`
        rows = np.argsort(self.conditions)[: len(priors)]
        keys = np.zeros((len(self.conditions), directions.shape[1] + 1), dtype=np.float32)
        keys[:, -1] = _PADDING_PRIOR
        keys[rows, :-1] = directions
        keys[rows, -1] = priors
        self.keys = torch.from_numpy(keys)
        self.best_priors = keys[:, -1].reshape(groups, _GROUP).max(axis=1)
        self._ceilings = _Remembered[np.ndarray](min(_REMEMBERED_CEILING_BYTES // groups, _REMEMBERED_ITEMS))
        self._answers: dict[int, _Remembered[bytes]] = {}  # by `count`
        with warnings.catch_warnings():  # torch says so at the first of them
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            torch.zeros(1, 1).to_sparse_csr()

    def top(self, runs: Runs, items: Items, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the numbers of each run's likeliest conditions, best first. Both are (runs, count), and
        `count` is at most the number of conditions."""
        ceilings = self.ceilings(runs, items)
        lengths = np.linalg.norm(items.vectors[:, :-1], axis=1)

        def search(rows: np.ndarray) -> list[bytes]:
            some = runs.take(rows)
            queries = some.sums(items.vectors)
            scales = SHARPNESS / np.linalg.norm(queries[:, :-1], axis=1).clip(LEAST_LENGTH)
            queries *= scales[:, None]
            queries[:, -1] = 1  # it takes the prior
            weights = lengths[some.items] * np.repeat(scales / _STEPS, np.diff(some.begins))
            return [row.tobytes() for row in self._search(queries, self._bounds(some, ceilings, weights), count)]

        names = tuple(items.names[item] for item in runs.items.tolist())
        keys = [names[begin:end] for begin, end in pairwise(runs.begins.tolist())]
        answers = self._answers.setdefault(count, _Remembered(_REMEMBERED_RUNS)).get(keys, search, _RUNS_AT_ONCE)
        best = np.frombuffer(b"".join(answers), dtype=_BEST).reshape(-1, count)
        return best["logit"], best["condition"]

    def ceilings(self, runs: Runs, items: Items) -> dict[int, np.ndarray]:
        """Of each item in these runs. New ones are found faster together than a few at a time."""
        used = np.unique(runs.items)
        found = self._ceilings.get(
            [items.names[item] for item in used.tolist()],
            lambda rows: self._find_ceilings(items.vectors[used[rows]]),
            _ITEMS_AT_ONCE,
        )
        return dict(zip(used.tolist(), found, strict=True))

    def _find_ceilings(self, vectors: np.ndarray) -> list[np.ndarray]:
        """For each item, its best cosine in each group, in `_STEPS`."""
        directions = torch.from_numpy(_STEPS * unit(vectors))
        # One member of every group at a time, since a table of all conditions would not fit the processor's cache.
        best = directions @ self.keys[::_GROUP, :-1].T
        for member in range(1, _GROUP):
            torch.maximum(best, directions @ self.keys[member::_GROUP, :-1].T, out=best)
        return [row.astype(np.int8) for row in best.ceil_().numpy()]

    def _bounds(self, runs: Runs, ceilings: dict[int, np.ndarray], weights: np.ndarray) -> np.ndarray:
        """(runs, groups): no condition of the group has a higher logit."""
        items, rows = np.unique(runs.items, return_inverse=True)
        table = np.stack([*(ceilings[item] for item in items.tolist()), self.best_priors], dtype=np.float32)
        # The priors are one more item of every run.
        ends = runs.begins[1:]
        with_priors = Runs(np.insert(rows, ends, len(items)), runs.begins + np.arange(len(runs.begins)))
        return with_priors.sums(table, np.insert(weights, ends, 1))

    def _search(self, queries: np.ndarray, bounds: np.ndarray, count: int) -> np.ndarray:
        floors = self._floors(queries, bounds, count) - _ROUNDING
        cells = np.flatnonzero(bounds >= floors[:, None])
        run = cells // bounds.shape[1]
        group = cells - run * bounds.shape[1]
        logits = self._logits(queries, run, group)
        pair, member = np.divmod(np.flatnonzero(logits >= floors[run, None]), _GROUP)
        run, logits, conditions = run[pair], logits[pair, member], self.conditions[group[pair] * _GROUP + member]
        order = np.lexsort((conditions, -logits, run))
        best = order[np.searchsorted(run, np.arange(len(queries)))[:, None] + np.arange(count)]
        found = np.empty(best.shape, dtype=_BEST)
        found["logit"], found["condition"] = logits[best], conditions[best]
        return found

    def _floors(self, queries: np.ndarray, bounds: np.ndarray, count: int) -> np.ndarray:
        """For each run, a logit that `count` conditions reach. The groups are cut into stretches, and the one with the
        highest bound in each is tried."""
        runs, groups = bounds.shape
        stretches = _FEW_STRETCHES if count == 1 else _MANY_STRETCHES
        if count > stretches * _GROUP:
            stretches = groups
        tried = bounds.reshape(runs, stretches, -1).argmax(axis=2) + np.arange(0, groups, groups // stretches)
        logits = self._logits(queries, np.repeat(np.arange(runs), stretches), tried.ravel())
        return np.sort(logits.reshape(runs, -1), axis=1)[:, -count]

    def _logits(self, queries: np.ndarray, run: np.ndarray, group: np.ndarray) -> np.ndarray:
        """(pairs, `_GROUP`), for pairs of a run and a group, sorted by both."""
        begins = torch.from_numpy(np.searchsorted(run, np.arange(len(queries) + 1)) * _GROUP)
        columns = torch.from_numpy(np.stack([group * _GROUP + member for member in range(_GROUP)], axis=1).ravel())
        shape = len(queries), len(self.keys)
        wanted = torch.sparse_csr_tensor(begins, columns, torch.zeros(len(columns)), shape, check_invariants=False)
        torch.sparse.sampled_addmm(wanted, torch.from_numpy(queries), self.keys.T, out=wanted)
        return wanted.values().numpy().reshape(-1, _GROUP)
