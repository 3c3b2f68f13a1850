"""A causal transformer over bytes. It has no dropout, whose masks would depend on the number of ranks."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

BYTE_VALUES = 256
HEAD_WIDTH = 16


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        # Each of the three is (sample, head, position, HEAD_WIDTH).
        query, key, value = self.project(x).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        return x + self.feed_forward(x)


class LanguageModel(nn.Module):
    def __init__(self, context: int, width: int, layers: int) -> None:
        super().__init__()
        if width % HEAD_WIDTH:
            raise ValueError(f"the width must be a multiple of {HEAD_WIDTH}, not {width}")
        self.context = context
        self.byte = nn.Embedding(BYTE_VALUES, width)
        self.position = nn.Embedding(context, width)
        self.blocks = nn.Sequential(*(Block(width) for _ in range(layers)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, BYTE_VALUES))
        for embedding in (self.byte, self.position):
            nn.init.normal_(embedding.weight, std=0.1)

    def forward(self, text: torch.Tensor) -> torch.Tensor:
        """For each position, the logits of the next byte."""
        positions = torch.arange(text.shape[1], device=text.device)
        return self.head(self.blocks(self.byte(text) + self.position(positions)))

    def write(self, prompt: bytes, count: int, seed: int) -> bytes:
        """The prompt, and `count` bytes more."""
        text, generator = list(prompt), torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for _ in range(count):
                logits = self(torch.tensor([text[-self.context :]], device=self.byte.weight.device))[0, -1]
                text.append(int(torch.multinomial((logits / 0.7).softmax(0).cpu(), 1, generator=generator)))
        return bytes(text)


def summed_loss(model: nn.Module, windows: torch.Tensor) -> torch.Tensor:
    """The sum over the windows of each one's loss, in nats a byte."""
    logits = model(windows[:, :-1])
    return functional.cross_entropy(logits.flatten(0, 1), windows[:, 1:].flatten()) * len(windows)
