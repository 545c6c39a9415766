//! The files of the page. They hold nothing of the project, and so need no token.

use crate::exchange::Response;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../page/", $name)))),*]
    };
}

#[rustfmt::skip]
const FILES: &[(&str, &str)] = files![
    "index.html", "icon.svg", "base.css", "controls.css", "tests.css", "views.css", "about.mjs",
    "actions.mjs", "api.mjs", "detail.mjs", "dom.mjs", "format.mjs", "invivo.mjs", "main.mjs", "pruning.mjs",
    "retest.mjs", "run.mjs", "services.mjs", "starting.mjs", "state.mjs", "tests.mjs",
];

pub fn file(path: &str) -> Option<Response> {
    let wanted = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
    let media_type = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Some(Response::of(media_type, *text))
}
