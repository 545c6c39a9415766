//! Answers an adapter that asks how to probe a file.

/// Takes a line, and gives one without its end.
pub fn answer(_request: &[u8]) -> String {
    todo!()
}
