//! The binding to isl, and the only `unsafe` code of the workspace.
//!
//! Each object is owned by one Rust value, which frees it. None outlives its context or leaves its thread. isl takes a
//! null pointer for any object, frees the other arguments that it would have consumed, and returns null in its turn.

#![allow(unsafe_code)]

mod ast;
mod ffi;

use std::ffi::{CStr, CString, c_char, c_int};
use std::marker::PhantomData;

use ffi::*;

/// With this setting isl neither prints nor aborts on an error, and only returns one.
const ON_ERROR_CONTINUE: c_int = 1;
/// The greatest factor and constant that the scheduler may use.
const MOST_SKEW: c_int = 4;

pub struct Context(Raw);

/// An object that is not null, and the function that frees it.
struct Owned<'c> {
    raw: Raw,
    free: unsafe extern "C" fn(Raw) -> Raw,
    context: PhantomData<&'c Context>,
}

pub struct Set<'c>(Owned<'c>);

impl Owned<'_> {
    /// # Safety
    /// `raw` is null, or a reference that nothing else owns to an object that `free` takes.
    unsafe fn new(raw: Raw, free: unsafe extern "C" fn(Raw) -> Raw) -> Option<Self> {
        (!raw.is_null()).then(|| Self { raw, free, context: PhantomData })
    }
}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        unsafe { (self.free)(self.raw) };
    }
}

/// # Safety
/// `text` is null, or a string from `malloc` that nothing else owns.
unsafe fn take_string(text: *mut c_char) -> Option<String> {
    (!text.is_null()).then(|| {
        // SAFETY: the caller has promised it.
        unsafe {
            let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
            free(text.cast());
            copy
        }
    })
}

impl Context {
    /// Everything fails once the context has done `most_operations` of isl's elementary steps.
    pub fn new(most_operations: u32) -> Option<Self> {
        // SAFETY: allocating has no preconditions, and the rest get a live context.
        unsafe {
            let context = Some(isl_ctx_alloc()).filter(|context| !context.is_null())?;
            isl_options_set_on_error(context, ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(context, most_operations.into());
            Some(Self(context))
        }
    }

    /// Reads a set in isl's notation.
    pub fn set(&self, text: &str) -> Option<Set<'_>> {
        let text = CString::new(text).ok()?;
        // SAFETY: the context is live, and isl keeps no pointer into the text.
        unsafe { Set::new(isl_set_read_from_str(self.0, text.as_ptr())) }
    }

    /// The order that isl's scheduler gives a union of sets under a union of maps, as a union of maps.
    pub fn schedule(&self, domain: &str, dependences: &str, fuses: bool) -> Option<String> {
        let (domain, dependences) = (CString::new(domain).ok()?, CString::new(dependences).ok()?);
        // SAFETY: the context is live. Each object is consumed once, or is owned.
        unsafe {
            isl_options_set_schedule_max_coefficient(self.0, MOST_SKEW);
            isl_options_set_schedule_max_constant_term(self.0, MOST_SKEW);
            isl_options_set_schedule_maximize_band_depth(self.0, 1);
            isl_options_set_schedule_serialize_sccs(self.0, (!fuses).into());
            let read = isl_union_map_read_from_str(self.0, dependences.as_ptr());
            let dependences = Owned::new(isl_union_map_coalesce(read), isl_union_map_free)?;
            let mut constraints =
                isl_schedule_constraints_on_domain(isl_union_set_read_from_str(self.0, domain.as_ptr()));
            for set in [
                isl_schedule_constraints_set_validity,
                isl_schedule_constraints_set_proximity,
                isl_schedule_constraints_set_coincidence,
            ] {
                constraints = set(constraints, isl_union_map_copy(dependences.raw));
            }
            let schedule =
                Owned::new(isl_schedule_constraints_compute_schedule(constraints), isl_schedule_free)?;
            let map = Owned::new(isl_schedule_get_map(schedule.raw), isl_union_map_free)?;
            take_string(isl_union_map_to_str(map.raw))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: all that was made in it borrowed it, and so is gone.
        unsafe { isl_ctx_free(self.0) }
    }
}

impl Set<'_> {
    /// # Safety
    /// As for [`Owned::new`].
    unsafe fn new(raw: Raw) -> Option<Self> {
        // SAFETY: the caller has promised it.
        unsafe { Owned::new(raw, isl_set_free).map(Self) }
    }

    /// A further reference, for a function that consumes one.
    fn copy(&self) -> Raw {
        // SAFETY: the set is live.
        unsafe { isl_set_copy(self.0.raw) }
    }

    pub fn is_empty(&self) -> Option<bool> {
        // SAFETY: the set is live, and isl only borrows it.
        let answer = unsafe { isl_set_is_empty(self.0.raw) };
        (answer >= 0).then_some(answer == 1)
    }

    pub fn intersect(&self, other: &Self) -> Option<Self> {
        // SAFETY: it consumes the two copies.
        unsafe { Self::new(isl_set_intersect(self.copy(), other.copy())) }
    }

    pub fn subtract(&self, other: &Self) -> Option<Self> {
        // SAFETY: it consumes the two copies.
        unsafe { Self::new(isl_set_coalesce(isl_set_subtract(self.copy(), other.copy()))) }
    }

    pub fn union(&self, other: &Self) -> Option<Self> {
        // SAFETY: it consumes the two copies.
        unsafe { Self::new(isl_set_coalesce(isl_set_union(self.copy(), other.copy()))) }
    }

    /// The values of the parameters for which it has points.
    pub fn parameters(&self) -> Option<Self> {
        // SAFETY: it consumes the copy.
        unsafe { Self::new(isl_set_coalesce(isl_set_params(self.copy()))) }
    }
}
