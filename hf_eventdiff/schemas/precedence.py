"""Which steps of a procedure come before which, by a vote of its cases."""

from collections.abc import Sequence

import numpy as np

# The share of the votes that makes an order usual, and the share of the weighted votes that has it drawn.
USUAL_SHARE, REQUIRED_SHARE = 0.8, 0.925
# The weights mostly settle in three rounds, but may swing for ever.
MOST_ROUNDS = 10


class Precedence:
    """The orders that cases show between steps, which are numbered from 0.

    Args:
        holds: Whether each case has each step, shape `(cases, steps)`.
        orders: For each case, `a * steps + b` for every step `a` that comes before a step `b`.

    Attributes:
        together: The number of cases that have both steps, shape `(steps, steps)`.
        before: The number of those in which the first comes before the second.
    """

    def __init__(self, holds: np.ndarray, orders: Sequence[np.ndarray]) -> None:
        self._size = holds.shape[1]
        self._pairs = np.concatenate(orders)
        self._cases = np.repeat(np.arange(len(orders)), [len(pairs) for pairs in orders])
        self.together = holds.T.astype(float) @ holds
        self.before = self._votes(None)

    def agreed(self, fewest_cases: int, required_share: float = REQUIRED_SHARE) -> list[tuple[int, int]]:
        """The direct edges of the order that the cases agree on, those with the most cases first."""
        # Steps at the same time cast no vote, but an order must show in most of the cases that could show it.
        in_most = 2 * self.before > self.together
        ordered = in_most & (_shares(self.before) >= USUAL_SHARE)
        for _ in range(MOST_ROUNDS):
            shares = _shares(self._votes(self._weights(ordered)))
            previous, ordered = ordered, in_most & (shares >= required_share)
            if np.array_equal(previous, ordered):
                break
        counts = self.together.diagonal()
        is_known = self.together >= np.minimum(fewest_cases, np.minimum.outer(counts, counts))
        unordered = is_known & ~(in_most & (shares >= min(USUAL_SHARE, required_share)))
        pairs = [(int(a), int(b)) for a, b in np.argwhere(ordered & is_known)]
        pairs.sort(key=lambda pair: (-self.before[pair], -shares[pair]))
        direct = _direct_edges(pairs, unordered)
        return [pair for pair in pairs if direct[pair]]

    def _votes(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._pairs, weights, self._size**2).reshape(self._size, self._size)

    def _weights(self, ordered: np.ndarray) -> np.ndarray:
        """Mistakes cluster, so a case's vote on a pair counts 1 / (1 + the other orders that the case breaks)."""
        breaks = ordered.T.ravel()[self._pairs]
        return 1 / (1 + np.bincount(self._cases, breaks)[self._cases] - breaks)


def _shares(votes: np.ndarray) -> np.ndarray:
    total = votes + votes.T
    # Rounded, so that the order of the cases cannot tip a tie.
    return np.round(votes / np.where(total > 0, total, 1), 9)


def _direct_edges(pairs: Sequence[tuple[int, int]], unordered: np.ndarray) -> np.ndarray:
    """Take each pair unless it closes a cycle or a path between `unordered` steps, and drop what a path implies."""
    itself = np.eye(len(unordered), dtype=bool)
    reaches, forbidden = itself.copy(), unordered | itself
    for a, b in pairs:
        if not reaches[a, b]:
            implied = np.ix_(reaches[:, a], reaches[b])
            if not forbidden[implied].any():
                reaches[implied] = True
    closure = (reaches & ~itself).astype(float)
    return (closure > 0) & (closure @ closure == 0)
