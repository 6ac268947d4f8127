//! What an honest daemon or `tar` would never send. The binary's tests cover the rest.

mod archives;
mod changes;
