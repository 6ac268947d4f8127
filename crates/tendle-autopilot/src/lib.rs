//! An engineer for a repository that cannot exceed its policy.
