"""The base of the `evaluate` modules."""

from typing import Any

import datasets
import evaluate


class ArrayMetric(evaluate.Metric):
    """A subclass has a docstring and a `_compute`."""

    references = datasets.List(datasets.Value("float64"))

    def _info(self) -> evaluate.MetricInfo:
        features = datasets.Features(predictions=datasets.List(datasets.Value("float64")), references=self.references)
        return evaluate.MetricInfo(description=self.__doc__, citation="", features=features)

    def compute(self, *, predictions: Any = None, references: Any = None, **options: Any) -> Any:
        """Compute the metric. Arrays go straight to NumPy, unless batches were added or other processes take part."""
        if predictions is None or self.writer is not None or self.num_process > 1:
            return super().compute(predictions=predictions, references=references, **options)
        return self._compute(predictions=predictions, references=references, **options)
