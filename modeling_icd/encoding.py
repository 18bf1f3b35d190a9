"""Running the encoder with no padding: sequences of one length share a batch, whatever note they come from."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from .kernels import FastProducts

_BATCH_TOKENS = {"cpu": 1024}  # a CPU is fastest while a batch's activations fit its cache
_ACCELERATOR_BATCH_TOKENS = 32768


class NoteStates(NamedTuple):
    """A note's encoded chunks, end to end."""

    states: Tensor  # (tokens, hidden)
    lengths: list[int]  # tokens in each chunk


def encode_sequences(encoder: Any, input_ids: Tensor, lengths: Tensor) -> Tensor:
    """(sequences, longest) ids and their lengths, on the CPU, in; the real tokens' states, end to end, out."""
    budget = _BATCH_TOKENS.get(input_ids.device.type, _ACCELERATOR_BATCH_TOKENS)
    starts = lengths.cumsum(0) - lengths
    states, places = [], []
    for length in lengths.unique().tolist():
        for rows in (lengths == length).nonzero()[:, 0].split(max(1, budget // length)):
            # Checkpointing runs the layers again outside this context, and must meet the same operations there.
            with (
                nullcontext()
                if encoder.training and getattr(encoder, "is_activation_checkpointing", True)
                else FastProducts()
            ):
                states.append(encoder(input_ids=input_ids[rows, :length]).last_hidden_state.flatten(0, 1))
            places.append((starts[rows, None] + torch.arange(length)).flatten())
    return torch.cat(states)[torch.cat(places).argsort()].float()


def encode_notes(encoder: Any, input_ids: Tensor, attention_mask: Tensor) -> list[NoteStates]:
    """Encode the processor's (notes, chunks, tokens) ids. With no encoder, the states have no width."""
    lengths = attention_mask.sum(-1).cpu()  # (notes, chunks)
    real = lengths > 0
    if encoder is not None and real.any():
        states = encode_sequences(encoder, input_ids[real], lengths[real])
    else:
        states = torch.zeros(int(lengths.sum()), 0, device=input_ids.device)
    notes = zip(states.split(lengths.sum(1).tolist()), lengths.tolist(), strict=True)
    return [NoteStates(note, [length for length in chunks if length]) for note, chunks in notes]


@torch.no_grad()
def embed_texts(encoder: Any, tokenizer: Any, texts: Sequence[str], mean: bool = True) -> Tensor:
    """One vector for each short text: its normalised mean state, or else its [CLS] state."""
    ids = tokenizer(list(texts), truncation=True, max_length=min(64, encoder.config.max_position_embeddings - 2))
    rows = [torch.tensor(row) for row in ids["input_ids"]]
    lengths = torch.tensor([len(row) for row in rows])
    states = encode_sequences(encoder, pad_sequence(rows, batch_first=True).to(encoder.device), lengths).cpu()
    if not mean:
        return states[lengths.cumsum(0) - lengths]
    return nn.functional.normalize(torch.segment_reduce(states, "mean", lengths=lengths), dim=-1)
