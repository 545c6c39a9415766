//! Edits small projects, and checks which of their sites each edit reaches.

mod files;
mod java;
mod kotlin;
mod project;
mod properties;
mod python;
mod script;
