//! The collector's answers, as lines for people.

use pawmark_client::answers::{describe_run, items, text, texts};
use pawmark_engine::summary::{duration, tests};
use serde_json::Value;

fn count(value: &Value, key: &str) -> usize {
    value[key].as_u64().unwrap_or_default() as usize
}

fn or_else(lines: Vec<String>, advice: &str) -> Vec<String> {
    if lines.is_empty() { vec![advice.into()] } else { lines }
}

pub fn run(run: &Value) -> Vec<String> {
    vec![describe_run(run)]
}

pub fn list(answer: &Value) -> Vec<String> {
    let line = |test: &Value| match &test["last"] {
        Value::Null => vec![format!("{}: never run", text(test, "name"))],
        last => run(last),
    };
    let lines = items(answer, "tests").iter().flat_map(line).collect();
    or_else(
        lines,
        "There are no tests yet. Use `pawmark manual import FILE`, or start one by its name.",
    )
}

pub fn services(answer: &Value) -> Vec<String> {
    let line = |service: &Value| {
        let name = text(service, "name");
        if service["connected"] != true {
            return format!("{name}: not connected");
        }
        let by = if service["baggage"] == true { "baggage" } else { "time windows" };
        let state = service["problem"].as_str().map_or_else(
            || format!("at {}, tells tests apart by {by}", text(service, "revision")),
            String::from,
        );
        format!("{name} ({}): {state}", text(service, "runtime"))
    };
    let lines = items(answer, "services").iter().map(line).collect();
    or_else(
        lines,
        "No service has reported. Start each with `pawmark service --name NAME -- COMMAND`.",
    )
}

pub fn selection(answer: &Value) -> Vec<String> {
    let [saved, total] =
        ["saved_seconds", "total_seconds"].map(|key| answer[key].as_f64().unwrap_or_default());
    let (skipped, pruned) = (count(answer, "skipped"), count(answer, "pruned"));
    let mut lines =
        vec![format!("{} to repeat, {skipped} unaffected", tests(count(answer, "due")))];
    if pruned > 0 {
        lines[0] += &format!(", {pruned} pruned");
    }
    if count(answer, "left_out") > 0 {
        lines[0] += &format!(", {} left out", count(answer, "left_out"));
    }
    if saved > 0.0 {
        let share = 100.0 * saved / total;
        lines[0] +=
            &format!("; that saves {} of {} ({share:.0}%)", duration(saved), duration(total));
    }
    let parts = [
        (None, None),
        (Some("budget"), Some("Left out by the budget, and still due:")),
        (Some("pruned"), Some("Left out by pruning:")),
    ];
    for (code, mut heading) in parts {
        let is_chosen = |it: &&Value| code.map_or(it["runs"] == true, |code| it["code"] == code);
        for test in items(answer, "tests").iter().filter(is_chosen) {
            lines.extend(heading.take().map(String::from));
            lines.push(format!("  {}", text(test, "name")));
            lines.extend(texts(test, "reasons").iter().map(|reason| format!("    {reason}")));
        }
    }
    lines
}

pub fn footprint(answer: &Value) -> Vec<String> {
    let line = |entry: &Value| {
        let name = Some(text(entry, "name")).filter(|name| !name.is_empty());
        let name = name.map(|name| format!("::{name}")).unwrap_or_default();
        let marks = [("inherited", " (inherited)"), ("setup", " (in set-up)")];
        let mark = marks.iter().find(|(key, _)| entry[key] == true).map_or("", |it| it.1);
        format!("{}: {}{name}{mark}", text(entry, "service"), text(entry, "file"))
    };
    let mut lines: Vec<String> =
        items(answer, "files").iter().chain(items(answer, "functions")).map(line).collect();
    lines.sort();
    lines
}

pub fn pruning(answer: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    let headings = [("rules", "Rules:"), ("proposals", "Proposals, which --accept makes rules:")];
    for (key, heading) in headings.into_iter().filter(|(key, _)| !items(answer, key).is_empty()) {
        lines.push(heading.into());
        for rule in items(answer, key) {
            lines.push(format!(
                "  {}::{}  {}",
                text(rule, "file"),
                text(rule, "function"),
                text(rule, "why")
            ));
            lines.extend(
                texts(rule, "about").iter().map(|test| format!("    still selects {test}")),
            );
        }
    }
    or_else(lines, "No function is crossed by enough tests to be pruned.")
}

pub fn imported(answer: &Value) -> Vec<String> {
    vec![format!("Added {}, updated {}", tests(count(answer, "added")), count(answer, "updated"))]
}
