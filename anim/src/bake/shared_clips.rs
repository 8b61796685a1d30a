//! Takes the clips of another file, if they were made for the same rig.
//!
//! A track is copied as it is, so it is right only where its joint hangs from the same parent, along
//! the same axes and in the same units. Rest rotations say little about that, because a file of clips
//! is often saved in some pose. A bone's offset from its parent is the same in every pose, so that is
//! what is compared.

use std::collections::VecDeque;
use std::f32::consts::FRAC_PI_4;

use ahash::AHashMap;
use hecaton::Transform;
use hecaton::glam::Vec3;

use super::ModelBuilder;
use crate::data::{Target, bare_name};
use crate::error::{Error, Result, ensure};

/// The share by which a bone or a scale may differ within one rig.
const TOLERANCE: f32 = 0.1;
/// An offset that a pose can change is in other units if it differs by this factor.
const OTHER_UNITS: f32 = 4.0;
/// An offset below this share of its rig's longest is noise.
const NOISE: f32 = 0.02;

impl ModelBuilder {
    /// Copies the clips of `other`, which has the same rig, onto this skeleton. Joints and curves are
    /// matched by name, and where no name is the same, letter case and a prefix up to `:` or `|` are
    /// ignored. Tracks that match nothing are left out and [listed](crate::Model::ignored).
    ///
    /// Another rig is an error, which changes nothing: one with mostly other names, or whose joints
    /// have other parents, axes, units or proportions. So is a clip with no track that matches.
    pub fn add_clips_from(&mut self, other: &Self) -> Result<&mut Self> {
        let [ours, theirs] = [&*self, other].map(|it| it.joints.iter().map(|joint| &*joint.name));
        let joints = pair_up(ours.collect(), theirs.collect());
        let [ours, theirs] = [&*self, other].map(|it| it.curves.iter().map(|curve| &*curve.name));
        let curves = pair_up(ours.collect(), theirs.collect());
        Comparison::new(self, other, &joints).check().map_err(|cause| {
            Error::invalid(format!(
                "these clips are for another rig: {cause}. Retarget them to this skeleton first, for example in Blender"
            ))
        })?;

        let (mut clips, mut notes) = (Vec::new(), Vec::new());
        for clip in &other.clips {
            let mut copy = clip.clone();
            copy.tracks.retain_mut(|track| {
                let pairs = if track.target.joint().is_some() { &joints } else { &curves };
                let found = pairs.get(track.target.index()).copied().flatten();
                found.map(|index| track.target = track.target.with_index(index)).is_some()
            });
            let (name, lost) = (&clip.name, clip.tracks.len() - copy.tracks.len());
            ensure!(
                lost == 0 || !copy.tracks.is_empty(),
                "clip {name:?} animates no joint of this skeleton: their names must match"
            );
            notes.extend((lost > 0).then(|| {
                format!("{lost} tracks of clip {name:?}, whose joints this skeleton lacks")
            }));
            clips.push(copy);
        }
        self.clips.extend(clips);
        self.ignored.extend(notes);
        Ok(self)
    }

    fn parent_rest(&self, joint: usize) -> Transform {
        self.ancestors(joint).next().map_or(Transform::IDENTITY, |it| self.joints[it].rest)
    }
}

/// For each of `theirs`, its own one of `ours`. Those that share a name are paired in order, and so
/// are those with none, if both sides have as many.
fn pair_up(ours: Vec<&str>, theirs: Vec<&str>) -> Vec<Option<usize>> {
    let unnamed = |names: &[&str]| names.iter().filter(|name| name.is_empty()).count();
    let pairs_unnamed = unnamed(&ours) == unnamed(&theirs);
    let (mut pairs, mut taken) = (vec![None; theirs.len()], vec![false; ours.len()]);
    for key in [str::to_owned, bare_name] {
        let mut free = AHashMap::<_, VecDeque<_>>::new();
        for (at, name) in ours.iter().enumerate() {
            if !taken[at] && (pairs_unnamed || !name.is_empty()) {
                free.entry(key(name)).or_default().push_back(at);
            }
        }
        for (pair, name) in pairs.iter_mut().zip(&theirs).filter(|(pair, _)| pair.is_none()) {
            *pair = free.get_mut(&key(name)).and_then(VecDeque::pop_front);
            pair.inspect(|&at| taken[at] = true);
        }
    }
    pairs
}

/// What the clips do to one of their joints.
#[derive(Clone, Copy, Default)]
struct Usage {
    animated: bool,
    /// Whether they have a track for its translation, and whether that leaves its rest.
    placed: bool,
    moved: bool,
    /// Whether they have a track for its scale, and whether that ever has our joint's.
    scaled: bool,
    has_our_scale: bool,
}

struct Comparison<'a> {
    ours: &'a ModelBuilder,
    theirs: &'a ModelBuilder,
    usage: Vec<Usage>,
    /// Their joints that are animated and matched, each with ours.
    pairs: Vec<(usize, usize)>,
}

fn is_near(a: Vec3, b: Vec3) -> bool {
    a.distance(b) <= TOLERANCE * a.length().max(b.length())
}

