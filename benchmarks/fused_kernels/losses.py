"""Linear + cross entropy, and the KL and Jensen-Shannon losses of distillation."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from .common import BF16, F16, F32, Handwritten, Problem, normal, running_sum, tiled_sum, tiles

CAP, SMOOTHING, IGNORED, TEMPERATURE, BETA, BLOCK = 30.0, 0.1, -100, 2.0, 0.3, 256


def linear_cross_entropy(hidden, weight, labels):
    logits = F.linear(hidden, weight).float()
    logits = CAP * torch.tanh(logits / CAP)
    return F.cross_entropy(logits, labels, ignore_index=IGNORED, label_smoothing=SMOOTHING)


def linear_cross_entropy_by_hand(hidden, weight, labels):
    logits = torch.tanh(hidden.float() @ weight.float().T / CAP) * CAP
    logs, counted = logits.log_softmax(-1), labels != IGNORED
    picked = logs.gather(1, labels.clamp(min=0)[:, None]).squeeze(1)
    losses = -(1 - SMOOTHING) * picked - SMOOTHING * logs.mean(-1)
    return (losses * counted).sum() / counted.sum()


@dataclass(frozen=True)
class LinearCrossEntropy(Handwritten):
    """Works through the vocabulary in tiles, and computes the logits again for the gradients."""

    rounds_logits: bool = False
    fixed_maximum: bool = False
    """No capped logit is above the cap, and none so far below it that float32 underflows."""

    def logits(self, hidden, weight):
        raw = hidden.float() @ weight.float().T
        raw = raw.to(hidden.dtype).float() if self.rounds_logits else raw
        return raw, CAP * torch.tanh(raw * (1 / CAP))

    def targets(self, labels, tile, classes):
        hit = (labels[:, None] == torch.arange(tile.start, tile.stop)).float()
        if self.fault == "smoothing over the other classes":
            return hit * (1 - SMOOTHING) + (1 - hit) * (SMOOTHING / (classes - 1))
        return hit * (1 - SMOOTHING) + SMOOTHING / classes

    def forward(self, hidden, weight, labels):
        fault, classes = self.fault, len(weight)
        top, total, picked = torch.tensor(CAP if self.fixed_maximum else -math.inf), 0, 0
        for tile in tiles(classes, BLOCK):
            raw, logits = self.logits(hidden, weight[tile])
            chosen = raw if fault == "target's logit not capped" else logits
            picked = picked + (chosen * self.targets(labels, tile, classes)).sum(-1, keepdim=True)
            if fault == "sum misses the last classes" and logits.shape[1] < BLOCK:
                continue
            new = top if self.fixed_maximum else torch.maximum(top, logits.amax(-1, keepdim=True))
            top, total = new, total * (top - new).exp() + (logits - new).exp().sum(-1, keepdim=True)
        lse, counted = top + total.log(), (labels != IGNORED)[:, None]
        lse = lse.bfloat16().float() if fault == "log-sum-exp in bfloat16" else lse
        count = torch.tensor(len(labels)) if fault == "ignored rows count" else counted.sum()
        return ((lse - picked) * counted).sum() / count, (hidden, weight, labels, lse, count)

    def backward(self, saved, d_loss):
        (hidden, weight, labels, lse, count), fault = saved, self.fault
        counted = (labels != IGNORED)[:, None] | (fault == "ignored rows get a gradient")
        factor = counted * (1 if fault == "upstream taken to be 1" else d_loss) / count
        d_hidden, d_weight = 0, torch.empty_like(weight)
        for tile in tiles(len(weight), BLOCK):
            _, logits = self.logits(hidden, weight[tile])
            targets = self.targets(labels, tile, len(weight))
            targets = targets.round() if fault == "gradient lacks the smoothing" else targets
            slope = 1 if fault == "gradient lacks the cap's slope" else 1 - (logits / CAP) ** 2
            d_raw = ((logits - lse).exp() - targets) * slope * factor
            d_raw = d_raw.to(hidden.dtype).float() if self.rounds_logits else d_raw
            d_hidden = d_hidden + d_raw @ weight[tile].float()
            d_weight[tile] = d_raw.T @ hidden.float()
        return d_hidden.to(hidden.dtype), d_weight


def cross_entropy_in_chunks(hidden, weight, labels):
    total = 0
    for rows in tiles(len(labels), 16):
        logits = CAP * torch.tanh((hidden[rows] @ weight.T).float() / CAP)
        options = {"ignore_index": IGNORED, "label_smoothing": SMOOTHING, "reduction": "sum"}
        total = total + F.cross_entropy(logits, labels[rows], **options)
    return total / (labels != IGNORED).sum()


def distillation_kl(student, teacher):
    logs, wanted = F.log_softmax(student / TEMPERATURE, -1), F.softmax(teacher / TEMPERATURE, -1)
    return F.kl_div(logs, wanted, reduction="batchmean") * TEMPERATURE**2


def log_probabilities(x):
    shifted = x - x.amax(-1, keepdim=True)
    return shifted - tiled_sum(shifted.exp(), -1, BLOCK).log()


@dataclass(frozen=True)
class Kl(Handwritten):
    as_two_sums: bool = False

    def forward(self, student, teacher):
        fault = self.fault
        log_q, log_p = (log_probabilities(x.float() / TEMPERATURE) for x in (student, teacher))
        p, q = log_p.exp(), log_q.exp()
        terms = q * (log_q - log_p) if fault == "arguments reversed" else p * (log_p - log_q)
        if fault == "eps inside the logarithms":
            terms = p * ((p + 1e-6).log() - (q + 1e-6).log())
        if self.as_two_sums:
            rows = (p * log_p).sum(-1) - (p * log_q).sum(-1)
        elif fault == "sum in the half type":
            rows = running_sum(terms, -1, student.dtype)
        else:
            rows = tiled_sum(terms, -1, BLOCK, fault == "sum misses the tail")
        return (rows.mean() * TEMPERATURE**2).to(student.dtype), (q - p,)

    def backward(self, saved, d_loss):
        (difference,) = saved
        power = 2 if self.fault == "gradient lacks 1 / temperature" else 1
        factor = d_loss.float() * TEMPERATURE**power / len(difference)
        return ((difference * factor).to(d_loss.dtype),)


def jensen_shannon(student, teacher):
    log_q, log_p = student.float().log_softmax(-1), teacher.float().log_softmax(-1)
    log_m = torch.log(BETA * log_p.exp() + (1 - BETA) * log_q.exp())
    to_p = F.kl_div(log_m, log_p, reduction="none", log_target=True).sum(-1)
    to_q = F.kl_div(log_m, log_q, reduction="none", log_target=True).sum(-1)
    return BETA * to_p + (1 - BETA) * to_q


@dataclass(frozen=True)
class JensenShannon(Handwritten):
    in_logs: bool = False

    def forward(self, student, teacher):
        log_q, log_p = log_probabilities(student.float()), log_probabilities(teacher.float())
        share = 0.5 if self.fault == "mixture ignores beta" else BETA
        if self.in_logs:
            log_m = torch.logaddexp(log_p + math.log(share), log_q + math.log1p(-share))
        else:
            log_m = torch.lerp(log_q.exp(), log_p.exp(), share).log()
        slope = (1 - BETA) * (log_q - log_m)
        terms = BETA * log_p.exp() * (log_p - log_m) + log_q.exp() * slope
        return tiled_sum(terms, -1, BLOCK)[:, 0], (student, log_q.exp(), slope)

    def backward(self, saved, d_loss):
        student, q, slope = saved
        if self.fault != "gradient stops at the log-probabilities":
            slope = slope - (q * slope).sum(-1, keepdim=True)
        return ((q * slope * d_loss[:, None]).to(student.dtype),)


def linear_args(dtype):
    labels = torch.randint(1000, (48,))
    labels[::7] = IGNORED
    return normal(dtype, 48, 64), normal(dtype, 1000, 64, std=0.25), labels


def distillation_args(dtype):
    return normal(dtype, 16, 3000, std=2), normal(dtype, 16, 3000, std=2, gradient=False)


LINEAR = Problem(linear_cross_entropy, linear_args)
BY_HAND = Problem(linear_cross_entropy_by_hand, linear_args)
KL, JSD = Problem(distillation_kl, distillation_args), Problem(jensen_shannon, distillation_args)

KERNELS = [
    *LINEAR.sound("online over the vocabulary", LinearCrossEntropy(), F32, BF16),
    *LINEAR.sound("rounds the logits", LinearCrossEntropy(rounds_logits=True), BF16),
    *LINEAR.sound("chunks of rows", cross_entropy_in_chunks, F32, F16),
    *BY_HAND.sound("the cap as the maximum", LinearCrossEntropy(fixed_maximum=True), F32, F16),
    *LINEAR.faulty(
        LinearCrossEntropy(),
        {
            "ignored rows count": BF16,
            "ignored rows get a gradient": F16,
            "sum misses the last classes": BF16,
            "smoothing over the other classes": F32,
            "gradient lacks the cap's slope": BF16,
            "upstream taken to be 1": F32,
        },
    ),
    *BY_HAND.faulty(
        LinearCrossEntropy(),
        {
            "target's logit not capped": F16,
            "log-sum-exp in bfloat16": F32,
            "gradient lacks the smoothing": BF16,
        },
    ),
    *KL.sound("float32 inside", Kl(), F32, BF16),
    *KL.sound("cross entropy less entropy", Kl(as_two_sums=True), F16),
    *KL.faulty(
        Kl(),
        {
            "arguments reversed": F16,
            "eps inside the logarithms": F32,
            "sum in the half type": BF16,
            "sum misses the tail": BF16,
            "gradient lacks 1 / temperature": F16,
        },
    ),
    *JSD.sound("mixture by lerp", JensenShannon(), BF16),
    *JSD.sound("mixture in logarithms", JensenShannon(in_logs=True), F32),
    *JSD.faulty(
        JensenShannon(),
        {"mixture ignores beta": BF16, "gradient stops at the log-probabilities": F32},
    ),
]
