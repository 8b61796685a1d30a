//! Who holds each saved entity, and so with which character or zone it is kept.

use ahash::{AHashMap, AHashSet};
use hecaton::hecs::Entity;
use hecaton::{Edit, Parent};

use super::multimap::Multimap;
use super::source::{Dead, Source};
use super::table::Table;
use crate::queue::messages::Name;
use crate::{BelongsTo, Character, HandOff, Login, LoginFailed, SaveKey, Saved, StableId};

/// With whom an entity is saved.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Place {
    /// With this character or zone.
    Kept(StableId),
    /// With this character, who logs out in this round.
    Leaving(StableId),
    /// With something that is not saved.
    #[default]
    Unsaved,
    Destroyed,
    /// To be worked out in this round.
    Unknown,
    /// Being worked out, so meeting it again means a circle.
    Visiting,
}

/// What has happened to an entity itself, whatever holds it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Fate {
    #[default]
    Stays,
    LogsOut,
    /// It was despawned with an ancestor, which is deleted from the save.
    DeletedWithParent,
    /// It was despawned with an ancestor that logged out, was unloaded, or is not saved.
    Dropped,
    Despawned,
    Unmarked,
}

/// What is known of one entity that is marked to be saved.
#[derive(Default)]
pub(crate) struct Node {
    pub id: Option<StableId>,
    /// Where the save has it.
    pub root: Option<StableId>,
    pub character: Option<Name>,
    pub place: Place,
    /// The last round in which all of its components were compared with the save.
    pub compared_in: u64,
    fate: Fate,
    pub holder: Option<Entity>,
    /// Whether the holder is named by `BelongsTo`, and not by `Parent`.
    is_owned: bool,
    /// It was saved when it was given to its holder, and has yet to be saved with that.
    was_given: bool,
    /// The zone keeps it, as what it was given to is not saved, such as a character who has left.
    pub is_stray: bool,
}

impl Node {
    pub fn new(id: Option<StableId>, root: Option<StableId>, character: Option<Name>) -> Self {
        let place = root.map_or(Place::Unsaved, Place::Kept);
        Self { id, root, character, place, ..Self::default() }
    }

    pub fn is_unmarked(&self) -> bool {
        self.fate == Fate::Unmarked
    }
}

#[derive(Default)]
pub(crate) struct Holdings {
    pub nodes: Table<Node>,
    /// By the holder, which need not be saved.
    held: Multimap<Entity>,
    /// Those that were unloaded since the last round. As owners they count as their stand-ins, which
    /// a tombstone cannot be given.
    pub just_unloaded: AHashSet<Entity>,
    /// Strays that have yet to be reported.
    new_strays: Vec<Entity>,
}

fn is_loading(source: Source) -> bool {
    source.has::<Login>() || source.has::<LoginFailed>()
}

pub(crate) fn is_marked(source: Source) -> bool {
    (source.has::<Saved>() || source.has::<BelongsTo>()) && !is_loading(source)
}

impl Holdings {
    pub fn is_involved(&self, entity: Entity) -> bool {
        self.nodes.contains(entity) || self.held.get(entity).next().is_some()
    }

    pub fn held_by(&self, holder: Entity) -> impl Iterator<Item = Entity> {
        self.held.get(holder)
    }

    pub fn remove(&mut self, entity: Entity) -> Option<Node> {
        let node = self.nodes.remove(entity)?;
        node.holder.into_iter().for_each(|holder| self.held.remove(holder, entity));
        Some(node)
    }

    /// Looks at the `touched` entities again. Returns them and all that they hold, each with its
    /// new [`Place`], and one entity that holds itself if there is any. A circle goes to the zone.
    pub fn update(
        &mut self,
        touched: &[Entity],
        zone: StableId,
        edit: &Edit,
        dead: &Dead,
    ) -> (Vec<Entity>, Option<Entity>) {
        touched.iter().for_each(|&entity| self.observe(entity, edit, dead));
        self.find_dropped(dead);
        let (mut affected, mut path, mut circle) = (Vec::new(), Vec::new(), None);
        for &start in touched {
            path.push(start);
            while let Some(entity) = path.pop() {
                if let Some(node) = self.nodes.get_mut(entity) {
                    if std::mem::replace(&mut node.place, Place::Unknown) == Place::Unknown {
                        continue;
                    }
                    affected.push(entity);
                }
                path.extend(self.held.get(entity));
            }
        }
        // Each walks up its holders to one whose place is known, and passes that place back down.
        for &start in &affected {
            let mut entity = start;
            let mut place = loop {
                let Some(node) = self.nodes.get_mut(entity) else { break Place::Unsaved };
                match node.place {
                    Place::Unknown => node.place = Place::Visiting,
                    Place::Visiting => {
                        circle = Some(entity);
                        break Place::Kept(zone);
                    }
                    known => break known,
                }
                path.push(entity);
                match self.own_place(&self.nodes[entity], zone, edit) {
                    Ok(place) => break place,
                    Err(holder) => entity = holder,
                }
            };
            for entity in path.drain(..).rev() {
                place = self.settle(entity, place, zone);
            }
        }
        (affected, circle)
    }

