//! Inspects, poses, bakes and shows models and levels.

mod info;
mod level;
mod path;
mod pose;
#[cfg(feature = "window")]
mod view;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use hecaton::Result;
use hecaton_anim::{InstructionSet, Model};
use level::Kind;

/// Inspects, poses, bakes and shows models and levels. FILE is a .glb, a .gltf, or a baked one.
#[derive(Parser)]
#[command(name = "model", version)]
enum Command {
    /// Lists a model's skeleton, clips and meshes or a level's nodes, and what was ignored
    Info {
        file: PathBuf,
        #[command(flatten)]
        kind: Kind,
    },
    /// Prints every node's world matrix and morph weights as JSON
    Pose {
        file: PathBuf,
        /// The clip to play, by index; without it, the rest pose
        #[arg(long, value_name = "INDEX")]
        clip: Option<usize>,
        /// The time in the clip, which holds its ends
        #[arg(long, value_name = "SECONDS", requires = "clip", allow_negative_numbers = true, value_parser = finite)]
        time: Option<f32>,
        /// The SIMD instructions to use; without it, the widest that this processor has
        #[arg(long, value_name = "NAME", value_parser = instruction_set)]
        simd: Option<InstructionSet>,
    },
    /// Writes a form that loads with no parsing; an OUT that ends in .level or .model is that
    Bake {
        file: PathBuf,
        out: PathBuf,
        #[command(flatten)]
        kind: Kind,
    },
    /// Prints a JSON line with the way between each pair of points in a level
    Path(path::FindPaths),
    /// Shows a level or plays the clips in a window, and reloads the file when it changes
    #[cfg(feature = "window")]
    View(view::View),
}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f32| seconds.is_finite())
        .ok_or("give a number of seconds, such as 0.5")
}

fn instruction_set(name: &str) -> Result<InstructionSet, String> {
    let available = InstructionSet::available();
    let names: Vec<_> = available.iter().map(ToString::to_string).collect();
    let found = names.iter().position(|known| known.eq_ignore_ascii_case(name));
    found.map(|at| available[at]).ok_or_else(|| format!("this processor has {}", names.join(", ")))
}

/// `out` is replaced whole or not at all.
fn bake(file: &Path, out: &Path, kind: Kind) -> Result<String> {
    let (what, bytes) = match kind.or_by_extension(out).load_level(file)? {
        Some(level) => ("a level of ", level.to_baked()?),
        None => ("", Model::load(file)?.to_baked()?),
    };
    if out.canonicalize().ok() == Some(file.canonicalize()?) {
        return Err(format!(
            "{}: baking would overwrite the source: give another OUT",
            out.display()
        )
        .into());
    }
    let write = || {
        let folder =
            out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        // Created as any other file is, so that it gets the usual permissions.
        let mut partial =
            tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        partial.write_all(&bytes)?;
        partial.as_file().sync_all()?;
        partial.persist(out).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(|cause: std::io::Error| {
        format!("{}: it cannot be written: {cause}", out.display())
    })?;
    Ok(format!("wrote {} ({what}{} bytes)\n", out.display(), bytes.len()))
}

fn run(command: Command) -> Result {
    let output = match command {
        Command::Info { file, kind } => match kind.load_level(&file)? {
            Some(level) => level::describe(&level)?,
            None => info::describe(&Model::load(file)?)?,
        },
        Command::Pose { file, clip, time, simd } => {
            let posed = pose::to_json(
                &Model::load(&file)?,
                clip,
                time.unwrap_or(0.0),
                simd.unwrap_or_default(),
            );
            posed.map_err(|fault| format!("{}: {fault}", file.display()))?
        }
        Command::Path(paths) => {
            let unpaired = (paths.from.len() != paths.to.len())
                .then(|| "give one --to for each --from".into());
            if let Some(misuse) = unpaired.or(paths.navigation().err().map(|it| it.to_string())) {
                Command::command().error(clap::error::ErrorKind::ValueValidation, misuse).exit();
            }
            paths.run()?
        }
        Command::Bake { file, out, kind } => bake(&file, &out, kind)?,
        #[cfg(feature = "window")]
        Command::View(view) => return view.run(),
    };
    match std::io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    run(Command::parse()).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
