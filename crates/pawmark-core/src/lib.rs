//! Inputs, scopes, footprints, attribution and selection. Nothing here does I/O.

pub mod event;
