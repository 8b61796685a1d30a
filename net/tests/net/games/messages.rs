//! The game's messages and requests, and the checks of when and how often each is heard.

use std::collections::BTreeMap;

use hecaton::prelude::*;
use hecaton_net::*;

use super::ensure;
use super::game::{Actor, Controls, Kind, Tag};
use super::predicted::Inputs;
use super::screen::Frame;
use crate::rig::{record, take};

/// Names an entity, in this tick.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct About(pub Entity, pub Tag, pub u64);
/// Names nothing, in this tick.
#[derive(Clone, Debug, PartialEq, Replicate)]
pub struct News(pub u64);
/// A predicted message, with the number of its cast.
#[derive(Clone, Debug, PartialEq, Replicate)]
struct Whoosh(u16);

#[derive(Clone, Request)]
#[request(answer = u32)]
pub struct Double(pub u32);

/// What one side has sent. A client's whooshes are those that it has predicted.
#[derive(Default)]
pub struct Sent {
    /// With the tick of each.
    whooshes: BTreeMap<u16, u64>,
    pub abouts: Vec<(Tag, u64)>,
    pub news: Vec<u64>,
    pub requests: Vec<u32>,
}

pub fn install(app: &mut App) {
    app.message::<About>();
    app.message::<News>();
    app.message::<Whoosh>().predicted();
    app.request::<Double>()
        .server(|mut asked: Responder<Double>| asked.answer(|_, it| Ok(2 * it.0)));
    app.insert_resource(Sent::default()).shared(swing).add_systems(Stage::PostTick, note_whooshes);
    app.on_client(record::<FromServer<About>>).on_client(record::<FromServer<News>>);
    app.on_client(record::<FromServer<Whoosh>>).on_client(record::<Verdict<Whoosh>>);
    app.on_client(record::<Completed<Double>>);
}

fn swing(actors: Query<(&Tag, &Actor, &Controls)>, mut out: EventWriter<ToClients<Whoosh>>) {
    for (tag, actor, controls) in &actors {
        if tag.0 == Kind::Player && actor.is_armed && controls.cast != 0 {
            out.send(ToClients(To::All, Whoosh(controls.cast)));
        }
    }
}

fn note_whooshes(time: Res<Time>, mut out: EventReader<ToClients<Whoosh>>, mut sent: ResMut<Sent>) {
    sent.whooshes.extend(out.read().iter().map(|it| (it.1.0, time.tick().0)));
}

#[derive(Default)]
pub struct Check {
    /// The first tick whose messages are for this client.
    joined: Option<u64>,
    abouts: usize,
    news: usize,
    whooshes: BTreeMap<u16, u32>,
    /// Whether each was confirmed.
    verdicts: BTreeMap<u16, bool>,
    answered: usize,
}

impl Check {
    pub fn frame(&mut self, frame: Frame, app: &mut App, server: &Sent) -> Result {
        if self.joined.is_none() {
            let tick = frame.history.last_tick();
            self.joined = frame.history.get(tick, Tag(Kind::Player, frame.player)).map(|_| tick);
            let first = self.joined.unwrap_or(u64::MAX);
            self.abouts = server.abouts.partition_point(|it| it.1 < first);
            self.news = server.news.partition_point(|&tick| tick < first);
        }
        self.check_abouts(frame, app, server)?;
        for FromServer(News(tick)) in take(app) {
            ensure!(server.news.get(self.news) == Some(&tick), "news out of turn: {tick}");
            self.news += 1;
        }
        let next = server.news.get(self.news).filter(|_| frame.plan.is_clean);
        ensure!(next.is_none_or(|&tick| tick > frame.screen.latest), "news waited: {next:?}");

        for Completed::<Double> { request, result, .. } in take(app) {
            let is_next = app.resource::<Sent>().requests.get(self.answered) == Some(&request.0);
            ensure!(is_next && result == Ok(2 * request.0), "wrong answer: {result:?}");
            self.answered += 1;
        }
        self.check_whooshes(frame, app, server)
    }

