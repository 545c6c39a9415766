//! Reads records back, beside the project's files and history, for the commands that run no suite.

pub mod confirm;
pub mod gaps;
pub mod gather;
pub mod knowledge;
pub mod naming;
mod originals;
pub mod overview;
mod revisions;
pub mod traces;
mod uses;
pub mod why;
