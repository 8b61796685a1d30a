//! What a graph means: its systems one after another, on a map.

use std::collections::{BTreeMap, BTreeSet};

use hecaton::Stage;

use super::{Kind, PER_TICK, POPULATION, Spec, mix};

pub type Row = [Option<u64>; 4];

enum Command {
    Spawn(u64, Row),
    Despawn(u64),
    Set(u64, usize, Option<u64>),
}

#[derive(Clone, Default)]
struct Memory {
    runs: u64,
    events_read: usize,
    values_seen: BTreeSet<u64>,
}

#[derive(Default)]
pub struct Model {
    specs: Vec<Spec>,
    memories: Vec<Memory>,
    /// By each entity's unique name.
    world: BTreeMap<u64, Row>,
    totals: [u64; 2],
    events: Vec<u64>,
    commands: Vec<Command>,
    tick: u64,
}

pub fn first_row(name: u64) -> Row {
    [0, 1, 2, 3].map(|column| (name >> column & 1 == 1).then(|| mix(name, column)))
}

pub fn hash_of(world: &BTreeMap<u64, Row>, totals: [u64; 2]) -> u64 {
    let row = |(&name, row): (&u64, &Row)| row.iter().map(|v| v.unwrap_or(0)).fold(name, mix);
    world.iter().map(row).chain(totals).fold(0, mix)
}

impl Model {
    pub fn new(specs: &[Spec]) -> Self {
        Self {
            specs: specs.to_vec(),
            memories: vec![Memory::default(); specs.len()],
            world: (0..POPULATION).map(|name| (name, first_row(name))).collect(),
            ..Self::default()
        }
    }

    pub fn hash(&self) -> u64 {
        hash_of(&self.world, self.totals)
    }

    pub fn frame(&mut self, ticks: u32) {
        self.stage(Stage::Receive);
        for _ in 0..ticks {
            self.tick += 1;
            PER_TICK.into_iter().for_each(|stage| self.stage(stage));
        }
        self.stage(Stage::Frame);
    }

    fn stage(&mut self, stage: Stage) {
        for index in 0..self.specs.len() {
            let spec = self.specs[index];
            if spec.stage != stage {
                continue;
            }
            let is_author = |kind| matches!(kind, Kind::Spawn | Kind::Despawn | Kind::Toggle);
            if spec.after_previous && is_author(self.specs[index - 1].kind) {
                self.apply();
            }
            if !spec.odd_ticks_only || self.tick % 2 == 1 {
                self.system(index);
            }
            self.memories[index].events_read = self.events.len();
        }
        self.apply();
    }

    fn apply(&mut self) {
        for command in self.commands.drain(..) {
            match command {
                Command::Spawn(name, row) => drop(self.world.insert(name, row)),
                Command::Despawn(name) => drop(self.world.remove(&name)),
                Command::Set(name, column, value) => {
                    self.world.entry(name).and_modify(|row| row[column] = value);
                }
            }
        }
    }

    fn system(&mut self, index: usize) {
        let Spec { kind, pair: (a, b), salt, .. } = self.specs[index];
        let (memory, total) = (&mut self.memories[index], &mut self.totals[a % 2]);
        memory.runs += 1;
        let salt = mix(salt, memory.runs);
        let rows: Vec<_> =
            self.world.iter().filter_map(|(&name, row)| Some((name, row[a]?, row[b]))).collect();
        let values = rows.iter().map(|row| row.1);
        match kind {
            Kind::Sum => *total = mix(*total, values.fold(0, u64::wrapping_add)),
            Kind::Spawn => self.commands.extend((0..salt % 24).map(|nth| {
                let (name, mut row) = (mix(salt, nth), Row::default());
                (row[a], row[b]) = (Some(mix(name, 1)), Some(mix(name, 2)));
                Command::Spawn(name, row)
            })),
            Kind::Receive => {
                *total = self.events[memory.events_read..].iter().copied().fold(*total, mix);
            }
            Kind::Watch => {
                let changed = values.clone().filter(|value| !memory.values_seen.contains(value));
                *total = mix(*total, changed.fold(0, u64::wrapping_add));
                memory.values_seen = values.collect();
            }
            _ => {}
        }
        for (name, value, other) in rows {
            let mut set = |value| self.world.get_mut(&name).unwrap()[a] = Some(value);
            let dice = mix(value, salt);
            match (kind, other, dice % 32) {
                (Kind::Mix, Some(other), _) => set(mix(dice, other)),
                (Kind::Spread, None, 0..16) => set(mix(dice, *total)),
                (Kind::Despawn, _, 0) => self.commands.push(Command::Despawn(name)),
                (Kind::Toggle, _, 0) => self.commands.push(Command::Set(name, b, Some(dice))),
                (Kind::Toggle, _, 1) => self.commands.push(Command::Set(name, b, None)),
                (Kind::Send, _, 0) => self.events.push(dice),
                (Kind::Exclusive, _, 0) => drop(self.world.remove(&name)),
                (Kind::Exclusive, _, 1..8) => set(dice),
                _ => {}
            }
        }
    }
}
