"""Loss terms that leave out whatever a label does not define."""

import torch
from torch import Tensor, nn


def masked_mean(values: Tensor, where: Tensor) -> Tensor:
    """The mean of `values` where `where` holds; zero if that is nowhere."""
    return (values * where).sum() / where.sum().clamp(min=1)


def silhouette_loss(logits: Tensor, mask: Tensor, has_mask: Tensor) -> Tensor:
    """Cross-entropy plus Dice's loss, which keeps a small object from being outvoted."""
    truth, belief = mask.float(), logits.sigmoid()
    entropy = nn.functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    dice = 1 - (2 * (belief * truth).sum((1, 2)) + 1) / ((belief + truth).sum((1, 2)) + 1)
    return masked_mean(entropy.mean((1, 2)) + dice, has_mask)


def relative_loss(depth: Tensor, grey: Tensor) -> Tensor:
    """One plus the correlation of `depth` with a label in which near is bright.

    It ignores scale and offset, so a label that is not in metres cannot move the metres.
    """
    defined = (grey > 0).flatten(1)
    pair = torch.stack([depth, grey]).flatten(2) * defined
    pair = (pair - pair.sum(2, keepdim=True) / defined.sum(1, keepdim=True).clamp(min=1)) * defined
    correlation = nn.functional.cosine_similarity(pair[0], pair[1], eps=1e-3)
    return masked_mean(1 + correlation, defined.any(1))