    /// Gives a node its place, from the one that its own fate or its holder calls for.
    fn settle(&mut self, entity: Entity, offered: Place, zone: StableId) -> Place {
        let holder = self.nodes[entity].holder.and_then(|holder| self.nodes.get(holder));
        let (is_marked, has_id) = (holder.is_some(), holder.is_some_and(|it| it.id.is_some()));
        let Some(node) = self.nodes.get_mut(entity) else { return offered };
        let is_wanted = node.fate == Fate::Stays || node.fate == Fate::Dropped && node.is_owned;
        let has_no_keeper = offered == Place::Unsaved || offered == Place::Destroyed && !has_id;
        let is_stray = node.was_given && is_wanted && has_no_keeper;
        node.was_given &= has_no_keeper || !is_marked;
        if !std::mem::replace(&mut node.is_stray, is_stray) && is_stray {
            self.new_strays.push(entity);
        }
        node.place = match (node.fate, offered) {
            _ if is_stray => Place::Kept(zone),
            (Fate::DeletedWithParent, Place::Kept(_) | Place::Unsaved) => Place::Destroyed,
            (Fate::Dropped, Place::Unsaved) => Place::Destroyed,
            _ => offered,
        };
        node.place
    }

    /// Logs the strays that are new. A holder with a key is about to be saved.
    pub fn report_strays(&mut self, edit: &Edit) {
        let holder = |stray| Some((stray, self.nodes.get(stray)?.holder?));
        let strays = self.new_strays.drain(..).filter_map(holder);
        let mut strays = strays.filter(|&(_, holder)| edit.get::<SaveKey>(holder).is_none());
        if let Some((stray, holder)) = strays.next() {
            tracing::error!(
                others = strays.count(),
                "the saved entity {stray:?} is held by {holder:?}, which is gone or is not saved, so \
                 it is loaded with the world and with no holder: mark the holder Saved, or give it another"
            );
        }
    }

    /// Tells [`Fate::Dropped`] from [`Fate::DeletedWithParent`], by the highest despawned ancestor.
    fn find_dropped(&mut self, dead: &Dead) {
        let (mut verdicts, mut path) = (AHashMap::new(), Vec::new());
        for tombstone in dead.values().filter(|tombstone| tombstone.with_parent) {
            let mut top = tombstone.entity;
            while !verdicts.contains_key(&top)
                && let Some(child) = dead.get(&top).filter(|child| child.with_parent)
                && child.get::<Character>().is_none()
                && let Some(&Parent(parent)) = child.get()
            {
                verdicts.insert(top, false);
                path.push(std::mem::replace(&mut top, parent));
            }
            let is_deleted = |node: &Node| node.id.is_some() && node.character.is_none();
            let is_dropped = (verdicts.get(&top).copied())
                .unwrap_or_else(|| !self.nodes.get(top).is_some_and(is_deleted));
            for entity in path.drain(..).filter(|_| is_dropped) {
                verdicts.insert(entity, true);
                if let Some(node) = self.nodes.get_mut(entity)
                    && node.fate == Fate::DeletedWithParent
                {
                    node.fate = Fate::Dropped;
                }
            }
        }
    }

    /// The node's place, or else the holder whose place it shares.
    fn own_place(&self, node: &Node, zone: StableId, edit: &Edit) -> Result<Place, Entity> {
        let is_saved = |holder| self.nodes.get(holder).is_some_and(|node| !node.is_unmarked());
        let is_away =
            |owner| StableId::behind(owner).is_some() || self.just_unloaded.contains(&owner);
        Ok(match (node.fate, node.id, node.holder) {
            (Fate::LogsOut, Some(id), _) => Place::Leaving(id),
            (_, Some(id), _) if node.character.is_some() => Place::Kept(id),
            (Fate::Despawned, ..) => Place::Destroyed,
            (Fate::Unmarked, ..) => Place::Unsaved,
            (.., None) => Place::Kept(zone),
            (.., Some(holder)) if node.is_owned && is_away(holder) => Place::Kept(zone),
            (.., Some(holder)) if is_saved(holder) => return Err(holder),
            (.., Some(holder)) if !edit.contains(holder) => Place::Destroyed,
            (.., Some(holder)) if is_loading(Source::Alive(edit, holder)) => Place::Unsaved,
            _ if node.is_owned => Place::Unsaved,
            _ => Place::Kept(zone),
        })
    }

    /// Reads an entity's marks and holder from the world into its node.
    fn observe(&mut self, entity: Entity, edit: &Edit, dead: &Dead) {
        let owner_of = |source: Source| source.get::<BelongsTo>().map(|owner| owner.0);
        let source = Source::of(entity, edit, dead);
        let marked = source.is_some_and(is_marked);
        if !marked && !self.nodes.contains(entity) {
            return;
        }
        let node = match self.nodes.get_mut(entity) {
            Some(node) => node,
            None => self.nodes.insert(entity, Node::default()),
        };
        node.fate = match source {
            Some(alive @ Source::Alive(..)) if node.character.is_some() => {
                let stays = alive.has::<Character>() && !alive.has::<HandOff>();
                if stays { Fate::Stays } else { Fate::LogsOut }
            }
            _ if node.character.is_some() => Fate::LogsOut,
            Some(Source::Alive(..)) if marked => Fate::Stays,
            Some(Source::Alive(..)) => Fate::Unmarked,
            Some(Source::Dead(tombstone)) if tombstone.with_parent => Fate::DeletedWithParent,
            _ => Fate::Despawned,
        };
        let source = source.filter(|_| node.character.is_none());
        let owner = source.and_then(owner_of);
        let holder = owner.or(source.and_then(Source::get::<Parent>).map(|parent| parent.0));
        node.is_owned = owner.is_some();
        node.was_given |= node.id.is_some() && holder != node.holder;
        if let Some(old) = std::mem::replace(&mut node.holder, holder) {
            self.held.remove(old, entity);
        }
        holder.into_iter().for_each(|holder| self.held.insert(holder, entity));
    }
}
