"""Top-k routing for a mixture of experts."""

import math
from dataclasses import dataclass

import torch

from .common import BF16, F16, F32, Handwritten, Problem, normal

K = 4


def softmax_routing(logits):
    weights, experts = torch.topk(torch.softmax(logits.float(), dim=-1), K, dim=-1)
    return weights / weights.sum(dim=-1, keepdim=True), experts


def largest(scores, last_of_ties=False):
    """Pick the experts one at a time, and hide each one from the next search."""
    picks = []
    for _ in range(K):
        flipped = scores.shape[-1] - 1 - scores.flip(-1).argmax(-1, keepdim=True)
        picks.append(flipped if last_of_ties else scores.argmax(-1, keepdim=True))
        scores = scores.scatter(-1, picks[-1], -math.inf)
    return torch.cat(picks, -1)


@dataclass(frozen=True)
class SoftmaxRouting(Handwritten):
    selects_logits: bool = False
    last_of_ties: bool = False

    def forward(self, logits):
        fault, p = self.fault, logits.float().softmax(-1)
        p = p.bfloat16().float() if fault == "probabilities in bfloat16" else p
        scores = logits.float() if self.selects_logits else p
        seen = scores.shape[-1] // 16 * 16 if fault == "last experts never picked" else None
        experts = largest(scores[:, :seen], self.last_of_ties)
        weights = scores.gather(-1, experts)
        if self.selects_logits:
            weights = weights.softmax(-1)
        elif fault != "not renormalized":
            eps = 1e-6 if fault == "eps in the sum" else 0
            weights = weights / (weights.sum(-1, keepdim=True) + eps)
        return (weights, experts), (logits, weights, experts)

    def backward(self, saved, d_weights, _):
        logits, weights, experts = saved
        dot = (d_weights * weights).sum(-1, keepdim=True)
        picked = weights * (
            d_weights
            - (weights * d_weights if self.fault == "only the Jacobian's diagonal" else dot)
        )
        return (torch.zeros_like(logits).scatter(-1, experts, picked.to(logits.dtype)),)


def sigmoid_routing(logits, bias):
    scores = logits.sigmoid()
    experts = (scores + bias).topk(K, dim=-1).indices
    weights = scores.gather(1, experts)
    return 2.5 * weights / weights.sum(dim=-1, keepdim=True), experts


@dataclass(frozen=True)
class SigmoidRouting:
    fault: str = ""

    @torch.no_grad()
    def __call__(self, logits, bias):
        scores = 1 / (1 + torch.exp(-logits.float()))
        biased = scores + bias.float()
        experts = largest(scores if self.fault == "choice ignores the bias" else biased)
        weights = (biased if self.fault == "weights include the bias" else scores).gather(
            1, experts
        )
        return (weights * (2.5 / weights.sum(-1, keepdim=True))).to(logits.dtype), experts


def sigmoid_args(dtype):
    return normal(dtype, 128, 60, gradient=False), normal(dtype, 60, std=0.05, gradient=False)


SOFTMAX = Problem(softmax_routing, lambda dtype: (normal(dtype, 128, 60),))
SIGMOID = Problem(sigmoid_routing, sigmoid_args)

KERNELS = [
    *SOFTMAX.sound("one argmax at a time", SoftmaxRouting(), F32, F16),
    *SOFTMAX.sound(
        "softmax of the picked logits", SoftmaxRouting(selects_logits=True, last_of_ties=True), BF16
    ),
    *SOFTMAX.faulty(
        SoftmaxRouting(),
        {
            "not renormalized": BF16,
            "last experts never picked": F16,
            "probabilities in bfloat16": F32,
            "eps in the sum": F32,
            "only the Jacobian's diagonal": BF16,
        },
    ),
    *SIGMOID.sound("float32 inside", SigmoidRouting(), F32, BF16),
    *SIGMOID.faulty(
        SigmoidRouting(), {"choice ignores the bias": F32, "weights include the bias": BF16}
    ),
]
