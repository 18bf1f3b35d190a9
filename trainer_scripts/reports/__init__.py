"""Pages and charts that stand alone: they run no script, and load nothing."""

from .charts import prevalence_chart
from .evaluation_report import evaluation_report

__all__ = ["evaluation_report", "prevalence_chart"]
