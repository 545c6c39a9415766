//! Takes secrets out of a state, and out of what a failure says.

use std::collections::BTreeSet;

use pawmark_core::text;

use crate::state::{Body, State, Value, is_jdks};

const REDACTED: &str = "[redacted]";
const ALWAYS: [&str; 6] =
    ["*password*", "*passwd*", "*secret*", "*token*", "*credential*", "*apikey*"];

/// `patterns` match a field's name, or that after its class's, in any case.
pub fn is_secret(patterns: &[String], class: &str, field: &str) -> bool {
    let (field, whole) = (field.to_lowercase(), format!("{class}.{field}").to_lowercase());
    let matches = |pattern: &String| {
        text::matches(&pattern.to_lowercase(), if pattern.contains('.') { &whole } else { &field })
    };
    !is_jdks(class) && text::matches_any(&ALWAYS, &field) || patterns.iter().any(matches)
}

/// The texts that were in secret fields, or beneath them.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn hide_in(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, REDACTED))
    }
}

/// A secret field keeps a placeholder if it holds a string, and otherwise becomes zero or null.
/// `is_secret` takes a class and a field.
pub fn redact(mut state: State, is_secret: &dyn Fn(&str, &str) -> bool) -> (State, Secrets) {
    let is_text: Vec<bool> =
        state.objects.iter().map(|it| matches!(it.body, Body::Text(_))).collect();
    let mut hidden = Vec::new();
    let mut hide = |value: &mut Value| match *value {
        Value::Object(index) => {
            hidden.push(index as usize);
            *value = if is_text[index as usize] { *value } else { Value::Null };
        }
        Value::Integer(_) => *value = Value::Integer(0),
        Value::Real(_) => *value = Value::Real(0.0),
        Value::Null | Value::Caller => {}
    };
    for object in &mut state.objects {
        if let Body::Fields(fields) = &mut object.body {
            fields
                .iter_mut()
                .filter(|it| is_secret(&object.class, &it.0))
                .for_each(|it| hide(&mut it.1));
        }
    }
    let statics = state.statics.iter_mut().filter(|it| is_secret(&it.class, &it.field));
    statics.for_each(|it| hide(&mut it.value));

    let mut secrets = texts_beneath(&mut state, hidden);
    for object in &mut state.objects {
        match &mut object.body {
            Body::Text(text) if secrets.contains(text) => *text = REDACTED.into(),
            _ => {}
        }
    }
    secrets.retain(|it| !it.is_empty());
    let mut secrets = Vec::from_iter(secrets);
    secrets.sort_by_key(|it| std::cmp::Reverse(it.len()));
    (state.pruned().unwrap_or_default(), Secrets(secrets))
}

/// Looks into a secret's own object and into containers, but not further, which might lead to all.
fn texts_beneath(state: &mut State, hidden: Vec<usize>) -> BTreeSet<String> {
    let mut visited: BTreeSet<usize> = hidden.iter().copied().collect();
    let (mut pending, mut texts) = (hidden, BTreeSet::new());
    while let Some(index) = pending.pop() {
        let body = &mut state.objects[index].body;
        if let Body::Text(text) = body {
            texts.insert(text.clone());
        }
        for value in body.values_mut().map(|it| *it).collect::<Vec<_>>() {
            let Value::Object(next) = value else { continue };
            let class = &state.objects[next as usize].class;
            if (is_jdks(class) || class.starts_with('[')) && visited.insert(next as usize) {
                pending.push(next as usize);
            }
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::state::tests::state;

    #[test]
    fn a_secret_is_gone_wherever_it_stood() {
        let fields = json!([["Password", { "object": 1 }], ["card", { "object": 2 }], ["pin", 4711], ["note", { "object": 4 }], ["name", { "object": 5 }]]);
        let text = |it| json!({ "class": "java.lang.String", "text": it });
        let card = json!({ "class": "shop.Card", "fields": [["number", { "object": 3 }], ["owner", { "object": 0 }], ["code", 987]] });
        let user = state(
            json!([{ "class": "shop.User", "fields": fields }, text("hunter2"), card, text("5555"), text("hunter2"), text("Ann")]),
        );
        let patterns = ["shop.User.card".into(), "PIN".into()];
        let (state, secrets) = redact(user, &|class, field| is_secret(&patterns, class, field));
        let saved = json!(state).to_string();
        assert!(["hunter2", "5555", "4711", "987"].iter().all(|it| !saved.contains(it)), "{saved}");
        assert!(saved.contains("Ann"));
        assert_eq!(secrets.hide_in("Ann pays with 5555"), "Ann pays with [redacted]");
    }
}
