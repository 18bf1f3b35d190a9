import pytest
import torch

from modeling_icd.kernels import FastProducts, by_head


@pytest.mark.parametrize("shape", [(5, 40), (200, 40), (3, 70, 40)])
def test_the_fast_product_and_its_gradients_are_torchs(shape):
    layer, inputs = torch.nn.Linear(40, 128), torch.randn(shape, requires_grad=True)
    with FastProducts():
        ours = layer(inputs)
    theirs, sources = layer(inputs), [inputs, *layer.parameters()]
    results = [(output, *torch.autograd.grad(output.square().sum(), sources)) for output in (ours, theirs)]
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)


def test_products_by_head():
    rows, others = torch.randn(100, 3, 8), torch.randn(120, 3, 8)
    torch.testing.assert_close(by_head(rows, others), (rows[:, None] * others).sum(-1).mT, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("options", [{}, {"scale": 0.1}, {"is_causal": True}, {"attn_mask": torch.eye(500) > 0}])
def test_attention_is_torchs(options):
    parts, attention = torch.randn(3, 2, 6, 500, 8), torch.nn.functional.scaled_dot_product_attention
    with torch.no_grad(), FastProducts():
        ours = attention(*parts, **options)
    torch.testing.assert_close(ours, attention(*parts, **options), atol=1e-5, rtol=1e-4)
