//! The state of a program on each of its devices.

use std::sync::Arc;

use super::artifact::{Artifact, asks_for_argument_info};
use super::binary::BinaryType;
use super::instances::Instances;
use crate::runtime::{Device, Result, ensure};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BuildStatus {
    #[default]
    None,
    InProgress,
    Failed,
    Succeeded,
}

/// The last build, compile or link for one device.
#[derive(Clone, Default)]
pub struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    /// The binary that the host has given, from which each build starts.
    pub(super) loaded: Option<Arc<Artifact>>,
    pub(super) artifact: Option<Arc<Artifact>>,
}

impl Build {
    pub(super) fn of_binary(loaded: Arc<Artifact>) -> Build {
        Build { loaded: Some(loaded.clone()), artifact: Some(loaded), ..Build::default() }
    }

    pub fn binary_type(&self) -> Option<BinaryType> {
        self.artifact.as_ref().map(|artifact| artifact.kind())
    }

    /// Empty if there is none.
    pub fn binary(&self) -> &[u8] {
        self.artifact.as_ref().map_or(&[], |artifact| artifact.binary())
    }

    pub fn executable(&self) -> Option<&Arc<Instances>> {
        self.artifact.as_ref()?.executable.as_ref()
    }

    pub(super) fn describes_arguments(&self) -> bool {
        self.artifact.as_ref().is_some_and(|own| own.describes_arguments() || asks_for_argument_info(&self.options))
    }

    fn is_blank(&self) -> bool {
        self.status == BuildStatus::None && self.artifact.is_none()
    }
}

/// An entry for each device of the program, in their order, and then for each other sub-device that a build has named.
pub struct Builds(Vec<(Arc<Device>, Build)>);

impl Builds {
    pub fn new(entries: impl IntoIterator<Item = (Arc<Device>, Build)>) -> Builds {
        Builds(entries.into_iter().collect())
    }

    pub fn blank(devices: &[Arc<Device>]) -> Builds {
        Builds::new(devices.iter().map(|device| (device.clone(), Build::default())))
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Arc<Device>, Build)> {
        self.0.iter()
    }

    /// Those that have been built, well or not, or that have a binary.
    pub fn used(&self) -> impl Iterator<Item = &(Arc<Device>, Build)> {
        self.iter().filter(|(_, build)| !build.is_blank())
    }

    /// What a device answers to queries. One that has no build of its own answers as the parent whose build it runs.
    pub fn of(&self, device: &Device) -> Option<&Build> {
        self.serving(device).or_else(|| device.nearest(&self.0, |(own, _)| Some(own)).map(|(_, build)| build))
    }

    /// What a device runs or links. Until it has a build of its own, that is its parent's.
    pub fn serving(&self, device: &Device) -> Option<&Build> {
        device.nearest(&self.0, |(own, build)| (!build.is_blank()).then_some(own)).map(|(_, build)| build)
    }

    /// Starts a build for these devices, or for all if there is none. Gives the number of each entry that it is for.
    pub fn start(&mut self, devices: &[Arc<Device>], options: &str) -> Result<Vec<usize>> {
        for device in devices {
            if !self.iter().any(|(own, _)| Arc::ptr_eq(own, device)) {
                let loaded = self.of(device).and_then(|parent| parent.loaded.clone());
                self.0.push((device.clone(), loaded.map(Build::of_binary).unwrap_or_default()));
            }
        }
        let is_named = |own| devices.is_empty() || devices.iter().any(|device| Arc::ptr_eq(own, device));
        let entries: Vec<usize> = (0..self.0.len()).filter(|&entry| is_named(&self.0[entry].0)).collect();
        let is_idle = entries.iter().all(|&entry| self.0[entry].1.status != BuildStatus::InProgress);
        ensure!(is_idle, CL_INVALID_OPERATION, "program is being built already");
        for &entry in &entries {
            let build = &mut self.0[entry].1;
            let (status, options, loaded) = (BuildStatus::InProgress, options.to_owned(), build.loaded.take());
            *build = Build { status, options, loaded, ..Build::default() };
        }
        Ok(entries)
    }

    /// Ends the build of these entries. They share the machine code of any device that has been built alike before.
    pub fn end(&mut self, entries: &[usize], artifact: Option<Artifact>, log: &str) {
        let artifact = artifact.map(|new| {
            let mut earlier = self.iter().filter_map(|(_, build)| build.artifact.as_ref());
            earlier.find(|earlier| earlier.can_replace(&new)).cloned().unwrap_or_else(|| Arc::new(new))
        });
        for &entry in entries {
            let build = &mut self.0[entry].1;
            build.status = if artifact.is_some() { BuildStatus::Succeeded } else { BuildStatus::Failed };
            (build.artifact, build.log) = (artifact.clone(), log.to_owned());
        }
    }
}

impl std::ops::Index<usize> for Builds {
    type Output = (Arc<Device>, Build);

    fn index(&self, entry: usize) -> &Self::Output {
        &self.0[entry]
    }
}
