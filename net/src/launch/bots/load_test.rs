//! Drives a crowd of bots tick by tick, and measures what they are sent.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hecaton::prelude::*;

use super::script::Memory;
use super::{BotsReport, RandomSteering, Script, Times, Turn};
use crate::launch::{Bots, Launch, Stop};
use crate::{Bot, Cause, Fingerprint, NetApp, Protocol, Status, Swarm, Ticket, TokenKey};

/// The bots give up if none of them has joined for this long.
const JOIN_TIMEOUT: Duration = Duration::from_secs(60);
/// For so long, a bot that has left by choice tries again if it cannot get back in.
const RETURN_TIMEOUT: Duration = Duration::from_secs(10);
const RECEIVE_INTERVAL: Duration = Duration::from_millis(2);
const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// About this many of the bots, from the first to the last, time their input.
const SAMPLED: usize = 32;

/// Bots that play a [`Script`] on a server, from the caller's thread. They follow hand-offs, and rejoin
/// after a lost link. [`run`](Self::run) is the command `bots`, and the other calls are its parts.
pub struct LoadTest<S> {
    /// How the bots play.
    pub script: S,
    swarm: Swarm,
    recruiter: Recruiter,
    seats: Vec<Seat>,
    random_steering: Option<RandomSteering>,
    step: Duration,
    /// That a bot leaves in a tick.
    leaving_chance: f32,
    random: fastrand::Rng,
    start: Instant,
    next_send: Instant,
    join_s: Option<f64>,
    meters: Meters,
    /// The transfers and rejoins of the bots that have been replaced.
    retired: [u64; 2],
}

hecaton::opaque_debug!(LoadTest<S>);

/// Makes bots.
struct Recruiter {
    address: SocketAddr,
    protocol: Protocol,
    key: TokenKey,
    claims: String,
}

impl Recruiter {
    fn bot(&self, number: usize) -> Result<Bot> {
        let ticket = Ticket::new(&format!("bot-{}", number + 1)).with_claims(&self.claims);
        Ok(Bot::new(&self.protocol, self.key.issue(&ticket)?))
    }
}

/// What belongs to one connection of a bot.
#[derive(Default)]
struct Seat {
    connection: Option<u64>,
    /// When the bot left by choice, if it has yet to get back in.
    left: Option<Instant>,
    memory: Memory,
    /// The bot's [`counts`], as far as they have been added up.
    counted: [u64; 3],
}

#[derive(Default)]
struct Meters {
    counts: [u64; 3],
    input: Times,
}

/// The ticks that it has heard of, the datagrams that have arrived and those that were sent.
fn counts(bot: &Bot) -> [u64; 3] {
    let received = bot.received();
    [received.ticks, received.datagrams, received.datagrams_sent]
}

fn disconnect(bot: &Bot) -> Option<String> {
    let Status::Disconnected(reason) = bot.status() else { return None };
    Some(reason.to_string())
}

/// Whether `interval` has passed since `last`, which then becomes now.
fn is_due(last: &mut Instant, interval: Duration) -> bool {
    (last.elapsed() >= interval).then(|| *last = Instant::now()).is_some()
}

fn mean(total: f64, count: f64) -> Option<f64> {
    (count > 0.0).then(|| total / count)
}

impl<S: Script> LoadTest<S> {
    /// Bots of the launch's game, with tokens from its key. They connect as they are driven.
    pub fn new(launch: &Launch, flags: &Bots, script: S) -> Result<Self> {
        let trust = flags.fingerprint.map_or_else(|| Fingerprint::load(&launch.data), Ok)?;
        let (key, mut app) = (launch.token_key()?, launch.new_app(&Threads::new(1)?)?);
        let (address, claims) = (flags.address, launch.own_claims.clone());
        let recruiter = Recruiter { address, protocol: app.protocol()?, key, claims };
        let (all, step) = (0..flags.count as usize, app.resource::<Clock>().step());
        let bots = all.clone().map(|number| recruiter.bot(number)).collect::<Result<_>>()?;
        Ok(Self {
            script,
            swarm: Swarm::connect(address, trust, bots)?,
            recruiter,
            seats: all.map(|_| Seat::default()).collect(),
            random_steering: app.resources().get().copied(),
            step,
            leaving_chance: flags.rejoins * step.as_secs_f32() / flags.count as f32,
            random: fastrand::Rng::with_seed(0),
            start: Instant::now(),
            next_send: Instant::now(),
            join_s: None,
            meters: Meters::default(),
            retired: [0; 2],
        })
    }

    /// Joins, and then measures for the launch's `seconds` or until it is stopped.
    pub fn run(&mut self, launch: &Launch) -> Result<BotsReport> {
        launch.stop.on_signal()?;
        self.join(&launch.stop)?;
        launch.stop.after(launch.seconds);
        self.measure(|| !launch.stop.is_due())
    }

    /// All of them, by number.
    pub fn bots(&self) -> &[Bot] {
        self.swarm.bots()
    }

    /// Plays until every bot has held all that it may see, or until `stop`. It fails if one is refused.
    pub fn join(&mut self, stop: &Stop) -> Result {
        let (count, start) = (self.seats.len(), Instant::now());
        let (mut waiting, mut progressed, mut told) = (Vec::from_iter(0..count), start, start);
        while !waiting.is_empty() {
            if stop.is_due() {
                return Ok(());
            }
            self.step()?;
            let (bots, before) = (self.swarm.bots(), waiting.len());
            if let Some(reason) = bots.iter().find_map(disconnect) {
                return Err(format!("a bot could not join: {reason}").into());
            }
            waiting.retain(|&number| !bots[number].received().synced);
            let joined = count - waiting.len();
            if waiting.len() < before {
                progressed = Instant::now();
            } else if progressed.elapsed() > JOIN_TIMEOUT {
                let fix = "try fewer, or check that the server shows each an entity";
                return Err(format!("only {joined} bots could join: {fix}").into());
            }
            if is_due(&mut told, PROGRESS_INTERVAL) {
                tracing::info!("{joined} of {count} bots have joined");
            }
        }
        self.join_s = (count > 0).then(|| start.elapsed().as_secs_f64());
        tracing::info!("{count} bots have joined");
        Ok(())
    }

