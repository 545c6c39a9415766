//! Inputs, scopes, footprints, attribution and selection. Nothing here does I/O.

pub mod attribution;
pub mod classes;
pub mod code;
pub mod context;
pub mod digest;
pub mod event;
pub mod footprint;
pub mod injection;
pub mod input;
pub mod listing;
pub mod marker;
pub mod path;
pub mod peer;
pub mod properties;
pub mod prost;
pub mod question;
pub mod scratch;
pub mod selection;
pub mod text;
