//! A dialer on a virtual clock.

use super::*;
use crate::{Ticket, TokenKey};

const STEP: Duration = Duration::from_millis(10);
const PATIENCE: Duration = Duration::from_secs(60);

/// A dialer whose destination is "town", and gives the token "invited".
struct Rig {
    dialer: Dialer<()>,
    now: Instant,
    asked: usize,
}

fn token(name: &str) -> Token {
    TokenKey::generate().unwrap().issue(&Ticket::new(name)).unwrap()
}

fn tickets(names: &[&str]) -> Notices {
    let mut notices = Notices::default();
    notices.tickets = names.iter().map(|name| token(name)).collect();
    notices
}

fn because(cause: Cause) -> Disconnect {
    Disconnect::new(cause, format!("{cause:?}"))
}

impl Rig {
    /// With its first connection dialled.
    fn new(seed: u64) -> Self {
        let mut rig = Self { dialer: Dialer::new(PATIENCE, seed), now: Instant::now(), asked: 0 };
        rig.dialer.join(rig.now);
        assert_eq!(rig.next().unwrap().0, "invited at town");
        rig
    }

    /// One that has played, and then lost its connection.
    fn after(reason: Disconnect, seed: u64) -> Self {
        let mut rig = Self::new(seed);
        rig.now += PATIENCE;
        rig.dialer.handle_end(rig.now, reason, (tickets(&["spare", "newest"]), true)).unwrap();
        rig
    }

    /// The next attempt, and the silence that it allows.
    fn next(&mut self) -> Result<(String, Option<Duration>), Disconnect> {
        for _ in 0..1000 {
            match self.dialer.poll(self.now, true) {
                None => self.now += STEP,
                Some(Action::GiveUp(reason)) => return Err(reason),
                Some(Action::Dial(pass, silence)) => {
                    return Ok((format!("{} at {}", pass.credentials.name, pass.address), silence));
                }
                Some(Action::Ask) => {
                    let credentials = token("invited").into();
                    let pass = Pass { address: "town".into(), trust: (), credentials };
                    self.asked += 1;
                    self.dialer.handle_answer(self.now, Ok(pass))?;
                }
            }
        }
        panic!("it neither dials nor gives up");
    }

    /// Ends the next attempt with `cause`, and returns what that was.
    fn fail(&mut self, cause: Cause) -> Result<String, Disconnect> {
        let (attempt, silence) = self.next()?;
        self.now += silence.filter(|_| cause == Cause::Unreachable).unwrap_or(STEP);
        self.dialer.handle_end(self.now, because(cause), (Notices::default(), false))?;
        Ok(attempt)
    }

    fn send_on(&mut self) {
        let mut notices = tickets(&["way back"]);
        notices.onward = Some(Onward { address: Some("keep".into()), token: token("onward") });
        self.dialer.handle_end(self.now, because(Cause::SentOn), (notices, true)).unwrap();
    }
}

#[test]
fn it_never_pauses_long_and_gives_up_in_time_with_the_first_reason() {
    let cases =
        [(because(Cause::TimedOut), PATIENCE), (Disconnect::server_stopped(), STOP_PATIENCE)];
    for (seed, (reason, patience)) in (0..50).zip(cases.iter().cycle()) {
        let mut rig = Rig::after(reason.clone(), seed);
        let start = rig.now;
        let last = loop {
            let before = rig.now;
            match rig.fail(Cause::Unreachable) {
                Ok(attempt) => assert_eq!(attempt, "newest at town"),
                Err(last) => break last,
            }
            assert!(rig.now - before <= MAX_SILENCE + MAX_BACKOFF + STEP);
        };
        assert_eq!(&last, reason);
        assert!((*patience..=*patience + STEP).contains(&(rig.now - start)));
        assert!((2..=7).contains(&rig.asked), "it asked {} times", rig.asked);
    }
}

