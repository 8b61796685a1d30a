//! Compares each library's promises with its baseline. `.ci/api` runs it.

mod promises;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// The promises of each library, by its package's name.
type Api = BTreeMap<String, BTreeSet<String>>;

const BASELINE: &str = ".ci/public-api/baseline";

fn main() -> Result<ExitCode> {
    let add = env::args().any(|argument| argument == "--add");
    let (old, new) = (baseline()?, current(&serde_json::from_reader(io::stdin().lock())?)?);
    let (removed, added) = (print_missing('-', &old, &new), print_missing('+', &new, &old));
    if removed > 0 {
        eprintln!(
            "{removed} promises (-) are removed or changed, which breaks games that rely on them: \
             keep each, and add the new form beside it"
        );
        return Ok(ExitCode::FAILURE);
    }
    if added > 0 && !add {
        eprintln!(
            "{added} promises (+) are not in the baseline: make them private, or run \
             `.ci/api --add` to keep them for good"
        );
        return Ok(ExitCode::FAILURE);
    }
    if add {
        fs::create_dir_all(BASELINE)?;
        for (name, lines) in &new {
            let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
            fs::write(format!("{BASELINE}/{name}.txt"), text)?;
        }
    }
    let total: usize = new.values().map(BTreeSet::len).sum();
    println!("{} libraries keep {total} promises, {added} of them new", new.len());
    Ok(ExitCode::SUCCESS)
}

fn baseline() -> Result<Api> {
    let mut api = Api::new();
    for entry in fs::read_dir(BASELINE).into_iter().flatten() {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        api.insert(name, fs::read_to_string(path)?.lines().map(String::from).collect());
    }
    Ok(api)
}

/// Reads the rustdoc JSON of every published library in `cargo metadata`'s output.
fn current(metadata: &Value) -> Result<Api> {
    let folder = Path::new(promises::text(&metadata["target_directory"])).join("doc");
    let mut api = Api::new();
    let packages = promises::list(&metadata["packages"]).iter();
    for package in packages.filter(|package| package["publish"].is_null()) {
        let is_library =
            |target: &&Value| matches!(promises::text(&target["kind"][0]), "lib" | "proc-macro");
        if let Some(library) = promises::list(&package["targets"]).iter().find(is_library) {
            let file = folder.join(promises::text(&library["name"])).with_extension("json");
            let lines = promises::of(package, &file)
                .map_err(|cause| format!("cannot read {}: {cause}", file.display()))?;
            api.insert(promises::text(&package["name"]).into(), lines);
        }
    }
    Ok(api)
}

/// Prints and counts the lines of `all` that `other` lacks.
fn print_missing(sign: char, all: &Api, other: &Api) -> usize {
    let mut count = 0;
    for (name, lines) in all {
        for line in lines.difference(other.get(name).unwrap_or(&BTreeSet::new())) {
            println!("{sign} {name}: {line}");
            count += 1;
        }
    }
    count
}
