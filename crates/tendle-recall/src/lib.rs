//! The index that ranks memories by words, meaning and context.