#[test]
fn those_who_were_dropped_together_do_not_return_together() {
    let pause = |seed| {
        let mut rig = Rig::after(because(Cause::TimedOut), seed);
        let start = rig.now;
        rig.next().unwrap();
        rig.now - start
    };
    assert!(std::collections::BTreeSet::from_iter((0..100).map(pause)).len() > 20);
}

#[test]
fn an_end_that_was_meant_or_would_come_again_is_final() {
    let causes = [Cause::Refused, Cause::Corrupt, Cause::Overflow, Cause::Mismatch];
    for reason in causes.map(because).into_iter().chain([Disconnect::despawned()]) {
        let (mut playing, mut rejoining) = (Rig::new(0), Rig::after(because(Cause::TimedOut), 0));
        rejoining.next().unwrap();
        for (rig, was_in) in [(&mut playing, true), (&mut rejoining, false)] {
            let ended = rig.dialer.handle_end(rig.now, reason.clone(), (tickets(&["new"]), was_in));
            assert_eq!(ended, Err(reason.clone()));
        }
    }
}

#[test]
fn a_ticket_that_a_broken_attempt_spent_is_followed_by_the_spare_and_the_destination() {
    let mut rig = Rig::after(because(Cause::TimedOut), 0);
    assert_eq!(rig.fail(Cause::TimedOut).unwrap(), "newest at town");
    assert_eq!(rig.fail(Cause::TokenReplayed).unwrap(), "newest at town");
    assert_eq!(rig.fail(Cause::TokenExpired).unwrap(), "spare at town");
    assert_eq!(rig.fail(Cause::TokenReplayed), Err(because(Cause::TimedOut)));
    assert_eq!(rig.asked, 2);
}

#[test]
fn a_destination_that_does_not_answer_holds_up_no_ticket() {
    let mut rig = Rig::after(because(Cause::TimedOut), 0);
    rig.now += ASK_DELAY;
    assert!(matches!(rig.dialer.poll(rig.now, true), Some(Action::Ask)));
    (0..10).for_each(|_| assert_eq!(rig.fail(Cause::Unreachable).unwrap(), "newest at town"));
    assert_eq!(rig.asked, 1);
}

#[test]
fn a_zone_that_stays_silent_is_followed_by_the_destination_and_the_way_back() {
    let mut rig = Rig::new(0);
    rig.send_on();
    while rig.asked == 1 && rig.dialer.effort.ask_at > Some(rig.now + MAX_BACKOFF) {
        assert_eq!(rig.fail(Cause::Unreachable).unwrap(), "onward at keep");
    }
    rig.now += MAX_BACKOFF;
    assert_eq!(rig.fail(Cause::TokenReplayed).unwrap(), "invited at town");
    assert_eq!(rig.fail(Cause::Unreachable).unwrap(), "way back at town");
    assert_eq!(rig.fail(Cause::Unreachable).unwrap(), "onward at keep");
}

#[test]
fn a_destination_that_keeps_sending_it_to_a_dead_zone_does_not_renew_its_patience() {
    let mut rig = Rig::new(0);
    let start = rig.now;
    rig.send_on();
    while let Ok((attempt, silence)) = rig.next() {
        assert!(rig.now - start <= PATIENCE);
        if attempt.ends_with("town") {
            rig.send_on();
        } else {
            rig.now += silence.unwrap();
            let silent = (Notices::default(), false);
            rig.dialer.handle_end(rig.now, because(Cause::Unreachable), silent).unwrap();
        }
    }
    assert!(rig.asked > 2);
}

#[test]
fn a_second_join_tries_its_ticket_briefly_and_then_the_destination_once() {
    let mut rig = Rig::after(because(Cause::TimedOut), 0);
    rig.dialer.stop();
    rig.dialer.join(rig.now);
    assert_eq!(rig.fail(Cause::Unreachable).unwrap(), "newest at town");
    assert_eq!(rig.fail(Cause::Unreachable), Err(because(Cause::Unreachable)));
    rig.dialer.join(rig.now);
    assert_eq!(rig.next().unwrap(), ("newest at town".into(), Some(MAX_SILENCE)));
}
