//! The names that the imports and exports of a script give.

use crate::labels::last_name;
use crate::outline::{Audience, Link, Traits, When};
use crate::piece::Piece;
use crate::text::stem;

/// Paths are not resolved, so a default export is known by the name of its file.
fn default_of(path: &str) -> String {
    format!("{}/default", stem(path))
}

/// The names under which other files may import a file's default export.
pub fn default_exports(path: &str) -> Vec<String> {
    let folder = path.rsplit_once('/').filter(|_| stem(path) == "index");
    // The last of these stands for `.` and `..`.
    let paths = [path].into_iter().chain(folder.into_iter().flat_map(|it| [it.0, ""]));
    paths.map(default_of).collect()
}

pub fn import(piece: Piece) -> Traits {
    let traits = with_aliases(piece, "an import");
    // The order of imports is the order in which modules run.
    match piece.token("type") {
        Some(_) => Traits { quiet: When::Always, floats: true, ..traits },
        None => traits,
    }
}

pub fn export_list(piece: Piece) -> Traits {
    Traits { audience: Audience::Family, ..with_aliases(piece, "an export") }
}

fn with_aliases(piece: Piece, noun: &'static str) -> Traits {
    let source = piece.field("source").map(|it| it.text().trim_matches(['"', '\'']));
    let origin = |name: String| source.filter(|_| name == "default").map_or(name, default_of);
    let alias = |it: Piece| match it.kind() {
        "import_specifier" | "export_specifier" => {
            let name = last_name(it.field("name")?);
            Some((origin(name.clone()), it.field("alias").map_or(name, last_name)))
        }
        "import_clause" => Some((origin("default".into()), it.part(&["identifier"])?.spelling())),
        _ => None,
    };
    let aliases: Vec<(String, String)> = piece.descendants(|_| true).filter_map(alias).collect();
    let names = aliases.iter().map(|alias| alias.1.clone()).collect();
    Traits { names, link: Some(Link { aliases }), spreads: When::Edited, ..Traits::nameless(noun) }
}
