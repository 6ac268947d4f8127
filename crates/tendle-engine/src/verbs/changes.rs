//! What a session has changed in its workspace.
