//! A context and its memory: buffers, images, their samplers, pipes, shared virtual memory and device queues.
//! The device's memory is the
//! host's, so mapping moves nothing, unless it stands in for a GPU.

mod addressed;
mod backing;
mod context;
mod device_queue;
mod flags;
mod heap;
mod image;
mod object;
mod pipe;
mod region;
mod restore;
mod sampler;
mod slabs;
mod svm;
mod transfer;
mod users;
mod usm;

pub use context::Context;
pub use device_queue::{DeviceQueue, QueueRoom};
pub use flags::{HostAccess, MemFlags};
pub use heap::Allocation;
pub use image::{Image, ImageRequest, check_format, image_formats, largest_image};
pub use object::{HostMemory, Memory};
pub use region::{Pitches, Region};
pub use sampler::Sampler;
pub use svm::Svm;
pub use transfer::{Copier, Fill, Transfer};
pub use users::{Awaitable, Users};
pub use usm::{UsmKind, UsmRequest};
