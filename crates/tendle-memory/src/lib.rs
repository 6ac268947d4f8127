//! Long-term memory: entries, edges, decay and scopes.
