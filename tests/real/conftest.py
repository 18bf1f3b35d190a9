import os
from pathlib import Path

import pytest

from modeling_icd import load_coder
from modeling_icd.building import starter_checkpoint


@pytest.fixture(scope="session")
def starter():
    return load_coder(starter_checkpoint())


@pytest.fixture(scope="session")
def data():
    if "ICD_DATA_DIR" not in os.environ:
        pytest.skip("ICD_DATA_DIR does not name a folder with the corpora")
    return Path(os.environ["ICD_DATA_DIR"])
