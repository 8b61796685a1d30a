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
    /// The case of a zone, which writes a report where the others print lines.
    zone_case: Option<&'static str>,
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
    fn at(path: PathBuf) -> Self {
        Self { path, arguments: String::new(), zone_case: None }
    }

    /// A program of this workspace, which `flags` make Cargo build.
    pub fn own(binary: &str, flags: &str) -> Result<Self> {
        build(&Path::new(BENCH).join("Cargo.toml"), |cargo| {
            cargo.args(flags.split_whitespace()).args(["--bin", binary])
        })?;
        let race = std::env::current_exe()?;
        let target = race.ancestors().nth(2).ok_or("race is not in a target folder")?;
        Ok(Self::at(target.join(format!("release/{binary}{EXE_SUFFIX}"))))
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
        Ok(Self::at(path))
    }

    /// A peer that is one C++ file.
    pub fn cpp(source: &str, flags: &str) -> Result<Self> {
        let peers = Path::new(BENCH).join("peers");
        let path = peers.join("target").join(source.replace('/', "-") + EXE_SUFFIX);
        std::fs::create_dir_all(peers.join("target"))?;
        let mut compiler = Command::new(std::env::var_os("CXX").unwrap_or("c++".into()));
        compiler.arg(peers.join(source).with_extension("cpp")).arg("-o").arg(&path);
        match compiler.args(flags.split_whitespace()).status()?.success() {
            true => Ok(Self::at(path)),
            false => {
                Err(format!("the peer {source} did not build: its README says what it needs")
                    .into())
            }
        }
    }

    pub fn with(&self, arguments: &str) -> Self {
        Self { arguments: arguments.to_owned(), ..self.clone() }
    }

    pub fn reporting(self, case: &'static str) -> Self {
        Self { zone_case: Some(case), ..self }
    }

    fn run(&self, configure: impl FnOnce(&mut Command) -> &mut Command) -> Result<String> {
        let mut command = Command::new(&self.path);
        command.args(self.arguments.split_whitespace()).stderr(Stdio::inherit());
        let output = configure(&mut command).output()?;
        if !output.status.success() {
            return Err(format!("{} {} failed", self.path.display(), self.arguments).into());
        }
        Ok(String::from_utf8(output.stdout)?)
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
        let Some(case) = program.zone_case else {
            for line in program.run(|command| command)?.lines() {
                self.0.push(serde_json::from_str(line)?);
            }
            return Ok(());
        };
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("report.json");
        let outcome = program.run(|command| command.arg("--report").arg(&file));
        // A run that failed still counts as a round, with no figures.
        let mut report = match outcome {
            Ok(_) => serde_json::from_slice(&std::fs::read(file)?)?,
            Err(_) => Value::Null,
        };
        (report["workload"], report["case"]) = ("zone".into(), case.into());
        self.0.push(report);
        outcome.map(drop)
    }

    /// The lines of a case, in the order of their rounds.
    pub fn lines(&self, workload: &str, case: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |line| line["workload"] == workload && line["case"] == case)
    }

    /// The lowest value that was printed, and its line.
    pub fn best<'a>(&'a self, figure: Figure<'a>) -> Option<(f64, &'a Value)> {
        let lines = self.lines(figure.workload, figure.case).filter(|line| {
            // That peer leaves conflicting systems unordered, so it computes something else.
            line["impl"] != "bevy-mt-unordered"
                && (line["impl"] == "hecaton") == figure.ours
                && line["threads"] == figure.threads
        });
        let sum = |line: &Value| {
            figure.fields.iter().map(|&field| line[field].as_f64()).sum::<Option<f64>>()
        };
        lines.filter_map(|line| Some((sum(line)?, line))).min_by(|a, b| a.0.total_cmp(&b.0))
    }
}
