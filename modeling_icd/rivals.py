"""Which matches compete: for the same words of the note, or within one family of codes."""

import numpy as np
import torch

from .lexicon import Lexicon

RELATIONS = 8


def find_rivals(lexicon: Lexicon, codes: np.ndarray, claims: np.ndarray) -> np.ndarray:
    """From each match's code and (matches, places) claims to (3, pairs): a match, another, and their relation."""
    held = torch.from_numpy(claims).float()
    shared, sizes, family = (held @ held.T).numpy(), claims.sum(axis=1), lexicon.family[codes]
    one, other = np.nonzero((shared > 0) | (family[:, None] == family))
    common, apart = shared[one, other], codes[one] != codes[other]
    inside, around, kin = common == sizes[one], common == sizes[other], family[one] == family[other]
    relations = [
        apart & inside & ~around,  # the other says all this and more
        apart & inside & around,  # the same words
        apart & ~inside & around,  # a part of them
        apart & ~inside & ~around & (common > 0),
        apart & kin & (common > 0),
        apart & kin & (common == 0),
        (lexicon.parent[codes[one]] == codes[other]) | (lexicon.parent[codes[other]] == codes[one]),
        ~apart & (one != other),  # no rival, but a second witness
    ]
    relation, pair = np.nonzero(relations)
    return np.stack([one[pair], other[pair], relation]).astype(np.int16)
