"""Importing OpenVINO and NNCF, which are optional, and which report their use unless they are told not to."""

import os
from importlib import import_module
from typing import Any

from ..errors import InputError


def load_library(name: str) -> Any:
    os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"  # the import itself would send an event
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"int8 needs {name}; install modeling-icd with its extra, as in pip install '.[int8]'"
        ) from None
