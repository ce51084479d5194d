"""From many event graphs to one schema: consensus, selection, support and baselines."""
