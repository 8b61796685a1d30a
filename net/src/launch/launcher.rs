//! The table of commands, and the run of one.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches, Parser};
use hecaton::{App, Outcome, Result};

use super::flags::{Bots, Dev, Global, Host, Issue, Join, Play, Replay, Serve};
use super::{Launch, RandomInput, Script, StderrLog};

type Step<'a> = Box<dyn FnOnce(&ArgMatches, &mut Launch<'a>) -> Result + 'a>;

/// [`launch`](crate::launch()), with room for more.
///
/// ```no_run
/// use hecaton::prelude::*;
/// use hecaton_net::Launcher;
/// use hecaton_net::launch::clap;
/// # fn game(_: &mut App) {}
///
/// /// Says where the saves are
/// #[derive(clap::Parser)]
/// #[command(name = "where")]
/// struct Where;
///
/// fn main() -> std::process::ExitCode {
///     Launcher::new(game).command(|Where, launch| Ok(println!("{}", launch.data.display()))).launch()
/// }
/// ```
#[must_use]
pub struct Launcher<'a> {
    launch: Launch<'a>,
    edits: Vec<Box<dyn FnOnce(Command) -> Command + 'a>>,
    commands: Vec<(Command, Step<'a>)>,
    preparations: Vec<Step<'a>>,
    default: &'static str,
}

impl std::fmt::Debug for Launcher<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Launcher").finish_non_exhaustive()
    }
}

impl<'a> Launcher<'a> {
    /// With the usual commands, and the name of the program's file. `game` may return a `Result`.
    pub fn new<O: Outcome>(game: impl Fn(&mut App) -> O + Sync + 'a) -> Self {
        let launch = Launch::new(Box::new(move |app| game(app).into_result()));
        let (edits, commands, preparations) = Default::default();
        Self { launch, edits, commands, preparations, default: "dev" }
            .command(|Dev { clients, link, player }, launch| {
                launch.host(&Serve::locally(link), &player, clients)
            })
            .command(|flags: Serve, launch| launch.serve(&flags))
            .command(|Host { serve, player }, launch| launch.host(&serve, &player, 1))
            .command(|Join { address, access, player }, launch| {
                launch.join(launch.destination(&address, &access, &player.name)?, &player)
            })
            .command(|Play, launch| launch.open_menu())
            .command(|flags: Issue, launch| launch.print_token(&flags))
            .bots(RandomInput)
            .command(|Replay { file }, launch| launch.replay(&file))
    }

    /// Adds a command, or replaces the one of its name. `Flags` has that name, and its help.
    pub fn command<Flags: Parser>(
        mut self,
        run: impl FnOnce(Flags, &mut Launch<'a>) -> Result + 'a,
    ) -> Self {
        let run: Step<'a> = Box::new(|given, launch| run(Flags::from_arg_matches(given)?, launch));
        let new = Flags::command();
        match self.commands.iter_mut().find(|(old, _)| old.get_name() == new.get_name()) {
            Some(old) => *old = (new, run),
            None => self.commands.push((new, run)),
        }
        self
    }

    /// Makes `bots` play this script, in place of random input.
    pub fn bots(self, script: impl Script + 'a) -> Self {
        self.command(|flags: Bots, launch| launch.bots(&flags, script))
    }

    /// The command that runs when none is named, in place of `dev`.
    pub fn default_command(self, name: &'static str) -> Self {
        Self { default: name, ..self }
    }

    /// Edits the whole command line, such as its name, its help or the flags of all commands.
    pub fn with_line(mut self, edit: impl FnOnce(Command) -> Command + 'a) -> Self {
        self.edits.push(Box::new(edit));
        self
    }

    /// Adds a step that runs before the log starts and before any command, with that command's flags.
    pub fn prepare(
        mut self,
        step: impl FnOnce(&ArgMatches, &mut Launch<'a>) -> Result + 'a,
    ) -> Self {
        self.preparations.push(Box::new(step));
        self
    }

    /// Runs what the command line asks for. The status is 1 after a failure, and 2 for bad usage.
    pub fn launch(self) -> ExitCode {
        let Self { mut launch, edits, commands, preparations, default } = self;
        let line = new_line(default).subcommands(commands.iter().map(|(it, _)| it.clone()));
        let line = edits.into_iter().fold(line, |line, edit| edit(line));
        let (command, given) = parse(&line, default, std::env::args_os().collect());
        let global = Global::from_arg_matches(&given).unwrap_or_else(|error| error.exit());
        let stderr = match StderrLog::start() {
            // It gets the last lines out, after a panic too.
            Ok(stderr) => scopeguard::guard(stderr, |stderr| _ = stderr.drain()),
            Err(error) => {
                launch.log.report(std::io::stderr(), &error.into());
                return ExitCode::FAILURE;
            }
        };
        launch.name = line.get_name().to_owned();
        launch.data = global.data.unwrap_or_else(|| format!("{}-data", launch.name).into());
        launch.inherited = inherited_flags(&line, &given);
        (launch.command, launch.seconds) = (command, global.seconds);

        let prepared = preparations.into_iter().try_for_each(|step| step(&given, &mut launch));
        launch.log.install(&stderr, global.verbose.then_some(&launch.name));
        let chosen = commands.into_iter().find(|(it, _)| it.get_name() == launch.command);
        let outcome = prepared.and_then(|()| {
            if global.tracy {
                hecaton::profiling::start_tracy()?;
            }
            chosen.ok_or("there is no such command")?.1(&given, &mut launch)
        });
        outcome
            .inspect_err(|error| launch.log.report(stderr.clone(), error))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    }
}

fn new_line(default: &str) -> Command {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_stem().map_or("game".into(), |it| it.display().to_string());
    Global::augment_args(Command::new(&*name.leak()))
        .about("A multiplayer game")
        .subcommand_required(true)
        .after_help(format!("With no command it runs `{default}`."))
}

/// The command that `words` name, and its flags. It exits on bad usage.
fn parse(line: &Command, default: &str, mut words: Vec<OsString>) -> (String, ArgMatches) {
    let is_command = |word: &OsString| {
        line.find_subcommand(word).is_some()
            || ["help", "-h", "--help", "-V", "--version"].iter().any(|own| word == own)
    };
    let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"-");
    // A first word that is no flag is meant as a command, and clap suggests the nearest.
    if words.get(1).is_none_or(is_flag) && !words.iter().skip(1).any(is_command) {
        words.insert(words.len().min(1), default.into());
    }
    line.clone().get_matches_from(words).remove_subcommand().unwrap_or_default()
}

/// The flags of all commands that were given and have a value, for other processes of this game.
fn inherited_flags(line: &Command, given: &ArgMatches) -> Vec<OsString> {
    let mut words = Vec::new();
    for flag in line.get_arguments().filter(|flag| flag.get_action().takes_values()) {
        let (id, Some(long)) = (flag.get_id().as_str(), flag.get_long()) else { continue };
        if given.value_source(id) == Some(ValueSource::CommandLine) {
            for value in given.get_raw(id).into_iter().flatten() {
                words.extend([format!("--{long}").into(), value.to_owned()]);
            }
        }
    }
    words
}