impl<'a> Comparison<'a> {
    fn new(ours: &'a ModelBuilder, theirs: &'a ModelBuilder, matches: &[Option<usize>]) -> Self {
        let mut usage = vec![Usage::default(); matches.len()];
        for track in theirs.clips.iter().flat_map(|clip| &clip.tracks) {
            let Some(joint) = track.target.joint().filter(|&it| it < matches.len()) else {
                continue;
            };
            let (usage, rest) = (&mut usage[joint], theirs.joints[joint].rest);
            usage.animated = true;
            // A broken track is reported when the model is built.
            let Some(own) = matches[joint].filter(|_| track.check().is_ok()) else { continue };
            let mut values = track.hull().map(|value| value.truncate());
            match track.target {
                Target::Translation(_) => {
                    usage.placed = true;
                    usage.moved |= values.any(|value| !is_near(value, rest.translation));
                }
                Target::Scale(_) => {
                    let is_ours = |scale| is_near(scale, ours.joints[own].rest.scale);
                    usage.scaled = true;
                    usage.has_our_scale |= is_ours(rest.scale) || values.any(is_ours);
                }
                _ => {}
            }
        }
        let animated = (0..matches.len()).filter(|&joint| usage[joint].animated);
        let pairs = animated.filter_map(|joint| Some((joint, matches[joint]?))).collect();
        Self { ours, theirs, usage, pairs }
    }

    fn check(&self) -> Result {
        self.check_names()?;
        let (ours, theirs) = (self.ours, self.theirs);
        let (mut to_ours, mut is_paired) =
            (vec![None; theirs.joints.len()], vec![false; ours.joints.len()]);
        let mut longest = [0.0_f32; 2];
        for &(joint, own) in &self.pairs {
            (to_ours[joint], is_paired[own]) = (Some(own), true);
            longest[0] = longest[0].max(theirs.joints[joint].rest.translation.length());
            longest[1] = longest[1].max(ours.joints[own].rest.translation.length());
        }
        for &(joint, own) in &self.pairs {
            let (name, raw, usage) =
                (&ours.joints[own].name, &theirs.joints[joint], self.usage[joint]);
            ensure!(
                !usage.scaled || usage.has_our_scale,
                "joint {name:?} has the scale {} there and {} here",
                raw.rest.scale,
                ours.joints[own].rest.scale
            );
            // Clips that are made in code may name their joints and no more.
            if raw.parent.is_none() && raw.rest == Transform::IDENTITY {
                continue;
            }
            let there = theirs.ancestors(joint).find_map(|it| to_ours[it]);
            let here = ours.ancestors(own).find(|&it| is_paired[it]);
            let called = |it: Option<usize>| {
                it.map_or("no animated joint".into(), |it| format!("{:?}", ours.joints[it].name))
            };
            ensure!(
                there == here,
                "joint {name:?} is below {} there and {} here",
                called(there),
                called(here)
            );
            self.check_offset(joint, own, here.is_none(), longest.map(|it| it * NOISE))?;
        }
        Ok(())
    }

    /// Half of what they animate must be here, or else most of our skeleton must be animated.
    fn check_names(&self) -> Result {
        let (animated, found) =
            (self.usage.iter().filter(|it| it.animated).count(), self.pairs.len());
        let skeleton = self.ours.skins.iter().map(Vec::len).max().unwrap_or(self.ours.joints.len());
        let is_missing = |&joint: &usize| {
            self.usage[joint].animated
                && self.pairs.binary_search_by_key(&joint, |it| it.0).is_err()
        };
        let missing =
            (0..self.usage.len()).filter(is_missing).map(|it| &self.theirs.joints[it].name);
        ensure!(
            2 * found >= animated || (found > 1 && 2 * found > skeleton),
            "only {found} of the {animated} joints that they animate are here by name, and not {:?}",
            missing.take(3).collect::<Vec<_>>()
        );
        Ok(())
    }

    fn check_offset(&self, joint: usize, own: usize, is_top: bool, noise: [f32; 2]) -> Result {
        let (name, usage) = (&self.ours.joints[own].name, self.usage[joint]);
        let rests = [self.theirs.joints[joint].rest, self.ours.joints[own].rest];
        let [there, here] = rests.map(|rest| rest.translation);
        let mut is_turned = false;
        if is_top {
            // A pose may put the top joint anywhere, so it counts only below another kind of parent.
            let (a, b) = (self.theirs.parent_rest(joint), self.ours.parent_rest(own));
            if is_near(a.scale, b.scale) && a.rotation.angle_between(b.rotation) < TOLERANCE {
                return Ok(());
            }
            is_turned = rests[0].rotation.angle_between(rests[1].rotation) > FRAC_PI_4;
        }
        let (a, b) = (there.length(), here.length());
        let both_count = a > noise[0] && b > noise[1];
        is_turned |=
            both_count && (is_top || !usage.moved) && there.angle_between(here) > FRAC_PI_4;
        ensure!(!is_turned, "joint {name:?} is at {there} there and {here} here, along other axes");
        let is_another_length = match is_top || usage.moved {
            true => both_count && a.max(b) > OTHER_UNITS * a.min(b),
            false => !is_near(there, here) && there.distance(here) > noise[1],
        };
        ensure!(
            !(usage.placed && is_another_length),
            "joint {name:?} is at {there} there and {here} here, so the units or proportions differ"
        );
        Ok(())
    }
}
