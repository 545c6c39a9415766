//! The files of the page.

use crate::exchange::Response;

pub fn file(_path: &str) -> Option<Response> {
    None
}
