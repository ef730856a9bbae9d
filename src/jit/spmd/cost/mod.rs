//! The cost model, and the choices that it makes: the shape, and the way of each access that is not consecutive.

pub mod bundling;
pub mod choice;
mod estimate;
pub mod lookup;
pub mod loops;
mod table;
