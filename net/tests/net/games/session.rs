//! Runs one seed's game from the first join to the end, with every check after each frame.

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton_net::*;

use super::ending::{self, Totals};
use super::game::{self, Controls, Kind, Tag};
use super::history::History;
use super::ledger::{self, Me};
use super::messages::{self, Sent};
use super::plan::{PLAYED_TICKS, Plan};
use super::screen::{Frame, Screen};
use super::script::Script;
use super::{ensure, places, predicted, shown};

/// For the clients to start predicting, and again for them to converge.
const PATIENCE_MS: u64 = 20_000;
const NARROW_DATAGRAM_BYTES: usize = 400;

/// All that is remembered of one client.
#[derive(Default)]
struct Watch {
    screen: Screen,
    predicted: predicted::Check,
    shown: shown::Check,
    places: places::Check,
    messages: messages::Check,
}

pub struct Session {
    pub bed: Testbed,
    pub plan: Plan,
    pub script: Script,
    /// Of each player who has joined, and has not begun to leave.
    watches: Vec<Watch>,
}

impl Session {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let plan = Plan::new(&mut random);
        let mut bed = Testbed::new(move |app| game::install(app, plan)).unwrap();
        let clock = bed.server.resource_mut::<Clock>();
        clock.set_tick(Tick(plan.first_tick));
        (bed.frame, bed.conditions, bed.seed) =
            (clock.step() / plan.frames_a_tick, plan.link, seed);
        Self { bed, plan, script: Script::new(plan, random), watches: Vec::new() }
    }

    pub fn play(&mut self) -> Result {
        self.script.populate(&mut self.bed.server);
        self.join()?;
        if self.plan.second_joins == Some(0) {
            self.join()?;
        }
        self.run_until(|session| session.check_start())?;
        for tick in 0..PLAYED_TICKS {
            if tick > 0 && self.plan.second_joins == Some(tick) {
                self.join()?;
            }
            if self.plan.second_leaves.is_some_and(|from| tick >= from) {
                self.script.dismiss_second(&mut self.bed);
                self.watches.truncate(self.script.players);
            }
            self.script.tick(&mut self.bed);
            let before = self.history().last_tick();
            while self.history().last_tick() == before {
                self.frame()?;
            }
        }
        self.script.stop(&mut self.bed);
        let stopped = self.history().last_tick();
        self.run_until(|session| session.check_ending(stopped))?;

        self.bed.server.resource_mut::<Clock>().set_speed(0.0);
        self.drain()
    }

    fn join(&mut self) -> Result {
        let player = self.watches.len() as u32;
        let client = self.bed.join(player.to_string())?;
        self.bed.client(client).insert_resource(Me(player));
        self.bed.set_input(client, Controls { player: Some(player), ..Controls::default() });
        if self.plan.is_narrow {
            self.bed.link(client).datagram_bytes = NARROW_DATAGRAM_BYTES;
        }
        self.watches.push(Watch::default());
        self.script.players += 1;
        Ok(())
    }

    fn check_start(&self) -> Result {
        ensure!(self.watches.iter().all(|it| it.predicted.at_start.is_some()), "never predicted");
        Ok(())
    }

    fn history(&self) -> &History {
        self.bed.server.resource()
    }

    fn run_until(&mut self, check: impl Fn(&mut Self) -> Result) -> Result {
        for _ in 0..self.plan.ticks(PATIENCE_MS) {
            self.frame()?;
            if check(self).is_ok() {
                return Ok(());
            }
        }
        check(self)
    }

    /// Lends out the server's records, so that a check can have them and a client's app at once.
    fn with_records(&mut self, check: impl FnOnce(&mut Self, &History, &Sent) -> Result) -> Result {
        let history = std::mem::take(self.bed.server.resource_mut::<History>());
        let sent = std::mem::take(self.bed.server.resource_mut::<Sent>());
        let result = check(self, &history, &sent);
        *self.bed.server.resource_mut() = history;
        *self.bed.server.resource_mut() = sent;
        result
    }

    fn frame(&mut self) -> Result {
        self.bed.step()?;
        let (stray, late) =
            (&self.history().stray_input, self.bed.server.resource::<InputStats>().late);
        ensure!(stray.is_none(), "acted on another's input: {stray:?}");
        self.with_records(|Self { bed, plan, watches, .. }, history, sent| {
            for (watch, player) in watches.iter_mut().zip(0..) {
                let app = bed.client(player as usize);
                let screen = Screen::of(app, plan)?;
                let frame = Frame { plan, history, player, screen: &screen, before: &watch.screen };
                let Screen { now, latest, shown, .. } = screen;
                (watch.shown.frame(frame))
                    .and_then(|()| watch.predicted.frame(frame, app, late))
                    .and_then(|()| watch.places.frame(frame))
                    .and_then(|()| watch.messages.frame(frame, app, sent))
                    .map_err(|what| {
                        format!("{what} (player {player} predicts {now}, has {latest}, shows {shown:.2})")
                    })?;
                watch.screen = screen;
            }
            Ok(())
        })
    }

    fn check_ending(&mut self, stopped: u64) -> Result {
        self.check_start()?;
        if self.script.has_second_left {
            let is_gone = !self.history().last().0.contains_key(&Tag(Kind::Player, 1));
            ensure!(is_gone, "left over: the player who has left");
            ending::check_disconnected(self.bed.client(1))?;
        }
        let (totals, casts) = (Totals::of(&mut self.bed.server), self.script.casts[0]);
        let counts = ledger::read(&mut self.bed.server, 0);
        ensure!(counts.iter().all(|it| it.1 == casts), "lost a press: {casts} casts, {counts:?}");
        self.with_records(|Self { bed, plan, watches, .. }, history, sent| {
            for (Watch { screen, messages, .. }, player) in watches.iter().zip(0..) {
                ensure!(screen.due() > stopped, "the shown tick is stuck");
                let app = bed.client(player as usize);
                ending::check(
                    Frame { plan, history, player, screen, before: screen },
                    app,
                    &totals,
                )?;
                messages.end(app.resource(), sent)?;
            }
            Ok(())
        })
    }

    /// Once the server has paused, all that has arrived is shown.
    fn drain(&mut self) -> Result {
        for _ in 0..self.plan.ticks(PATIENCE_MS) {
            let mut players = 0..self.watches.len();
            if players.all(|it| self.bed.client(it).resource::<ClientStats>().waiting_changes == 0)
            {
                return Ok(());
            }
            self.bed.step()?;
        }
        Err("left over: changes wait for ever".into())
    }
}
