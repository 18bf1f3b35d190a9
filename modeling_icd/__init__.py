"""ICD coding with Hugging Face models. Importing this registers the Auto classes and the `icd-coding` pipeline."""

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .catalog import Catalog
from .codes import Code, System
from .configuration import ChunkedMSAMConfig
from .errors import InputError
from .loading import TASK, load_coder
from .modeling_msam import ChunkedMSAMForICD
from .pipeline import ICDCodingPipeline
from .processing import ICDProcessor

__all__ = [
    "Catalog",
    "ChunkedMSAMConfig",
    "ChunkedMSAMForICD",
    "Code",
    "ICDCodingPipeline",
    "ICDProcessor",
    "InputError",
    "System",
    "load_coder",
]

AutoConfig.register(ChunkedMSAMConfig.model_type, ChunkedMSAMConfig)
AutoModel.register(ChunkedMSAMConfig, ChunkedMSAMForICD)
AutoProcessor.register(ChunkedMSAMConfig, ICDProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, ICDCodingPipeline, pt_model=AutoModel, type="text")
