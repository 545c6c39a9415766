//! Puts the adapter back where a script has replaced `NODE_OPTIONS`.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::ExitStatus;

use pawmark_core::injection::NODE_VARIABLE;

use super::Tool;
use crate::inject;

pub fn stand_in(mut tool: Tool) -> ExitStatus {
    let options = tool.environment.get("NODE_OPTIONS").unwrap_or_default().as_encoded_bytes();
    if let Some(own) = tool.environment.get(NODE_VARIABLE).filter(|own| !own.is_empty())
        && !options.split(|byte| *byte == b' ').any(|option| option == own.as_encoded_bytes())
    {
        let own = own.to_owned();
        inject::prepend(&mut tool.environment, "NODE_OPTIONS", own, " ");
    }
    // The scripts that npm starts need the shims, but a version manager would find this one again.
    if !is_node_itself(&tool.path) {
        tool.drop_shims();
    }
    tool.replace()
}

fn is_node_itself(path: &Path) -> bool {
    let mut start = [0; 4];
    let real = fs::canonicalize(path).unwrap_or_default();
    real.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"node"))
        && File::open(real).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"\x7fELF"
}
