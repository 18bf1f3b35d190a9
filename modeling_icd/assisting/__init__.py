"""What a coder needs beside suggestions: a check of assigned codes, and a search of the catalog."""

from .checking import Assigned, Checker, check
from .search import CatalogSearch

__all__ = ["Assigned", "CatalogSearch", "Checker", "check"]
