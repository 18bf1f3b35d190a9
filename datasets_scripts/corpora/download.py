"""Fetching a public corpus from its publisher."""

import logging
import zipfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from modeling_icd.errors import InputError

logger = logging.getLogger(__name__)


def fetch(url: str, folder: Path) -> None:
    """Save a file in `folder`, and unpack it there if it is a zip."""
    logger.info("Downloading %s", url)
    path = folder / url.rpartition("/")[2]
    try:
        with urlopen(url, timeout=60) as reply:
            path.write_bytes(reply.read())
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                archive.extractall(folder)
    except (OSError, HTTPException, zipfile.BadZipFile) as error:
        raise InputError(f"{url}: the download failed ({error}); try again, or name a copy with --source") from None
