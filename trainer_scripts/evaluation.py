"""Scoring a checkpoint on coded records, through the pipeline that users call."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import tee
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from datasets_scripts.records import Record
from evaluate_metrics import Ranking, evidence_scores, macro_scores, micro_scores
from modeling_icd.codes import Code, System
from modeling_icd.errors import InputError
from modeling_icd.pipeline import ICDCodingPipeline

from .predictions import Prediction, score_table

_KS = (5, 8, 15)


def evaluate(coder: ICDCodingPipeline, records: Iterable[Record]) -> dict[str, Any]:
    """F1 is of the codes that are suggested. A true code that the model cannot output is a miss."""
    catalog = coder.model.catalog
    records, notes = tee(records)
    predictions, kept = [], []
    shown: dict[Any, tuple[int, int]] = {}
    scored = zip(records, coder.scored(note.text for note in notes), strict=True)
    for row, (record, (result, columns, probabilities)) in enumerate(
        tqdm(scored, "Coding", unit=" notes", disable=None)
    ):
        entries = {Code(System(entry["system"]), entry["code"]): entry for entry in result["codes"]}
        predictions.append(
            Prediction(columns, probabilities, np.isin(columns, [catalog.index[code] for code in entries]))
        )
        shown |= {(row, code): _first_span(entry) for code, entry in entries.items()}
        kept.append(replace(record, text=""))
    if not any(record.codes for record in kept):
        raise InputError("no record has a code, so there is nothing to score against")
    codes, truth, scores, suggested = score_table(predictions, [record.codes for record in kept], catalog)
    ranking = Ranking(truth, scores)
    figures: dict[str, Any] = {
        "notes": len(kept),
        "true_codes": int(truth.sum()),
        "suggested_codes": int(suggested.sum()),
    }
    figures["true_codes_outside_model"] = int(truth[:, : len(codes)][:, [code not in catalog for code in codes]].sum())
    for name, metric in (("micro", micro_scores), ("macro", macro_scores)):
        figures |= {f"{name}_{part}": value for part, value in metric(truth, suggested)._asdict().items()}
    figures |= {f"precision_at_{k}": float(ranking.precision_at(k).mean()) for k in _KS}
    figures["map"] = ranking.mean_over_coded(ranking.average_precision())
    marked: dict[Any, list[tuple[int, int]]] = defaultdict(list)
    for row, record in enumerate(kept):
        for span in record.evidence:
            marked[row, span.code].append(span.extent)
    if marked:
        figures |= {f"evidence_{part}": value for part, value in evidence_scores(marked, shown)._asdict().items()}
    return figures


def _first_span(entry: dict[str, Any]) -> tuple[int, int]:
    return next(((span["start"], span["end"]) for span in entry["evidence"]), (0, 0))
