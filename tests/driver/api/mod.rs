//! The host API.

mod platform;
