//! Devices, memory, programs and queues.
