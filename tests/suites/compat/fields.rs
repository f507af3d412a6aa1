//! Holds JSON to the fields that were released.

use std::collections::BTreeSet;

use serde_json::Value;

/// Fails unless `samples` keep every field of `released`. New fields are fine.
///
/// Each line of `released` is a path, such as `.devices[].name`, and what may stand there, such as
/// `string|null`. A word in quotes is that very string. Every alternative but `null` must occur in
/// some sample, so the samples cannot hide a field by leaving its list empty.
#[track_caller]
pub fn assert_released_fields(samples: &[Value], released: &str) {
    let mut broken = BTreeSet::new();
    for line in released.lines().map(str::trim).filter(|it| !it.is_empty()) {
        let (path, allowed) = line.split_once(' ').expect("a line has a path and a type");
        let allowed: Vec<&str> = allowed.trim().split('|').collect();
        let mut unseen: BTreeSet<&str> = allowed.iter().copied().collect();
        for value in values_at(samples, path) {
            match value.and_then(|value| allowed.iter().find(|form| has_form(value, form))) {
                Some(form) => _ = unseen.remove(form),
                None => _ = broken.insert(format!("{path} is {value:?}, not one of {allowed:?}")),
            }
        }
        unseen.remove("null");
        broken.extend(unseen.iter().map(|form| format!("{path} is never {form}")));
    }
    assert!(broken.is_empty(), "released JSON has changed: {broken:#?}");
}

/// What stands at `path`, with `None` for each object that lacks a field on the way.
fn values_at<'a>(samples: &'a [Value], path: &str) -> Vec<Option<&'a Value>> {
    let mut values: Vec<Option<&Value>> = samples.iter().map(Some).collect();
    for step in path
        .replace("[]", ".[]")
        .split('.')
        .filter(|it| !it.is_empty())
    {
        let inside = |value: Option<&'a Value>| match (value, step) {
            (Some(Value::Null), _) => Vec::new(),
            (Some(Value::Array(items)), "[]") => items.iter().map(Some).collect(),
            (value, field) => vec![value.and_then(|value| value.get(field))],
        };
        values = values.into_iter().flat_map(inside).collect();
    }
    values
}

fn has_form(value: &Value, form: &str) -> bool {
    match form {
        "null" => value.is_null(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64() || value.is_u64(),
        "string" => value.is_string(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        quoted => value.as_str() == Some(quoted.trim_matches('"')),
    }
}
