//! One-shot clips that play over a graph: their description and their compiled form.

use std::sync::Arc;

use serde::Deserialize;

use super::{Motion, RootTrack};
use crate::data::ModelData;
use crate::error::{Result, ensure, find};

const MAX_SECTIONS: usize = 256;
/// A step that passes this many sections is in a loop, and its remaining rounds are taken at once.
const MAX_PASSED: usize = 4 * MAX_SECTIONS;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct SectionSource {
    name: String,
    start: f32,
    then: Option<String>,
}

/// A clip that the game starts with [`Animator::play_montage`](crate::Animator::play_montage), and
/// that plays once in a [slot](crate::Node::slot). Starting one interrupts the others of its slot.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Montage {
    clip: String,
    slot: String,
    blend_in: f32,
    blend_out: f32,
    speed: f32,
    sections: Vec<SectionSource>,
}

impl Default for Montage {
    fn default() -> Self {
        Self::new("", "")
    }
}

impl Montage {
    /// Plays `clip` in `slot`, blending in and out over 0.15 s each.
    pub fn new(clip: &str, slot: &str) -> Self {
        let (clip, slot) = (clip.into(), slot.into());
        Self { clip, slot, blend_in: 0.15, blend_out: 0.15, speed: 1.0, sections: Vec::new() }
    }

    /// With these seconds to blend in, and to blend out before its end.
    pub fn with_blends(self, blend_in: f32, blend_out: f32) -> Self {
        Self { blend_in, blend_out, ..self }
    }

    /// At `speed` times the clip's own, from 0.001 to 1000.
    pub fn with_speed(self, speed: f32) -> Self {
        Self { speed, ..self }
    }

    /// Adds a section from `start` seconds up to the next one. After it comes the section named by
    /// `then`, which may be itself or `"end"`, or without a name the next one.
    pub fn section(mut self, name: &str, start: f32, then: Option<&str>) -> Self {
        self.sections.push(SectionSource { name: name.into(), start, then: then.map(Into::into) });
        self
    }

    pub(super) fn compile(
        &self,
        name: &str,
        model: &ModelData,
        slots: &[String],
    ) -> Result<CompiledMontage> {
        let (clip, slot) =
            (model.clip(&self.clip)?, find("slot", &self.slot, slots.iter().map(String::as_str))?);
        let duration = model.clips[clip].duration;
        ensure!(
            [self.blend_in, self.blend_out].iter().all(|time| (0.0..1e6).contains(time)),
            "its blend times must be 0 or more"
        );
        ensure!((1e-3..1e3).contains(&self.speed), "its speed must be from 0.001 to 1000");
        ensure!(self.sections.len() <= MAX_SECTIONS, "it has more than {MAX_SECTIONS} sections");
        let whole = [SectionSource { name: "start".into(), start: 0.0, then: None }];
        let sources = if self.sections.is_empty() { &whole[..] } else { &self.sections };
        let mut sections = Vec::new();
        for (index, SectionSource { name, start, then }) in sources.iter().enumerate() {
            let end = sources.get(index + 1).map_or(duration, |next| next.start);
            ensure!(
                *start >= 0.0 && (end - start >= 1e-3 || self.sections.is_empty()),
                "section {name:?} runs from {start} s to {end} s: list sections in order, within the clip's {duration} s"
            );
            let next = match then.as_deref() {
                Some("end") => None,
                Some(then) => {
                    Some(find("section", then, sources.iter().map(|section| &*section.name))?)
                }
                None => Some(index + 1).filter(|&next| next < sources.len()),
            };
            let (name, start, end) = (name.clone(), (*start).into(), end.into());
            sections.push(Section { name, start, end, next, afterwards: 0.0 });
        }
        for index in 0..sections.len() {
            let path: Vec<_> = std::iter::successors(sections[index].next, |&at| sections[at].next)
                .take(sections.len())
                .collect();
            let length = path.iter().map(|&at| sections[at].end - sections[at].start).sum();
            sections[index].afterwards =
                if path.len() == sections.len() { f64::INFINITY } else { length };
        }
        let Self { blend_in, blend_out, speed, .. } = *self;
        let (name, duration, speed) = (name.into(), duration.into(), speed.into());
        Ok(CompiledMontage { name, clip, duration, slot, blend_in, blend_out, speed, sections })
    }
}

