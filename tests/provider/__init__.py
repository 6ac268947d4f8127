"""A scripted model provider, with one module for each API that it speaks."""
