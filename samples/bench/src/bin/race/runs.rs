//! Builds and runs the benchmark programs, and keeps the lines that they print.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hecaton::Result;
use serde_json::Value;

const BENCH: &str = env!("CARGO_MANIFEST_DIR");
/// The workspace's release profile, for the peers.
const PROFILE: [(&str, &str); 2] =
    [("CARGO_PROFILE_RELEASE_LTO", "thin"), ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "4")];

#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    arguments: String,
}

fn build(manifest: &Path, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "--quiet", "--manifest-path"]).arg(manifest).envs(PROFILE);
    match configure(&mut cargo).status()?.success() {
        true => Ok(()),
        false => Err(format!("{} did not build", manifest.display()).into()),
    }
}

impl Program {
    pub fn bench() -> Result<Self> {
        build(&Path::new(BENCH).join("Cargo.toml"), |cargo| cargo.args(["--bin", "bench"]))?;
        let target = std::env::current_exe()?
            .ancestors()
            .nth(2)
            .ok_or("race is not in a target folder")?
            .to_owned();
        Ok(Self {
            path: target.join(format!("release/bench{EXE_SUFFIX}")),
            arguments: String::new(),
        })
    }

    pub fn peer(folder: &str, binary: &str, flags: &[&str]) -> Result<Self> {
        eprintln!("building the peer {folder} {}", flags.join(" "));
        let (peers, target) =
            (Path::new(BENCH).join("peers"), Path::new(BENCH).join("peers/target"));
        build(&peers.join(folder).join("Cargo.toml"), |cargo| {
            cargo.args(flags).arg("--target-dir").arg(&target)
        })?;
        // A build with other flags would replace it.
        let path = target.join(format!("{binary}{}{EXE_SUFFIX}", flags.concat()));
        std::fs::copy(target.join(format!("release/{binary}{EXE_SUFFIX}")), &path)?;
        Ok(Self { path, arguments: String::new() })
    }

    pub fn with(&self, arguments: &str) -> Self {
        Self { path: self.path.clone(), arguments: arguments.to_owned() }
    }
}

/// One figure of one case. `ours` picks Hecaton's lines, and otherwise any peer's.
#[derive(Clone, Copy)]
pub struct Figure<'a> {
    pub ours: bool,
    pub workload: &'a str,
    pub case: &'a str,
    pub threads: u64,
    /// The fields whose sum it is.
    pub fields: &'a [&'a str],
}

#[derive(Default)]
pub struct Results(Vec<Value>);

impl Results {
    pub fn add(&mut self, program: &Program) -> Result {
        let output = Command::new(&program.path)
            .args(program.arguments.split_whitespace())
            .stderr(Stdio::inherit())
            .output()?;
        if !output.status.success() {
            return Err(format!("{} {} failed", program.path.display(), program.arguments).into());
        }
        for line in String::from_utf8(output.stdout)?.lines() {
            self.0.push(serde_json::from_str(line)?);
        }
        Ok(())
    }

    /// The lowest value that was printed, and its line.
    pub fn best(&self, figure: Figure) -> Option<(f64, &Value)> {
        let lines = self.0.iter().filter(|line| {
            // That peer leaves conflicting systems unordered, so it computes something else.
            line["impl"] != "bevy-mt-unordered"
                && (line["impl"] == "hecaton") == figure.ours
                && (line["workload"] == figure.workload
                    && line["case"] == figure.case
                    && line["threads"] == figure.threads)
        });
        let sum = |line: &Value| {
            figure.fields.iter().map(|&field| line[field].as_f64()).sum::<Option<f64>>()
        };
        lines.filter_map(|line| Some((sum(line)?, line))).min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
