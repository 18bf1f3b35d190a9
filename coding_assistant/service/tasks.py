"""What the model is asked to do with a note, in the service's own process or in its worker."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from modeling_icd import ICDCodingPipeline
from modeling_icd.assisting.checking import Assigned, checker_of
from modeling_icd.text.inputs import NoteInput


class Task(NamedTuple):
    note: NoteInput
    top_k: int | None
    assigned: Assigned | None = None  # codes to check against the note


def answers(coder: ICDCodingPipeline, tasks: Sequence[Task]) -> list[Any]:
    """For each task its check, or else its result and prediction. All must have the same `top_k`."""
    found: list[Any] = []
    scored = coder.scored([task.note for task in tasks], top_k=tasks[0].top_k, num_workers=0)
    for (note, _, assigned), (result, prediction) in zip(tasks, scored, strict=True):
        if assigned is None:
            found.append((result, prediction))
        else:
            found.append(
                checker_of(coder.model).judge(result, prediction, assigned, note.date, note.text, note.patient)
            )
    return found


def answer(coder: ICDCodingPipeline, task: Task) -> Any:
    return answers(coder, [task])[0]
