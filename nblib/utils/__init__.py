"""File handling that the other packages share: locks, atomic writes and output ownership."""
