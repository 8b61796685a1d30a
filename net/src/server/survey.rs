//! Works out what a client may see, and gives the newcomers slots, nearest first.

use hecaton::glam::{Vec3, Vec3Swizzles};
use hecaton::hecs::Entity;
use hecaton::spatial::{Categories, SpatialIndex};

use super::Viewer;
use super::entities::{Entities, NONE, Source};
use super::view::{Slot, View};

/// Every view has a survey at least this often.
pub const MAX_SURVEY_ROUNDS: u32 = 8;
/// A view waits one round between surveys for each this many entities in it.
const ENTITIES_PER_ROUND: u32 = 512;
/// The weight of what is near.
pub const FULL_WEIGHT: u8 = 16;
/// The squared distance of what a client owns.
const OWNED: f32 = -1.0;

/// Space that one survey after another uses.
#[derive(Default)]
pub struct Surveyor {
    /// By index: `stamp` if it is in reach or one more once it has a slot, and the squared distance.
    marks: Vec<(u32, f32)>,
    stamp: u32,
    /// The `Entity::id` and squared distance of all within the outer radius.
    found: Vec<(u32, f32)>,
    /// What gets a slot if it has none.
    eligible: Vec<u32>,
    free: Vec<u32>,
}

pub struct Scene<'a> {
    pub entities: &'a Entities,
    pub index: &'a SpatialIndex,
    pub round: u32,
}

impl Scene<'_> {
    /// Whether a view whose [`Viewer`] has not changed needs a survey in this round.
    pub fn is_due(&self, view: &View, viewer: &Viewer, client: Entity) -> bool {
        let (entities, waited) = (self.entities, self.round - view.surveyed);
        if entities.audience_changed > view.surveyed {
            true
        } else if viewer.radius == f32::INFINITY {
            // Distance changes only its priorities.
            entities.population_changed > view.surveyed
                || (waited >= MAX_SURVEY_ROUNDS && self.eye(viewer, client).is_some())
        } else {
            waited >= (view.visible / ENTITIES_PER_ROUND).min(MAX_SURVEY_ROUNDS)
        }
    }

    fn eye(&self, viewer: &Viewer, client: Entity) -> Option<Vec3> {
        self.index.position(viewer.eye.unwrap_or(client))
    }
}

impl Surveyor {
    pub fn survey(&mut self, scene: &Scene, view: &mut View, viewer: &Viewer, client: Entity) {
        if self.stamp >= u32::MAX - 3 {
            (self.stamp, self.marks) = (0, Vec::new());
        }
        self.stamp += 2;
        self.marks.resize(scene.entities.records.len(), (0, 0.0));
        self.eligible.clear();
        self.mark_nearby(scene, viewer, scene.eye(viewer, client));
        let groups = viewer.groups.iter().map(|&group| (Source::Group(group), 0.0));
        for (source, distance) in
            groups.chain([(Source::Everywhere, 0.0), (Source::Owner(client), OWNED)])
        {
            scene.entities.members(source).for_each(|index| self.mark(index, distance));
        }
        self.settle(view, viewer, scene.round);
    }

    #[inline]
    fn mark(&mut self, index: u32, distance: f32) {
        self.marks[index as usize] = (self.stamp, distance);
        self.eligible.push(index);
    }

    fn mark_nearby(&mut self, scene: &Scene, viewer: &Viewer, eye: Option<Vec3>) {
        if viewer.radius == f32::INFINITY {
            for index in scene.entities.members(Source::Nearby) {
                let place = || scene.index.position(scene.entities.records[index as usize].entity);
                let distance = eye.and_then(|eye| Some(place()?.xz().distance_squared(eye.xz())));
                self.mark(index, distance.unwrap_or(0.0).max(0.0));
            }
            return;
        }
        let Some(eye) = eye.filter(|_| viewer.radius >= 0.0) else { return };
        let outer = viewer.radius + viewer.hysteresis.max(0.0);
        // About half of these pass, so both loops store first and then decide whether to move on.
        let mut count = 0;
        for row in scene.index.sectors(eye - outer, eye + outer, Categories::ALL) {
            self.found.resize(self.found.len().max(count + row.len()), (0, 0.0));
            for neighbor in row {
                let (x, z) = (neighbor.position.x - eye.x, neighbor.position.z - eye.z);
                let distance = x * x + z * z;
                self.found[count] = (neighbor.entity.id(), distance);
                count += usize::from(distance <= outer * outer);
            }
        }
        self.eligible.resize(count, 0);
        let mut inside = 0;
        for &(id, distance) in &self.found[..count] {
            let index = scene.entities.nearby.get(id as usize).copied().unwrap_or(NONE);
            if let Some(mark) = self.marks.get_mut(index as usize) {
                *mark = (self.stamp, distance);
                self.eligible[inside] = index;
                inside += usize::from(distance <= viewer.radius * viewer.radius);
            }
        }
        self.eligible.truncate(inside);
    }

    fn settle(&mut self, view: &mut View, viewer: &Viewer, round: u32) {
        let (near, inner) = (viewer.near.powi(2), viewer.radius.max(0.0).powi(2));
        let Self { marks, stamp, eligible, free, .. } = self;
        let (stamp, marks) = (*stamp, &mut marks[..]);
        let rank = |slot: &mut Slot, distance: f32| {
            slot.set_owned(distance == OWNED);
            slot.weight =
                FULL_WEIGHT >> (u8::from(distance > near) + u8::from(distance > 9.0 * near));
        };
        while view.slots.pop_if(|slot| slot.is_free()).is_some() {}
        free.clear();
        let mut visible = 0;
        for (at, slot) in view.slots.iter_mut().enumerate() {
            let mark = &mut marks[slot.index as usize];
            match (slot.is_visible(), mark.0 == stamp) {
                (true, true) => {}
                (true, false) => {
                    slot.leave(round);
                    continue;
                }
                (false, _) if slot.is_free() => {
                    free.push(at as u32);
                    continue;
                }
                // An entity that comes back takes its old slot, so a client never holds it twice.
                (false, true) if mark.1 <= inner => *slot = Slot::arriving(slot.index, round),
                (false, _) => continue,
            }
            rank(slot, mark.1);
            mark.0 = stamp + 1;
            visible += 1;
        }
        eligible.retain(|&index| {
            let mark = &mut marks[index as usize].0;
            *mark == stamp && std::mem::replace(mark, stamp + 1) == stamp
        });
        let distance = |index: u32| marks[index as usize].1;
        eligible.sort_unstable_by(|&a, &b| distance(a).total_cmp(&distance(b)).then(a.cmp(&b)));
        let mut free = free.iter();
        for &index in &*eligible {
            let mut slot = Slot::arriving(index, round);
            rank(&mut slot, distance(index));
            match free.next() {
                Some(&at) => view.slots[at as usize] = slot,
                None => view.slots.push(slot),
            }
        }
        (view.visible, view.surveyed) = (visible + eligible.len() as u32, round);
    }
}
