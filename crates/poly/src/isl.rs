//! The binding to isl, and the only `unsafe` code of the workspace.
//!
//! Each object is owned by one Rust value, which frees it. None outlives its context or leaves its thread.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_ulong, c_void};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// With this setting isl neither prints nor aborts on an error, and only returns one.
const ON_ERROR_CONTINUE: c_int = 1;

unsafe extern "C" {
    fn isl_ctx_alloc() -> *mut c_void;
    fn isl_ctx_free(context: *mut c_void);
    fn isl_ctx_set_max_operations(context: *mut c_void, most: c_ulong);
    fn isl_options_set_on_error(context: *mut c_void, action: c_int) -> c_int;
    fn isl_set_read_from_str(context: *mut c_void, text: *const c_char) -> *mut c_void;
    fn isl_set_is_empty(set: *mut c_void) -> c_int;
    fn isl_set_free(set: *mut c_void) -> *mut c_void;
}

pub struct Context(NonNull<c_void>);

pub struct Set<'c>(NonNull<c_void>, PhantomData<&'c Context>);

impl Context {
    /// Everything fails once the context has done `most_operations` of isl's elementary steps.
    pub fn new(most_operations: u32) -> Option<Self> {
        // SAFETY: it has no preconditions.
        let context = NonNull::new(unsafe { isl_ctx_alloc() })?;
        // SAFETY: the context is live.
        unsafe {
            isl_options_set_on_error(context.as_ptr(), ON_ERROR_CONTINUE);
            isl_ctx_set_max_operations(context.as_ptr(), most_operations.into());
        }
        Some(Self(context))
    }

    /// Reads a set in isl's notation.
    pub fn set(&self, text: &str) -> Option<Set<'_>> {
        let text = CString::new(text).ok()?;
        // SAFETY: the context is live, and isl keeps no pointer into the text.
        let set = unsafe { isl_set_read_from_str(self.0.as_ptr(), text.as_ptr()) };
        Some(Set(NonNull::new(set)?, PhantomData))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: all that was made in it borrowed it, and so is gone.
        unsafe { isl_ctx_free(self.0.as_ptr()) }
    }
}

impl Set<'_> {
    pub fn is_empty(&self) -> Option<bool> {
        // SAFETY: the set is live, and isl only borrows it.
        let answer = unsafe { isl_set_is_empty(self.0.as_ptr()) };
        (answer >= 0).then_some(answer == 1)
    }
}

impl Drop for Set<'_> {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        unsafe { isl_set_free(self.0.as_ptr()) };
    }
}
