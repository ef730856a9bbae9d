//! Keeps on disk what was slow to build for a kernel: the summary of its call graph, and its variants.
//!
//! With the summary, a process can tell which variant a launch wants before it has optimised anything.

use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use blake3::Hash;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::globals::Globals;
use super::variant::Variant;
use crate::check::Guards;
use crate::ir::{Error, Module};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::shape::Shape;
use crate::jit::cache::{DiskCache, build_id};
use crate::jit::codegen::image::Image;
use crate::jit::codegen::{cranelift, x64};
use crate::jit::options::{Backend, Options};
use crate::jit::spmd::Plan;
use crate::jit::target::Target;
use crate::opt::call_graph::Summary;

/// What is built sooner than this is not worth a file.
const SLOW_BUILD: Duration = Duration::from_millis(10);

pub struct KernelCache {
    disk: DiskCache,
    backend: Backend,
    /// Of all that decides the code, but for the launch.
    digest: Hash,
}

#[derive(Serialize, Deserialize)]
struct StoredVariant {
    plan: Plan,
    geometry: Geometry,
    build_time: Duration,
    reserved: u64,
    image: Image,
}

impl KernelCache {
    /// `excerpt` has one kernel, and all that it reaches. `None` if this library cannot be told from another build.
    pub fn new(disk: &DiskCache, excerpt: &Module, options: Options, guards: Guards) -> Option<KernelCache> {
        let Options { backend, lanes, shape, keeps_groups, lock_step, tells_perf: _ } = options;
        let cpu = (Target::new(backend), (backend == Backend::Cranelift).then(cranelift::cpu_features));
        let text = format!("{:?}\n{excerpt:#}", (build_id()?, cpu, lanes, shape, keeps_groups, lock_step, guards));
        Some(KernelCache { disk: disk.clone(), backend, digest: blake3::hash(text.as_bytes()) })
    }

    pub fn summary(&self, make: impl FnOnce() -> Result<Summary, Error>) -> Result<Summary, Error> {
        let key = self.key("summary");
        if let Some(summary) = self.read(&key) {
            return Ok(summary);
        }
        let start = Instant::now();
        let summary = make()?;
        if start.elapsed() >= SLOW_BUILD {
            self.write(&key, &summary);
        }
        Ok(summary)
    }

    pub fn variant(
        &self,
        facts: Facts,
        shape: Option<Shape>,
        globals: &Arc<Globals>,
        compile: impl FnOnce(Facts) -> Result<Variant, Error>,
    ) -> Result<Variant, Error> {
        let key = self.key((&facts, shape));
        if let Some(StoredVariant { plan, geometry, build_time, reserved, image }) = self.read(&key) {
            let load = if self.backend == Backend::Cranelift { cranelift::load } else { x64::load };
            // Only reports want the notes, and they compile for themselves.
            let (code, notes) = (load(image, globals.start)?, Default::default());
            let (has_run, _globals) = (false.into(), globals.clone());
            return Ok(Variant { facts, plan, code, notes, geometry, build_time, reserved, has_run, _globals });
        }
        let variant = compile(facts)?;
        let Variant { ref plan, ref code, geometry, build_time, reserved, .. } = variant;
        if build_time >= SLOW_BUILD
            && let Some(image) = code.image(globals.start)
        {
            self.write(&key, &StoredVariant { plan: plan.clone(), geometry, build_time, reserved, image });
        }
        Ok(variant)
    }

    fn key(&self, what: impl Debug) -> Hash {
        blake3::keyed_hash(self.digest.as_bytes(), format!("{what:?}").as_bytes())
    }

    fn read<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        postcard::from_bytes(&self.disk.read(key)?).ok()
    }

    /// A launch goes on as well without its entry.
    fn write(&self, key: &Hash, entry: &impl Serialize) {
        if let Ok(bytes) = postcard::to_stdvec(entry) {
            _ = self.disk.write(key, &bytes);
        }
    }
}
