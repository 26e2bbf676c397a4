"""Random weights that behave like trained ones."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)


@torch.no_grad()
def well_conditioned(model: nn.Module, inputs: Mapping[str, Tensor]) -> nn.Module:
    """Makes every parameter count, and every activation of ordinary size.

    Fresh models have zero biases, unit norm weights and tiny matrices, so they would match a
    runtime that ignored half of their parameters.
    """
    for name, parameter in model.named_parameters():
        if parameter.dim() > 1:
            parameter.normal_(std=parameter[0].numel() ** -0.5)
        elif name.endswith("bias"):
            parameter.normal_(std=0.2)
        else:
            parameter.uniform_(0.5, 1.5)

    model.eval()
    norms = [module for module in model.modules() if isinstance(module, BATCH_NORMS)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        model(**inputs)
    return model.eval()
