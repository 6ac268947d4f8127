"""The scenario that Hekma and tendle both play, and how their answers are compared."""