pub(crate) struct Section {
    pub name: String,
    /// In the clip's seconds, like the other times.
    pub start: f64,
    pub end: f64,
    pub next: Option<usize>,
    /// How long the montage goes on after this section. It is infinite before a loop.
    pub afterwards: f64,
}

pub(crate) struct CompiledMontage {
    pub name: Arc<str>,
    pub clip: usize,
    pub duration: f64,
    pub slot: usize,
    pub blend_in: f32,
    pub blend_out: f32,
    pub speed: f64,
    pub sections: Vec<Section>,
}

/// A point in a montage.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub section: u8,
    /// In the clip's seconds.
    pub time: f64,
}

/// A stretch of a clip that a step covers, in loops of the clip.
#[derive(Clone, Copy)]
pub(crate) struct Pass {
    pub from: f64,
    pub to: f64,
    pub looping: bool,
    /// Whether the clip gets to `to`. A montage's section stops just short of the next one.
    pub arrives: bool,
    /// How many times the step covers it.
    pub times: u64,
}

impl CompiledMontage {
    pub fn start_of(&self, section: usize) -> Place {
        Place { section: section as u8, time: self.sections[section].start }
    }

    /// The seconds from `place` to the end.
    pub fn remaining(&self, place: Place) -> f64 {
        let section = &self.sections[usize::from(place.section)];
        (section.end - place.time + section.afterwards) / self.speed
    }

    /// Moves `place` on by `seconds`, and gives `each` every stretch of the clip that it passes.
    /// Returns the motion along `track`, and the seconds that were left over at the end.
    pub fn play(
        &self,
        place: &mut Place,
        seconds: f64,
        track: Option<&RootTrack>,
        mut each: impl FnMut(Pass),
    ) -> (Motion, f64) {
        let mut cover = |before: Motion, section: &Section, from: f64, to: f64, times: u64| {
            let arrives = to < section.end || (section.next.is_none() && to == self.duration);
            let [from, to] = [from, to].map(|time| time / self.duration.max(1e-9));
            each(Pass { from, to, looping: false, arrives, times });
            track.map_or(before, |track| before.then(track.between(from, to, 0.0)))
        };
        let (mut left, mut motion) = (seconds * self.speed, Motion::NONE);
        for passed in 0.. {
            if passed == MAX_PASSED {
                let round = self.round(place.section.into());
                let length: f64 = round.clone().map(|section| section.end - section.start).sum();
                let rounds = ((left - left % length) / length).round();
                if rounds > 0.0 {
                    let one = round.fold(Motion::NONE, |before, section| {
                        cover(before, section, section.start, section.end, rounds as u64)
                    });
                    (motion, left) = (motion.then(one.repeated(rounds)), left % length);
                }
            }
            let section = &self.sections[usize::from(place.section)];
            let (from, to) = (place.time, (place.time + left).min(section.end));
            motion = cover(motion, section, from, to, 1);
            (place.time, left) =
                (to, if to < section.end { 0.0 } else { (left - (to - from)).max(0.0) });
            let Some(next) = section.next.filter(|_| to == section.end) else { break };
            *place = self.start_of(next);
        }
        (motion, left / self.speed)
    }

    /// The sections of the loop that `first` is in.
    fn round(&self, first: usize) -> impl Iterator<Item = &Section> + Clone {
        let next = move |&at: &usize| self.sections[at].next.filter(|&next| next != first);
        std::iter::successors(Some(first), next).map(|at| &self.sections[at])
    }

    /// Where it is `seconds` after its start.
    pub fn place_at(&self, seconds: f64) -> Place {
        let mut place = self.start_of(0);
        self.play(&mut place, seconds, None, drop);
        place
    }
}
