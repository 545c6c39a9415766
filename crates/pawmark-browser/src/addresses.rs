//! Turns URLs, and the sources that maps name, into the ends of paths.

use percent_encoding::percent_decode_str;

/// A URL or a path, without its query and fragment.
struct Address<'text> {
    scheme: &'text str,
    authority: &'text str,
    path: &'text str,
}

impl<'text> Address<'text> {
    fn of(text: &'text str) -> Self {
        let bare = text.split(['?', '#']).next().unwrap_or_default();
        let Some((scheme, rest)) = bare.split_once("://").filter(|it| !it.0.contains('/')) else {
            return Self { scheme: "", authority: "", path: bare };
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        Self { scheme, authority, path }
    }

    fn folder(&self) -> &'text str {
        &self.path[..self.path.rfind('/').map_or(0, |at| at + 1)]
    }
}

pub fn is_web(url: &str) -> bool {
    let Address { scheme, authority, .. } = Address::of(url);
    matches!(&*scheme.to_ascii_lowercase(), "http" | "https") && !authority.is_empty()
}

/// Without the port, since an application's parts often differ in that alone.
pub fn host(url: &str) -> Option<&str> {
    let place = Address::of(url).authority.rsplit('@').next().filter(|_| is_web(url))?;
    Some(place.rsplit_once(':').filter(|_| !place.ends_with(']')).map_or(place, |it| it.0))
}

/// The browser removes any dots.
pub fn resolve(link: &str, base: &str) -> String {
    let base = Address::of(base);
    let Address { scheme, authority, .. } = base;
    match link {
        _ if !Address::of(link).scheme.is_empty() => link.into(),
        _ if link.starts_with("//") => format!("{scheme}:{link}"),
        _ if link.starts_with('/') => format!("{scheme}://{authority}{link}"),
        _ => format!("{scheme}://{authority}{}{link}", base.folder()),
    }
}

/// Empty for the root of a site.
pub fn file(url: &str) -> String {
    let path = percent_decode_str(Address::of(url).path).decode_utf8_lossy().replace('\\', "/");
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            // Vite and Turbopack put these in front.
            "" | "." | "@fs" | "[project]" => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The file that a map at `base` names.
pub fn source(name: &str, root: &str, base: &str) -> String {
    // Webpack may name its loaders first.
    let name = name.rsplit('!').next().unwrap_or_default().replace('#', "%23");
    let is_relative = Address::of(&name).scheme.is_empty() && !root.is_empty();
    file(&resolve(&if is_relative { format!("{root}/{name}") } else { name }, base))
}

pub fn extension(file: &str) -> Option<&str> {
    Some(file.rsplit('/').next()?.rsplit_once('.')?.1)
}

pub fn is_library(file: &str) -> bool {
    file.split('/').any(|part| part == "node_modules")
}

/// The files that a server may have answered with. It may add the extension, or an index's name.
pub fn documents(url: &str) -> Vec<String> {
    match file(url) {
        file if file.is_empty() => vec!["index.html".into()],
        file if extension(&file).is_some() => vec![file],
        file => vec![format!("{file}.html"), format!("{file}/index.html")],
    }
}
