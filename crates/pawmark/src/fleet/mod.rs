//! The commands for tests across services.

mod manual;
mod serve;
#[cfg(target_os = "linux")]
mod service;
mod session;
mod views;

pub use self::manual::{Action, manual};
pub use self::serve::{Serve, serve};
#[cfg(target_os = "linux")]
pub use self::service::{Service, service};
