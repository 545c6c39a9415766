//! Gets the text and the source map of each script, once.

use serde_json::{Value, json};

use super::events::text;
use super::watcher::Watcher;
use crate::addresses;
use crate::uploads::Content;

const MAX_MAP_BYTES: usize = 256 << 20;

impl Watcher {
    /// Gives the script's digest. There is none for a library's module, or for code that came in a
    /// document or a string.
    pub fn download(&mut self, session: &str, script: &Value) -> Option<String> {
        let (url, link) = (text(&script["url"]), text(&script["sourceMapURL"]));
        let is_file = addresses::is_web(url) || url.starts_with("webpack");
        let is_inline = script["startLine"] != 0 || script["startColumn"] != 0;
        let is_built_in = url.starts_with("chrome") || url.starts_with("devtools:");
        if is_built_in
            || url.contains("/node_modules/")
            || link.is_empty() && (!is_file || is_inline)
        {
            return None;
        }
        let digest = format!("{} {url}", text(&script["hash"]));
        if self.scripts.contains_key(&digest) {
            return Some(digest);
        }
        self.scripts.insert(digest.clone(), (url.into(), false));
        let is_linked = !link.is_empty() && !link.starts_with("data:");
        let map_url =
            is_linked.then(|| addresses::resolve(link, url)).filter(|it| addresses::is_web(it));
        let content = Content {
            digest: digest.clone(),
            url: url.into(),
            text: String::new(),
            map: None,
            map_url,
        };
        let (length, own) = (script["length"].as_u64(), session.to_string());
        let params = json!({ "scriptId": script["scriptId"] });
        self.call(session, "Debugger.getScriptSource", params, move |watcher, answer| {
            let text = text(&answer["result"]["scriptSource"]).to_string();
            // After a navigation the id may be another script's.
            if Some(text.encode_utf16().count() as u64) == length {
                watcher.open_map(own, Content { text, ..content });
            }
        });
        Some(digest)
    }

    fn open_map(&mut self, session: String, content: Content) {
        let (Some(url), Some(target)) = (&content.map_url, self.targets.get(&session)) else {
            return self.finish(content);
        };
        if target.is_worker && self.targets.contains_key(&target.parent) {
            return self.open_map(target.parent.clone(), content);
        }
        let mut params =
            json!({ "url": url, "options": { "disableCache": false, "includeCredentials": true } });
        if !target.is_worker {
            params["frameId"] = target.id.clone().into();
        }
        self.call(
            &session.clone(),
            "Network.loadNetworkResource",
            params,
            move |watcher, answer| {
                let resource = &answer["result"]["resource"];
                let is_absent =
                    resource.is_object() && resource["httpStatusCode"].as_f64() < Some(500.0);
                if resource["stream"].is_string() {
                    watcher.read_map(
                        session,
                        json!({ "handle": resource["stream"] }),
                        Vec::new(),
                        content,
                    );
                } else if is_absent || text(&answer["error"]["message"]).contains("CSP") {
                    watcher.finish(content);
                }
            },
        );
    }

    fn read_map(&mut self, session: String, stream: Value, mut map: Vec<u8>, content: Content) {
        self.call(&session.clone(), "IO.read", stream.clone(), move |watcher, answer| {
            let (part, Some(data)) = (&answer["result"], answer["result"]["data"].as_str()) else {
                return;
            };
            match part["base64Encoded"] == true {
                true => map.extend(base64_simd::STANDARD.decode_to_vec(data).unwrap_or_default()),
                false => map.extend(data.bytes()),
            }
            if part["eof"] == true {
                watcher.send(&session, "IO.close", stream);
                watcher
                    .finish(Content { map: Some(String::from_utf8_lossy(&map).into()), ..content });
            } else if map.len() < MAX_MAP_BYTES {
                watcher.read_map(session, stream, map, content);
            }
        });
    }

    fn finish(&mut self, content: Content) {
        self.scripts.insert(content.digest.clone(), (content.url.clone(), true));
        self.contents.push(content);
    }
}
