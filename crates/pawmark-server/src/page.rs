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

#[rustfmt::skip]
const REPORT_PARTS: &[(&str, &str)] = files![
    "base.css", "controls.css", "report/report.css", "dom.mjs", "format.mjs", "report/data.mjs",
    "report/runs.mjs", "report/findings.mjs", "report/search.mjs", "report/map.mjs", "report/main.mjs",
];

/// One file that needs no other. Its modules become one script, in which each follows those that it
/// imports, so an import must take one line and no two may define the same name.
pub fn report_page(json: &str) -> String {
    let parts =
        |ending| REPORT_PARTS.iter().filter(move |it| it.0.ends_with(ending)).map(|it| it.1);
    let lines = parts(".mjs").flat_map(|text| text.split_inclusive('\n'));
    let lines = lines.filter(|line| !line.starts_with("import "));
    let script: String = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
    include_str!("../page/report/index.html")
        .replacen("/*style*/", &parts(".css").collect::<String>(), 1)
        .replacen("<!--icon-->", include_str!("../page/icon.svg"), 1)
        .replacen("/*script*/", &script, 1)
        // In JSON this sign stands only in strings, and without it none can end the element.
        .replacen("\"data\">{}", &format!("\"data\">{}", json.replace('<', "\\u003c")), 1)
}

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
