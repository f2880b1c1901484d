"""Record a training step of a ResNet-50 and of a spatial transformer, both in torch.

python examples/record_models.py FOLDER
opdiff replay FOLDER/*.jsonl --backend paddle
"""

import sys
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

import opdiff


def normed_conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *(normed_conv(inputs, width, 1), nn.ReLU()),
            *(normed_conv(width, width, 3, stride), nn.ReLU()),
            normed_conv(width, 4 * width, 1),
        )
        same = inputs == 4 * width
        self.shortcut = nn.Identity() if same else normed_conv(inputs, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.path(x) + self.shortcut(x))


def resnet50() -> nn.Module:
    layers, channels = [normed_conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for number in range(blocks):
            layers.append(Bottleneck(channels, width, 2 if number == 0 and width > 64 else 1))
            channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000))


class SpatialTransformer(nn.Module):
    """Predicts an affine map from a 28 × 28 image, and resamples the image by it."""

    def __init__(self) -> None:
        super().__init__()
        self.locate = nn.Sequential(
            *(nn.Conv2d(1, 6, 5, stride=2), nn.ReLU(), nn.Conv2d(6, 12, 3, stride=2), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(12 * 5 * 5, 6), nn.Unflatten(1, (2, 3))),
        )

    def forward(self, x: Tensor) -> Tensor:
        grid = functional.affine_grid(self.locate(x), list(x.shape), align_corners=False)
        return functional.grid_sample(x, grid, align_corners=False)


def main(folder: Path) -> None:
    resnet, transformer = resnet50(), SpatialTransformer()
    with opdiff.record(folder / "resnet50.jsonl"):
        resnet(torch.randn(1, 3, 224, 224)).sum().backward()
    with opdiff.record(folder / "transformer.jsonl"):
        transformer(torch.randn(16, 1, 28, 28)).sum().backward()


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "."))
