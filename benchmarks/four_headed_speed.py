"""All four answers from one FourHeadedForICD, against four mini-PLM-ICD models: Lenc et al.'s tables 1 and 6.

python -m benchmarks.four_headed_speed

The weights are random, which changes no time. Both sides run this package's code, from token ids to each head's logits.
"""

from typing import Any

import torch
from transformers import BertConfig

from modeling_icd import FourHeadedConfig, FourHeadedForICD
from modeling_icd.processing import chunk_bounds
from trainer_scripts.pretraining import MINI_TRANSFORMER, Pretraining

from .measuring import median_seconds

CODES = {"main3": 1673, "main4": 9278, "all3": 1673, "all4": 9278}
TOKENS, CHUNK = (117, 508, 2984), 256
MODELS: dict[str, tuple[str, dict[str, Any]]] = {  # with the paper's millions of parameters
    "mini-transformer, 3 characters": ("15.1", {"heads": ["all3"], "pooling": "cls"}),
    "mini-transformer, 4 characters": ("17.0", {"heads": ["all4"], "pooling": "cls"}),
    "[CLS]+[SEP], 3 characters": ("15.6", {"heads": ["all3"], "pooling": "cls+sep"}),
    "[CLS]+[SEP], 4 characters": ("19.5", {"heads": ["all4"], "pooling": "cls+sep"}),
    "mini-PLM-ICD, 3 characters": ("15.6", {"heads": ["all3"]}),
    "mini-PLM-ICD, 4 characters": ("19.5", {"heads": ["all4"]}),
    "Four-headed": ("26.0", {}),
    "Four-headed with CorNet": ("115.7", {"cornet": 2048}),
}


def build(**settings: Any) -> FourHeadedForICD:
    encoder = BertConfig(vocab_size=Pretraining.vocabulary_size, **MINI_TRANSFORMER)
    shapes = {name: [size] for name, size in CODES.items()}
    return FourHeadedForICD(
        FourHeadedConfig(
            encoder_config=encoder, lexical=False, table_shapes=shapes, attn_implementation="sdpa", **settings
        )
    ).eval()


@torch.no_grad()
def answer(models: list[FourHeadedForICD], mask: torch.Tensor) -> None:
    for model in models:
        model.head_logits(model.encode(torch.randint(5, 1000, mask.shape), mask)[0])


def main() -> None:
    print("| Model | Millions of parameters | In the paper |")
    for name, (theirs, settings) in MODELS.items():
        print(f"| {name} | {build(**settings).num_parameters() / 1e6:.1f} | {theirs} |")
    ours, separate = [build()], [build(heads=[name], main_pooling="laat") for name in CODES]
    print("| Tokens | Four models, ms | Four-headed, ms | Speed |")
    for tokens in TOKENS:
        lengths = torch.tensor([end - start + 2 for start, end in chunk_bounds(tokens, CHUNK - 2, 0)])
        mask = (torch.arange(lengths[0]) < lengths[:, None]).long()[None]
        seconds = median_seconds(
            {"four": lambda mask=mask: answer(separate, mask), "one": lambda mask=mask: answer(ours, mask)}, rounds=9
        )
        four, one = (1000 * each for each in seconds.values())
        print(f"| {tokens:,} | {four:.0f} | {one:.0f} | {four / one:.1f}x |")


if __name__ == "__main__":
    main()
