//! The proxy through which a sandbox reaches the hosts that it is allowed.