    fn check_abouts(&mut self, frame: Frame, app: &mut App, server: &Sent) -> Result {
        let Frame { plan, history, player, screen, .. } = frame;
        for FromServer(About(entity, tag, tick)) in take(app) {
            ensure!(server.abouts.get(self.abouts) == Some(&(tag, tick)), "out of turn: {tag:?}");
            self.abouts += 1;
            // A message that is late, or is about what is predicted, may find that it has left again.
            let is_exact = plan.is_clean && tag.0 == Kind::Prop;
            let last = if is_exact { screen.due().max(tick) } else { screen.latest };
            let stayed = (tick..=last).all(|tick| history.is_visible(tick, tag, player));
            ensure!(
                !stayed || app.get(entity) == Some(&tag),
                "heard before its entity: {tag:?} of {tick}"
            );
            let is_early = tag.0 == Kind::Prop && screen.due() < tick;
            ensure!(!(stayed && is_early), "heard before its tick: {tag:?} of {tick}");
        }
        let next = server.abouts.get(self.abouts).filter(|_| plan.is_clean);
        // It waits for its entity too, and whether that comes in time is checked with all that is shown.
        let is_awaited = |tag| {
            history.is_visible(screen.due(), tag, player) && !screen.sights.contains_key(&tag)
        };
        let next = next.filter(|next| !is_awaited(next.0));
        ensure!(next.is_none_or(|next| next.1 > screen.due()), "heard after its tick: {next:?}");
        Ok(())
    }

    fn check_whooshes(&mut self, frame: Frame, app: &mut App, server: &Sent) -> Result {
        for verdict in take(app) {
            let (Verdict::Confirmed(Whoosh(cast)) | Verdict::Cancelled(Whoosh(cast))) = verdict;
            let is_confirmed = matches!(verdict, Verdict::Confirmed(_));
            ensure!(self.verdicts.insert(cast, is_confirmed).is_none(), "two verdicts: {cast}");
            let predicted = app.resource::<Sent>().whooshes.get(&cast);
            let predicted = predicted.ok_or_else(|| format!("a verdict on nothing: {cast}"))?;
            let sent = server.whooshes.get(&cast);
            // A press that reaches the server after the grace is another event, as is one of another clock.
            let is_same = sent.is_some_and(|sent| sent.abs_diff(*predicted) < frame.plan.grace())
                && app.resource::<Inputs>().resyncs == 0;
            let is_right = if is_confirmed { sent.is_some() } else { !is_same };
            ensure!(is_right, "wrong verdict: {verdict:?} of {predicted}, sent in {sent:?}");
        }
        for FromServer(Whoosh(cast)) in take(app) {
            *self.whooshes.entry(cast).or_default() += 1;
        }
        let predicted = &app.resource::<Sent>().whooshes;
        for cast in predicted.keys().chain(self.whooshes.keys()) {
            let (heard, least) = (self.heard(cast), u32::from(predicted.contains_key(cast)));
            let is_servers_due = least == 0 || self.verdicts.get(cast) == Some(&false);
            let most = least + u32::from(is_servers_due && server.whooshes.contains_key(cast));
            ensure!(
                (least..=most).contains(&heard),
                "heard too often or not at once: {cast}, {heard} times"
            );
        }
        Ok(())
    }

    fn heard(&self, cast: &u16) -> u32 {
        self.whooshes.get(cast).copied().unwrap_or(0)
    }

    /// Fails while anything is yet to be heard.
    pub fn end(&self, own: &Sent, server: &Sent) -> Result {
        let heard = [self.abouts, self.news, self.answered, self.verdicts.len()];
        let sent = [server.abouts.len(), server.news.len(), own.requests.len(), own.whooshes.len()];
        ensure!(heard == sent, "never heard: {heard:?} of {sent:?}");
        for (cast, _) in server.whooshes.iter().filter(|it| Some(*it.1) >= self.joined) {
            let expected = 1 + u32::from(self.verdicts.get(cast) == Some(&false));
            ensure!(self.heard(cast) == expected, "never heard: cast {cast}");
        }
        Ok(())
    }
}
