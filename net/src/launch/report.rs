//! What a run measured, as JSON and as a table.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use hecaton::Result;
use serde::Serialize;
use serde_json::Value;

/// A figure with more parts than this shows only so many of the greatest, on a line each.
const PARTS_SHOWN: usize = 8;

/// Where a report goes. It is opened before the run, so that a bad path wastes none of it, and is
/// emptied only to be written.
#[derive(Debug)]
pub struct ReportFile(Option<File>);

impl ReportFile {
    /// With no path, the report is only printed.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            let file = File::options().write(true).create(true).truncate(false).open(path);
            file.map_err(|cause| format!("cannot write the report to {}: {cause}", path.display()))
        };
        Ok(Self(path.map(open).transpose()?))
    }

    /// Writes `report` as JSON, and prints it as a table. Its fields are parts, such as `bots`, and
    /// theirs are figures. One that is `None` has no samples, and is `null` or a dash.
    pub fn publish(self, report: &impl Serialize) -> Result {
        let json = serde_json::to_value(report)?;
        let written = self.0.map(|file| write(file, &json)).transpose();
        std::io::stdout().write_all(table(&json).as_bytes())?;
        written.map_err(|cause| format!("cannot write the report: {cause}"))?;
        Ok(())
    }
}

fn write(mut file: File, json: &Value) -> std::io::Result<()> {
    if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    file.write_all(format!("{json:#}\n").as_bytes())
}

/// A report with `zones` has a part in there for each, and only those are shown.
fn table(report: &Value) -> String {
    let mut text = String::new();
    let zones = fields(&report["zones"]).map(|(name, figures)| (format!("zone {name}"), figures));
    let parts = fields(report).filter(|_| report["zones"].is_null());
    for (part, figures) in parts.map(|(part, figures)| (part.clone(), figures)).chain(zones) {
        text += &format!("{part}\n");
        for (name, figure) in fields(figures) {
            let mut many = Vec::from_iter(fields(figure));
            if many.len() <= PARTS_SHOWN {
                text += &format!("  {name:<28} {}\n", cell(figure));
                continue;
            }
            let size = |part: &(&String, &Value)| part.1.as_f64().unwrap_or(0.0);
            many.sort_by(|a, b| size(b).total_cmp(&size(a)));
            text += &format!("  {name}\n");
            for (name, value) in &many[..PARTS_SHOWN] {
                text += &format!("    {name:<26} {}\n", cell(value));
            }
        }
    }
    text
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Object(parts) => {
            let parts = parts.iter().map(|(name, part)| format!("{name} {}", cell(part)));
            parts.collect::<Vec<_>>().join("   ")
        }
        Value::Number(number) if number.is_f64() => {
            format!("{:.2}", number.as_f64().unwrap_or(0.0))
        }
        Value::Null => "-".to_owned(),
        other => other.to_string(),
    }
}
