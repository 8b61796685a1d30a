//! Random graphs of systems give one world: on any number of threads, and in a plain serial model.

mod model;
mod systems;

use fastrand::Rng;
use hecaton::prelude::*;

use crate::harness::{app_on, frame};
use model::Model;
use systems::Outcome;

const PER_TICK: [Stage; 3] = [Stage::PreTick, Stage::Tick, Stage::PostTick];
const STAGES: [Stage; 6] =
    [Stage::Receive, Stage::PreTick, Stage::Tick, Stage::Tick, Stage::PostTick, Stage::Frame];
/// The two components, of four, that a system works on.
const PAIRS: [(usize, usize); 5] = [(0, 1), (1, 2), (2, 3), (3, 0), (1, 0)];
const POPULATION: u64 = 400;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// Mixes B into A, in parallel.
    Mix,
    /// Reduces A into a total.
    Sum,
    /// Mixes a total into A where there is no B, so it runs beside `Mix`.
    Spread,
    Spawn,
    Despawn,
    /// Adds and removes B, by the value of A.
    Toggle,
    Send,
    Receive,
    /// Adds the changed values of A to a total.
    Watch,
    /// Changes A and despawns, through `&mut World`.
    Exclusive,
}

#[derive(Clone, Copy)]
struct Spec {
    kind: Kind,
    pair: (usize, usize),
    salt: u64,
    stage: Stage,
    after_previous: bool,
    odd_ticks_only: bool,
}

fn mix(a: u64, b: u64) -> u64 {
    let product = (a ^ b.rotate_left(29)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ product >> 32
}

fn random_graph(random: &mut Rng, stages: &[Stage]) -> Vec<Spec> {
    use Kind::*;
    let kinds =
        [Mix, Mix, Sum, Spread, Spawn, Spawn, Despawn, Toggle, Send, Receive, Watch, Exclusive];
    let mut specs: Vec<Spec> = Vec::new();
    for _ in 0..random.usize(10..50) {
        let previous = specs.last().filter(|_| random.u8(..5) == 0);
        specs.push(Spec {
            kind: random.choice(kinds).unwrap(),
            pair: random.choice(PAIRS).unwrap(),
            salt: random.u64(..),
            stage: previous.map_or(*random.choice(stages).unwrap(), |previous| previous.stage),
            after_previous: previous.is_some(),
            odd_ticks_only: random.u8(..6) == 0,
        });
    }
    specs
}

fn run(specs: &[Spec], threads: usize, frames: &[u32]) -> Outcome {
    let mut app = app_on(threads);
    systems::build(&mut app, specs);
    frames.iter().for_each(|&ticks| frame(&mut app, ticks));
    systems::outcome(&mut app)
}

#[test]
fn random_graphs_match_the_serial_model_on_any_number_of_threads() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let specs = random_graph(&mut random, &STAGES);
        let frames = [(); 12].map(|()| random.u32(..4));
        let mut model = Model::new(&specs);
        frames.iter().for_each(|&ticks| model.frame(ticks));
        let alone = run(&specs, 1, &frames);
        assert_eq!(alone.world_hash, model.hash(), "seed {seed}");
        for threads in [2, 3, 8] {
            assert_eq!(run(&specs, threads, &frames), alone, "seed {seed}, {threads} threads");
        }
    }
}

#[test]
fn ticks_give_the_same_world_at_any_frame_rate() {
    for seed in 100..120 {
        let specs = random_graph(&mut Rng::with_seed(seed), &PER_TICK);
        let steady = run(&specs, 1, &[1; 10]);
        assert_eq!(run(&specs, 3, &[5, 0, 0, 2, 0, 3, 0]), steady, "seed {seed}");
    }
}
