//! Answers an adapter that asks how to probe a file. `docs/service-scripts.md` lists the requests.

use std::fs::{self, File};
use std::io::Read;
use std::panic;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

/// A source map holds all the sources of a bundle.
const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Module {
    path: String,
    code: String,
}

/// Takes a line, and gives one without its end.
pub fn answer(request: &[u8]) -> String {
    let planned = panic::catch_unwind(|| plan(request));
    let planned = planned.unwrap_or_else(|_| Err("its analysis failed".into()));
    planned.unwrap_or_else(|why| json!({ "refused": why })).to_string()
}

fn plan(request: &[u8]) -> Result<Value, String> {
    let module = |text| serde_json::from_slice::<Module>(text).map_err(|error| error.to_string());
    if let Some(text) = request.strip_prefix(b"python ") {
        let Module { path, code } = module(text)?;
        let probes = pawmark_python::service::plan(&path, &code).map_err(|it| it.to_string())?;
        Ok(json!({ "probes": probes }))
    } else if let Some(text) = request.strip_prefix(b"script ") {
        let Module { path, code } = module(text)?;
        Ok(json!(pawmark_script::service::plan(&path, &code, &read)))
    } else if request.trim_ascii() == b"version" {
        Ok(json!({ "python": pawmark_python::VERSION }))
    } else {
        Err("a request starts with `python`, `script` or `version`".into())
    }
}

/// A script may name anything as its source map, such as a pipe.
fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
