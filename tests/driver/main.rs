//! Tests of the driver as programs meet it: through the system's ICD loader.

mod api;
pub mod client;
