"""Pairs of events as a sparse directed graph, for networks that look from one pair to those around it."""

import torch

NEIGHBOURS = 6
EDGES_PER_PASS = 16_384


class Edges:
    """Pairs as directed edges: all of them forwards, then all backwards. Index -1 stands for no edge."""

    def __init__(self, pairs: torch.Tensor) -> None:
        self.sources, self.targets = pairs.T.flatten(), pairs.flip(1).T.flatten()
        self.num_events = int(pairs.max()) + 1
        self.keys, self.order = (self.sources * self.num_events + self.targets).sort()
        counts = self.sources.bincount(minlength=self.num_events)
        owners = self.sources[self.order]
        ranks = torch.arange(len(owners), device=pairs.device) - (counts.cumsum(0) - counts)[owners]
        self.table = pairs.new_full((self.num_events, max(NEIGHBOURS, int(counts.max()))), -1)
        self.table[owners, ranks] = self.order

    def by_event(self, values: torch.Tensor) -> torch.Tensor:
        return padded(values)[self.table]

    def strongest(self, weights: torch.Tensor) -> torch.Tensor:
        """Each event's edges of the greatest weight, shape `(events, NEIGHBOURS)`."""
        return self.table.gather(1, self.by_event(weights.detach()).topk(NEIGHBOURS).indices)

    def between(self, sources: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        wanted = sources * self.num_events + targets
        places = torch.searchsorted(self.keys, wanted).clamp(max=len(self.keys) - 1)
        return torch.where(self.keys[places] == wanted, self.order[places], -1)

    def paths(self, first_steps: torch.Tensor, first_values: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        """For each edge (a, c): the sum, over `first_steps` (a, b), of `first_values[a, b]` times `values[b, c]`."""
        weights, middles, values = padded(first_values)[first_steps], self.targets[first_steps], padded(values)
        sums = []
        for sources, targets in zip(
            self.sources.split(EDGES_PER_PASS), self.targets.split(EDGES_PER_PASS), strict=True
        ):
            second_steps = self.between(middles[sources], targets[:, None])
            sums.append((weights[sources][..., None] * values[second_steps][..., None, :]).sum(1).flatten(1))
        return torch.cat(sums)

    def triangles(self, first_steps: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each edge (a, c) that has a detour over one of `first_steps`, with that step (a, b) and the next, (b, c)."""
        first = first_steps[self.sources]
        second = self.between(self.targets[first], self.targets[:, None])
        exists = (first >= 0) & (second >= 0)
        return exists.nonzero()[:, 0], first[exists], second[exists]


def reverse(values: torch.Tensor) -> torch.Tensor:
    """For each edge, the value of the edge that runs the other way."""
    return values.roll(len(values) // 2, 0)


def padded(values: torch.Tensor) -> torch.Tensor:
    return torch.cat([values, torch.zeros_like(values[:1])])
