"""The workings of ID3: growing a tree level by level, and pruning it."""
