"""The `icd-coding` pipeline. The command line and the evaluation both go through it."""

import datetime
from collections.abc import Iterable, Iterator
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from transformers import Pipeline

from .checkpoint.loading import load_model
from .checkpoint.remote_code import IS_REMOTE
from .configuration import TASK
from .cores import map_on_cores, processes_for
from .decoding.arrow_types import with_typed_lists
from .decoding.dating import EditionWarning, dated_result
from .decoding.predictions import Prediction
from .decoding.results import Result, note_result
from .errors import InputError
from .guidelines.encounter import Circumstances
from .text.dates import read_date
from .text.inputs import NoteInput, is_one_note, is_stream, note_inputs
from .text.joined_notes import in_own_note
from .text.setting import Setting, read_setting

# A batch ends at whichever of these it reaches first.
_BATCH_NOTES = 16
_BATCH_CHARACTERS = 30_000
_CHARACTERS_WITHOUT_ENCODER = 2_000  # nothing gains from a batch then, and small ones keep all cores busy to the end
_PROCESS_BYTES = 2**30  # what a process needs beside the model's weights

Scored = tuple[Result, Prediction]


def _in_batches(notes: Iterable[NoteInput], size: int, most_characters: int) -> Iterator[list[NoteInput]]:
    """Short notes share a batch, and long ones do not, so memory follows the longest note alone."""
    batch: list[NoteInput] = []
    characters = 0
    for note in notes:
        batch.append(note)
        characters += len(note.text)
        if len(batch) >= size or characters >= most_characters:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


def _check_workers(num_workers: object) -> None:
    if num_workers is not None and (not isinstance(num_workers, int) or num_workers < 0):
        raise InputError(f"num_workers must be a whole number of at least 0, not {num_workers!r}")


