//! Which bytes of an allocation mean nothing: those that nobody has written, and copies of such.
//!
//! Launches get their code when they are enqueued, and run later. So a command that may leave unset bytes says so at
//! once, with a [`Forewarning`], and a launch that has written without following them [settles](UnsetBytes::settle).

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::pages::ZeroPages;
use crate::check::findings::Note;
use crate::ir::Error;
use crate::lock;

/// Where the unset bytes that were last copied into an allocation came from.
pub struct Provenance {
    pub notes: Vec<Note>,
    /// From a kernel's own variables, and not from global memory that nobody had written.
    pub is_from_kernel: bool,
}

/// While it lives, the allocation may get unset bytes at any time.
pub struct Forewarning {
    _count: Arc<()>,
}

pub struct UnsetBytes {
    size: usize,
    state: Mutex<Option<State>>,
    forewarnings: Arc<()>,
}

/// A bit for each of the allocation's. Zero stands for what the allocation started as, since only other pages take room.
struct State {
    bits: Arc<ZeroPages>,
    /// The shadow of a byte that is set: all ones, or zero where the allocation was once set and has got *holes*.
    set: u8,
    /// All bytes before this one are set, and the search for one that is not starts at the hint.
    first: usize,
    hint: usize,
    provenance: Option<Arc<Provenance>>,
}

impl State {
    fn of_holes(size: usize) -> Result<State, Error> {
        Ok(State { bits: ZeroPages::new(size)?, set: 0, first: size, hint: size, provenance: None })
    }

    fn has_unset(&mut self) -> bool {
        let bytes = self.bits.bytes();
        let found =
            (self.hint..bytes.len()).chain(self.first..self.hint).find(|&at| bytes[at].load(Relaxed) != self.set);
        let at = found.unwrap_or(bytes.len());
        if found.is_none() || at < self.hint || self.first == self.hint {
            self.first = at;
        }
        self.hint = at;
        found.is_some()
    }

    /// Leaves pages that would not change untouched.
    fn put(&self, offset: usize, unset: u8) {
        let (byte, shadow) = (&self.bits.bytes()[offset], unset ^ self.set);
        if self.set != 0 || byte.load(Relaxed) != shadow {
            byte.store(shadow, Relaxed);
        }
    }
}

impl UnsetBytes {
    pub fn new(size: usize, is_set: bool) -> Result<UnsetBytes, Error> {
        let bits = (!is_set).then(|| ZeroPages::new(size)).transpose()?;
        let state = bits.map(|bits| State { bits, set: u8::MAX, first: 0, hint: 0, provenance: None });
        Ok(UnsetBytes { size, state: Mutex::new(state), forewarnings: Arc::default() })
    }

    pub fn forewarn(&self) -> Forewarning {
        Forewarning { _count: self.forewarnings.clone() }
    }

    fn is_forewarned(&self) -> bool {
        Arc::strong_count(&self.forewarnings) > 1
    }

    /// Whether a command that is enqueued now may find unset bytes.
    pub fn may_have_any(&self) -> bool {
        let mut state = lock(&self.state);
        if self.is_forewarned() || state.as_mut().is_some_and(State::has_unset) {
            return true;
        }
        // The shadow of holes is all zeros again, and serves the next launch that may leave some.
        state.take_if(|state| state.set != 0);
        state.iter_mut().for_each(|state| state.provenance = None);
        false
    }

    /// The bits that are one where the allocation is set, unless it has ever been set all over.
    pub fn set_bits(&self) -> Option<Arc<ZeroPages>> {
        let may_have_any = self.may_have_any();
        lock(&self.state).as_ref().filter(|state| may_have_any && state.set != 0).map(|state| state.bits.clone())
    }

    /// The bits that are one where the allocation is unset, for one that has no [`set_bits`](Self::set_bits).
    pub fn holes(&self) -> Result<Arc<ZeroPages>, Error> {
        let mut state = lock(&self.state);
        match &*state {
            Some(State { bits, set: 0, .. }) => Ok(bits.clone()),
            _ => Ok(state.insert(State::of_holes(self.size)?).bits.clone()),
        }
    }

    pub fn set(&self, offsets: Range<usize>) {
        let (mut guard, is_whole) = (lock(&self.state), offsets.len() == self.size);
        let Some(state) = &mut *guard else { return };
        match state.set {
            0 if state.first == self.size => {}
            0 if is_whole => state.bits.discard(),
            // A launch that is still to run holds the bits, and must find them set.
            _ if !is_whole || Arc::strong_count(&state.bits) > 1 => offsets.for_each(|offset| state.put(offset, 0)),
            _ => *guard = None,
        }
        if let Some(state) = guard.as_mut().filter(|_| is_whole) {
            (state.first, state.hint, state.provenance) = (self.size, self.size, None);
        }
    }

    /// Takes note that a launch has ended which may have written there, and has kept `followed` up to date.
    pub fn settle(&self, offsets: Range<usize>, followed: Option<&Arc<ZeroPages>>) {
        let is_stale = |state: &State| followed.is_none_or(|bits| !Arc::ptr_eq(bits, &state.bits));
        if lock(&self.state).as_ref().is_some_and(is_stale) {
            self.set(offsets);
        }
    }

    /// Takes note that a kernel is storing unset bytes, from about this offset on.
    pub fn note_carried(&self, offset: usize, provenance: Arc<Provenance>) {
        if let Some(state) = &mut *lock(&self.state) {
            (state.first, state.hint, state.provenance) = (0, offset.min(self.size), Some(provenance));
        }
    }

    pub fn provenance(&self) -> Option<Arc<Provenance>> {
        lock(&self.state).as_ref()?.provenance.clone()
    }

    /// Takes note of a copy from `source`, which may be this very allocation.
    pub fn copy(&self, offsets: Range<usize>, source: &UnsetBytes, from: usize) {
        let theirs = lock(&source.state)
            .as_ref()
            .filter(|state| state.first < from + offsets.len())
            .map(|state| (state.bits.clone(), state.set, state.provenance.clone()));
        let Some((bits, set, provenance)) = theirs else { return self.set(offsets) };
        let unset = || bits.bytes()[from..][..offsets.len()].iter().map(|byte| byte.load(Relaxed) ^ set);
        let Some(distance) = unset().position(|unset| unset != 0) else { return self.set(offsets) };
        let mut guard = lock(&self.state);
        if guard.is_none() {
            // Without a shadow the copy counts as set, which can only hide a finding.
            *guard = State::of_holes(self.size).ok();
        }
        let Some(state) = &mut *guard else { return };
        offsets.clone().zip(unset()).for_each(|(offset, unset)| state.put(offset, unset));
        state.hint = offsets.start + distance;
        state.first = state.first.min(state.hint);
        state.provenance = provenance.or(state.provenance.take());
    }
}
