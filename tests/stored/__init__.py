"""State that each release has written, which every later one must open."""