class ICDCodingPipeline(Pipeline):
    """A note in, its codes out, best first, each with its probability and evidence.

    A string, or a record with a `text`, gives one result. A list, a column or a table gives a list. A generator or a
    torch dataset gives an iterator. A record's `id` comes back in its result, and its `age` and `sex` win
    over what its note says. Records that share an `encounter_id` are coded together, and give one result with that id.

    These options go to a call, or to the constructor for every call:
        top_k: Give this many of the best codes, suggested or not. By default a result holds the suggested ones.
        threshold: Suggest codes from this probability up, in place of the model's own thresholds.
        precision: Suggest fewer, so that at least this share is right. `model.config.at_precision` tells what recall
            is left.
        setting: `inpatient`, `outpatient` or `findings`; by default the first for a note whose headings show a stay,
            and else the second. A record's own `setting` wins over this.
        date: The day whose code set applies, such as "2026-10-01"; by default today. A record's own `date` wins.
        num_workers: The most processes that may help with a long job on a CPU; by default one for each further core.
    """

    _load_processor = None  # optional: without one, the pipeline takes the model's own
    _load_tokenizer = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __init__(self, model: Any, *args: Any, processor: Any = None, **kwargs: Any) -> None:
        super().__init__(model, *args, processor=processor or model.processor, **kwargs)
        self._warn_of_edition = EditionWarning()
        _check_workers(self._num_workers)
        if self.device.type != "cpu" and getattr(self.model, "hf_device_map", None) is None:
            self.model.place(self.device)

    @property
    def setting(self) -> Setting | None:
        """The setting of a note for which neither its record nor the call names one. None leaves it to the note."""
        return self._forward_params.get("setting")

    def day_of(self, date: datetime.date | None = None) -> datetime.date:
        """The day whose code set applies to a note with this date, or with none."""
        return date or self._forward_params.get("date") or datetime.date.today()

    def _sanitize_parameters(
        self,
        top_k: int | None = None,
        threshold: float | None = None,
        precision: float | None = None,
        setting: str | None = None,
        date: datetime.date | str | None = None,
    ) -> tuple[dict, dict, dict]:
        """The options of `preprocess`, `forward` and `postprocess`, as transformers asks for them."""
        options: dict[str, Any] = {}
        if top_k is not None:
            if not isinstance(top_k, Integral) or top_k < 1:
                raise InputError(f"top_k must be a whole number of at least 1, not {top_k!r}")
            options["top_k"] = int(top_k)
        if threshold is not None and precision is not None:
            raise InputError("give threshold or precision, not both: a precision chooses the threshold")
        if threshold is not None:
            if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
                raise InputError(f"threshold must be above 0 and at most 1, such as 0.9, and cannot be {threshold!r}")
            options["threshold"] = float(threshold)
        if precision is not None:
            options["threshold"], _ = self.model.config.at_precision(precision)
        named_setting = read_setting(setting)
        if named_setting is not None:
            options["setting"] = named_setting
        day = read_date(date)
        if day is not None:
            options["date"] = day
        return {}, options, {}

    def __call__(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Any:
        if is_one_note(inputs):
            result, _ = next(self.scored(inputs, batch_size, **options))
            return result
        if is_stream(inputs):
            return (result for result, _ in self.scored(inputs, batch_size, **options))
        notes = list(note_inputs(inputs))  # a bad row is found before any time is spent on the others
        return [result for result, _ in self.scored(notes, batch_size, **options)]

    def scored(self, inputs: Any, batch_size: int | None = None, **options: Any) -> Iterator[Scored]:
        """Each note's result, with the probability of every code that the model scored."""
        batches = self.scored_batches(inputs, batch_size, **options)
        return (scored for batch in batches for scored in batch)

    def scored_batches(
        self, inputs: Any, batch_size: int | None = None, num_workers: int | None = None, **options: Any
    ) -> Iterator[list[Scored]]:
        """As `scored`, a batch at a time."""
        _check_workers(num_workers)
        _, given, _ = self._sanitize_parameters(**options)
        options = self._forward_params | given
        dated = self._with_warnings(self.batches(inputs, batch_size), options.get("date"))
        processes = 1 if is_one_note(inputs) else self.processes(num_workers)
        tasks = list(dated) if isinstance(inputs, list) else dated
        run = partial(self._run, options=options)
        return map_on_cores(run, tasks, processes, may_fork=not self.model.needs_states)

    def batches(self, inputs: Any, batch_size: int | None = None) -> Iterator[list[NoteInput]]:
        """The notes, as they are coded together."""
        characters = _BATCH_CHARACTERS if self.model.needs_states else _CHARACTERS_WITHOUT_ENCODER
        return _in_batches(note_inputs(inputs), batch_size or self._batch_size or _BATCH_NOTES, characters)

    def _with_warnings(
        self, batches: Iterable[list[NoteInput]], date: datetime.date | None
    ) -> Iterator[list[NoteInput]]:
        """They are given here, since nobody reads a worker's log."""
        for batch in batches:
            for note in batch:
                self._warn_of_edition(self.model, self.day_of(note.date or date))
            yield batch

    def processes(self, num_workers: int | None = None) -> int:
        """How many may share a long job, this one among them."""
        if IS_REMOTE or self.device.type != "cpu":
            return 1
        if num_workers is None:
            num_workers = self._num_workers
        if num_workers is not None:
            return num_workers + 1
        weights = sum(tensor.nbytes for tensor in (*self.model.parameters(), *self.model.buffers()))
        return processes_for(_PROCESS_BYTES + weights)

    def _run(self, batch: list[NoteInput], options: dict[str, Any]) -> list[Scored]:
        return list(self.postprocess(self.forward(self.preprocess(batch), **options)))

    def preprocess(self, notes: list[NoteInput]) -> dict[str, Any]:
        process = self.processor if self.model.needs_states else self.processor.without_tokens
        return {"notes": notes, "tensors": process(text=[note.text for note in notes])}

    def forward(self, batch: dict[str, Any], **options: Any) -> dict[str, Any]:
        """Unlike the base class, this leaves the tensors on the CPU, where the model sorts the chunks and reads the
        text."""
        with self.device_placement(), self.get_inference_context()():
            return self._forward(batch, **options)

    def _forward(
        self,
        batch: dict[str, Any],
        setting: Setting | None = None,
        date: datetime.date | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        tensors = batch["tensors"]
        circumstances = [Circumstances(note.setting or setting, note.patient) for note in batch["notes"]]
        output = self.model(**tensors, circumstances=circumstances, output_note_scores=True)
        results = []
        predictions = []
        for row, (note, scores) in enumerate(zip(batch["notes"], output.note_scores, strict=True)):
            is_token = tensors["attention_mask"][row] > 0
            result = note_result(self.model, scores, note.text, tensors["offsets"][row][is_token].numpy(), **options)
            results.append(dated_result(result, self.model, self.day_of(note.date or date)))
            predictions.append(Prediction.of(self.model, scores, result))
        return {"notes": batch["notes"], "results": results, "predictions": predictions}

    def postprocess(self, batch: dict[str, Any]) -> Iterator[Scored]:
        for note, result, prediction in zip(batch["notes"], batch["results"], batch["predictions"], strict=True):
            for entry in result["codes"] if note.notes else ():
                entry["evidence"] = [in_own_note(evidence, note.notes) for evidence in entry["evidence"]]
            identity = {} if note.id is None else {"id": note.id}
            yield identity | with_typed_lists(result), prediction

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        """Write an ordinary checkpoint. The base class would write one that loads only with `trust_remote_code`."""
        self.model.set_processor(self.processor)
        self.model.save_pretrained(save_directory, **kwargs)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        self.model.set_processor(self.processor)
        return self.model.push_to_hub(repo_id, **options)


def load_coder(
    checkpoint: str | Path | None = None, base: str | Path | None = None, **options: Any
) -> ICDCodingPipeline:
    """The pipeline for a folder or a repository on the Hub, or else for the starter model.

    Args:
        base: Where an adapter's base has moved to.
        options: Those of the pipeline, such as `device` or `threshold`.
    """
    return ICDCodingPipeline(model=load_model(checkpoint, base), task=TASK, **options)
