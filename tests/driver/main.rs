//! Tests of the driver as programs meet it: through the system's ICD loader.

mod api;
mod builtins;
pub mod client;
