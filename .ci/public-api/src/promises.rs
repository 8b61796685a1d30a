//! What a library promises, as lines of text. A break removes or changes a line.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::Result;

/// The promises of `package`, from its entry in `cargo metadata` and its rustdoc JSON in `file`.
pub fn of(package: &Value, file: &Path) -> Result<BTreeSet<String>> {
    let mut doc: Value = serde_json::from_slice(&fs::read(file)?)?;
    shorten_foreign_paths(&mut doc);
    drop_unpromised(&mut doc);
    let simplified = file.with_extension("simplified.json");
    fs::write(&simplified, doc.to_string())?;
    let api =
        public_api::Builder::from_rustdoc_json(simplified).omit_blanket_impls(true).build()?;

    let mut lines: BTreeSet<_> = api.items().map(ToString::to_string).collect();
    let is_gap = |letter: char| !letter.is_alphanumeric() && !"_:".contains(letter);
    let words = lines.iter().flat_map(|line| line.split(is_gap));
    let paths = BTreeSet::from_iter(words.map(|word| word.trim_matches(':').to_owned()));
    let names =
        BTreeSet::from_iter(paths.iter().filter_map(|path| Some(path.rsplit_once("::")?.1)));
    let items = entries(&doc["index"]).map(|(_, item)| item);
    let public = items.filter(|item| names.contains(text(&item["name"])));
    lines.extend(public.filter_map(|item| closed_set(&doc["index"], item)));
    let dependencies = list(&package["dependencies"]).iter();
    lines.extend(dependencies.filter_map(|dependency| public_dependency(dependency, &paths)));
    for (feature, members) in entries(&package["features"]) {
        lines.insert(format!("feature {feature}"));
        if feature == "default" {
            lines.extend(list(members).iter().map(|on| format!("feature {} is default", text(on))));
        }
    }
    Ok(lines)
}

/// rustdoc names another crate's item by the private module that defines it, which may move.
fn shorten_foreign_paths(doc: &mut Value) {
    for summary in values_mut(&mut doc["paths"]).filter(|summary| summary["crate_id"] != 0) {
        if let [home, .., name] = list(&summary["path"]) {
            let home = if home == "core" || home == "alloc" { "std" } else { text(home) };
            summary["path"] = json!([home, name]);
        }
    }
}

/// Drops what private fields decide, apart from `Send` and `Sync`, and the methods of trait impls,
/// which the trait fixes.
fn drop_unpromised(doc: &mut Value) {
    let kinds = values_mut(&mut doc["index"]).filter_map(|it| it.pointer_mut("/inner/struct/kind"));
    for kind in kinds.filter(|kind| kind["tuple"].is_array()) {
        if list(&kind["tuple"]).iter().all(Value::is_null) {
            *kind = json!({"plain": {"fields": [], "has_stripped_fields": true}});
        }
    }
    let mut dropped = BTreeSet::new();
    for (_, item) in entries(&doc["index"]) {
        let block = &item["inner"]["impl"];
        let name = text(&block["trait"]["path"]);
        let is_minor = block["is_synthetic"] == true && !matches!(name, "Send" | "Sync");
        if is_minor || name == "Drop" || block["is_negative"] == true {
            dropped.insert(item["id"].to_string());
        }
        if block["trait"].is_object() {
            let ids = list(&block["items"]).iter().map(Value::to_string);
            dropped.extend(ids.filter(|id| doc["index"][id]["inner"]["function"].is_object()));
        }
    }
    if let Some(index) = doc["index"].as_object_mut() {
        index.retain(|id, _| !dropped.contains(id));
    }
}

/// One line for all that a game must name to match, build or implement `item`. So a new variant,
/// field or required method changes a line, where `public_api` alone would see an addition.
fn closed_set(index: &Value, item: &Value) -> Option<String> {
    if item["crate_id"] != 0 || list(&item["attrs"]).contains(&json!("non_exhaustive")) {
        return None;
    }
    let (kind, inner) = entries(&item["inner"]).next()?;
    let ids = match (kind.as_str(), entries(&inner["kind"]).next()) {
        ("enum", _) if inner["has_stripped_variants"] == false => &inner["variants"],
        ("struct" | "variant", Some((_, shape))) if shape["has_stripped_fields"] == false => {
            &shape["fields"]
        }
        ("struct", None) => &Value::Null,
        ("trait", _) if !list(&inner["bounds"]).iter().any(is_seal) => &inner["items"],
        _ => return None,
    };
    let members = list(ids).iter().map(|id| &index[id.to_string()]);
    let needed = members.filter(|member| kind != "trait" || !has_default(&member["inner"]));
    let names = Vec::from_iter(BTreeSet::from_iter(needed.map(|member| text(&member["name"]))));
    Some(format!("closed {kind} {} {{{}}}", text(&item["name"]), names.join(", ")))
}

/// A game cannot implement a trait that needs one named `Sealed`, so that trait may grow.
fn is_seal(bound: &Value) -> bool {
    text(&bound["trait_bound"]["trait"]["path"]).ends_with("Sealed")
}

fn has_default(member: &Value) -> bool {
    member["function"]["has_body"] == true
        || !member["assoc_type"]["type"].is_null()
        || !member["assoc_const"]["value"].is_null()
}

/// Where the API names another crate, an incompatible version of that crate is a break too.
fn public_dependency(dependency: &Value, paths: &BTreeSet<String>) -> Option<String> {
    let name = text(&dependency["name"]).replace('-', "_");
    let (prefix, export) = (format!("{name}::"), format!("::{name}"));
    let is_named = paths.iter().any(|path| path.starts_with(&prefix) || path.ends_with(&export));
    let is_ours = dependency["path"].is_string();
    if is_ours || !dependency["kind"].is_null() || !is_named {
        return None;
    }
    let numbers = Vec::from_iter(text(&dependency["req"]).trim_matches(['^', '=']).split('.'));
    let series = numbers.split_inclusive(|number| *number != "0").next()?;
    Some(format!("dependency {name} {}", series.join(".")))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn values_mut(value: &mut Value) -> impl Iterator<Item = &mut Value> {
    value.as_object_mut().into_iter().flat_map(|map| map.values_mut())
}