    /// Plays while `go_on`, unless all bots are disconnected, and logs its progress every five seconds.
    pub fn measure(&mut self, mut go_on: impl FnMut() -> bool) -> Result<BotsReport> {
        let (start, count) = (Instant::now(), self.seats.len());
        let (mut sampled, mut told) = (start.checked_sub(SAMPLE_INTERVAL).unwrap_or(start), start);
        let (mut round_trips, mut samples, mut seconds) = (Duration::ZERO, 0, 0.0);
        self.meters = Meters::default();
        while go_on() {
            self.step()?;
            seconds = start.elapsed().as_secs_f64();
            if is_due(&mut sampled, SAMPLE_INTERVAL) {
                samples += self
                    .connected()
                    .filter_map(Bot::round_trip)
                    .inspect(|&it| round_trips += it)
                    .count();
                if count > 0 && self.bots().iter().all(|bot| disconnect(bot).is_some()) {
                    break;
                }
            }
            if is_due(&mut told, PROGRESS_INTERVAL) && count > 0 {
                let (playing, input) = (self.connected().count(), self.meters.input.percentiles());
                let [p50, p99] =
                    [input.p50, input.p99].map(|ms| ms.map_or("-".into(), |ms| format!("{ms:.0}")));
                tracing::info!(
                    "{seconds:.0} s: {playing} of {count} bots, whose input shows in {p50} ms, or {p99} ms at p99"
                );
            }
        }
        let [ticks, arrived, sent] = self.meters.counts.map(|count| count as f64);
        let mut report = BotsReport {
            join_s: self.join_s,
            rtt_ms: mean(round_trips.as_secs_f64() * 1e3, samples as f64),
            loss: mean((sent - arrived).max(0.0), sent),
            snapshots_per_s: mean(ticks, count as f64 * seconds),
            input_ms: self.meters.input.percentiles(),
            ..BotsReport::default()
        };
        self.count_into(&mut report);
        Ok(report)
    }

    /// Brings a report's counts of bots, transfers and rejoins up to date.
    pub fn count_into(&self, report: &mut BotsReport) {
        let bots = self.bots();
        report.connected = self.connected().count();
        report.disconnects = bots.iter().filter_map(disconnect).count();
        report.first_disconnect = bots.iter().find_map(disconnect);
        report.transfers = self.retired[0] + bots.iter().map(Bot::transfers).sum::<u64>();
        report.rejoins = self.retired[1] + bots.iter().map(Bot::rejoins).sum::<u64>();
    }

    fn connected(&self) -> impl Iterator<Item = &Bot> {
        self.bots().iter().filter(|bot| *bot.status() == Status::Connected)
    }

    /// Takes in what has arrived. Then it gives each bot a turn if a tick is due, or else sleeps a little.
    pub fn step(&mut self) -> Result {
        self.swarm.receive();
        let now = Instant::now();
        let all = self.swarm.bots().iter().zip(&mut self.seats);
        for (bot, seat) in all.step_by(self.swarm.bots().len().div_ceil(SAMPLED).max(1)) {
            if let Some((_, since)) = seat.memory.awaited.take_if(|it| it.0 <= bot.received().tick)
            {
                self.meters.input.record(now - since);
            }
        }
        self.script.observe(self.swarm.bots_mut());
        if now < self.next_send {
            std::thread::sleep(RECEIVE_INTERVAL.min(self.next_send - now));
            return Ok(());
        }
        self.next_send = now.max(self.next_send + self.step);
        (0..self.seats.len()).try_for_each(|number| self.give_turn(number, now - self.start))?;
        self.swarm.send();
        Ok(())
    }

    fn give_turn(&mut self, number: usize, time: Duration) -> Result {
        let (bot, seat) = (&mut self.swarm.bots_mut()[number], &mut self.seats[number]);
        if *bot.status() != Status::Connected {
            seat.memory.awaited = None;
            // It has no ticket with which to outlast a restart of the server.
            let is_cut_off = matches!(bot.status(), Status::Disconnected(why)
                if matches!(why.cause(), Cause::Closed | Cause::TimedOut | Cause::Unreachable));
            let is_retried =
                is_cut_off && seat.left.is_some_and(|at| at.elapsed() < RETURN_TIMEOUT);
            return if is_retried { self.replace(number) } else { Ok(()) };
        }
        let connection = Some(bot.connections());
        let is_first = seat.connection != connection;
        if is_first {
            *seat = Seat { connection, ..Seat::default() };
        }
        let before = std::mem::replace(&mut seat.counted, counts(bot));
        for (at, sum) in self.meters.counts.iter_mut().enumerate() {
            *sum += seat.counted[at].saturating_sub(before[at]);
        }
        if self.random.f32() < self.leaving_chance {
            *seat = Seat { left: Some(Instant::now()), ..Seat::default() };
            return self.replace(number);
        }
        let (memory, random_steering) = (&mut seat.memory, self.random_steering);
        self.script.act(&mut Turn { bot, number, time, is_first, memory, random_steering })
    }

    /// Makes a bot log in anew.
    fn replace(&mut self, number: usize) -> Result {
        let old = self.swarm.replace(number, self.recruiter.bot(number)?, self.recruiter.address);
        self.retired = [self.retired[0] + old.transfers(), self.retired[1] + old.rejoins()];
        Ok(())
    }
}
