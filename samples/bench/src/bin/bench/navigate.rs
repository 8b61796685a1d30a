//! The workload `navigate` of the peer's README: a town is baked, searched, and walked by a crowd.

use std::time::Instant;

use hecaton::prelude::*;
use hecaton_collision::Collider;
use hecaton_navigation::{Agent, AgentSize, Navigation, NavigationConfig, Pathfinder};

use crate::report::Line;

const PITCH: f32 = 28.0;
const TICK_HZ: u32 = 30;
const TICKS: u64 = 900;
const PATHS: u64 = 2000;

#[derive(Clone, Copy)]
struct Town {
    blocks: i32,
    agents: i32,
}

const TOWN: Town = Town { blocks: 16, agents: 4000 };
/// Ten times the agents, on ten times the area.
const CITY: Town = Town { blocks: 51, agents: 40_000 };

fn hash(a: u64, b: u64) -> u64 {
    let z = (a << 32 | b).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// Two bytes of a hash, from this one up.
fn bytes(hash: u64, first: usize) -> IVec2 {
    IVec2::from([first, first + 1].map(|at| i32::from(hash.to_le_bytes()[at])))
}

fn on_ground(point: Vec2) -> Vec3 {
    Vec3::new(point.x, 0.0, point.y)
}

fn crossing(at: IVec2) -> Vec2 {
    4.0 + PITCH * at.as_vec2()
}

fn near_crossing(at: IVec2, hash: u64) -> Vec3 {
    on_ground(crossing(at) + bytes(hash, 2).as_vec2() / 51.0 - 2.5)
}

/// Its least corner, and its size.
fn house(at: IVec2) -> (Vec2, Vec2) {
    let steps = IVec2::new(7 * at.x + 13 * at.y, 5 * at.x + 2 * at.y) % 4;
    (8.0 + PITCH * at.as_vec2(), 14.0 + 2.0 * steps.as_vec2())
}

fn target_at(block: IVec2, tick: u64) -> Vec3 {
    let number = (block.x + 10 * block.y) as f32;
    let along = (3.0 * tick as f32 / TICK_HZ as f32 + 7.0 * number) % (4.0 * PITCH);
    let part = along % PITCH;
    let sides = [(part, 0.0), (PITCH, part), (PITCH - part, PITCH), (0.0, PITCH - part)];
    on_ground(crossing(block + 3) + Vec2::from(sides[(along / PITCH) as usize]))
}

impl Town {
    /// Returns the app after its first tick, and how long that took to bake.
    fn build(self, threads: &Threads) -> Result<(App, f64)> {
        let mut size = AgentSize::new(0.4, 1.8);
        size.cells_per_radius = 2;
        let mut app = App::with_threads(threads);
        app.insert_resource(Clock::new(TICK_HZ)?)
            .insert_resource(Navigation::new(NavigationConfig::for_sizes([size]))?)
            .insert_resource(self)
            .add_plugin(hecaton_navigation::plugin)
            .stop_propagating();
        let mut add_box = |min: Vec3, size: Vec3| {
            app.spawn((Transform::from_translation(min + size / 2.0), Collider::cuboid(size)));
        };
        let side = self.blocks as f32 * PITCH + 8.0;
        add_box(Vec3::NEG_Y, Vec3::new(side, 1.0, side));
        for block in 0..self.blocks * self.blocks {
            let (min, size) = house(IVec2::new(block % self.blocks, block / self.blocks));
            add_box(on_ground(min), on_ground(size).with_y(6.0));
        }
        let ms = time_tick(&mut app)?;
        Ok((app, ms))
    }

    fn spawn_agents(
        self,
        app: &mut App,
        mind: impl Fn(&mut App, Entity, u64, IVec2) -> Result,
    ) -> Result {
        let crossings = self.blocks + 1;
        (0..self.agents).try_for_each(|number| {
            let home = IVec2::new(number, number / crossings) % crossings;
            let turn = number / (crossings * crossings);
            let at = crossing(home) + 1.5 * IVec2::new(turn % 4, turn / 4).as_vec2() - 2.25;
            let agent = app.spawn((Transform::from_translation(on_ground(at)), Agent::new(4.0)));
            mind(app, agent, number as u64, home)
        })
    }

    fn is_in_house(self, point: Vec2) -> bool {
        let block =
            ((point - 8.0) / PITCH).as_ivec2().clamp(IVec2::ZERO, IVec2::splat(self.blocks - 1));
        let (min, size) = house(block);
        (point.cmpgt(min) & point.cmplt(min + size)).all()
    }
}

fn time_tick(app: &mut App) -> Result<f64> {
    let start = Instant::now();
    app.tick()?;
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn run(threads: &Threads) -> Result {
    let (mut app, ms) = TOWN.build(threads)?;
    let polygons = app.resource::<Navigation>().mesh().len();
    Line::new("navigate", "bake", threads, ms, polygons as f64).print()?;
    paths(&app, threads)?;
    bake_tile(&mut app, threads)?;
    errands(TOWN, "errands", threads)?;
    chase(threads)?;
    errands(CITY, "errands_x10", threads)
}

/// From the moment that a crate is put in a street, until the mesh has it.
fn bake_tile(app: &mut App, threads: &Threads) -> Result {
    let times = (1..TOWN.blocks).map(|along| {
        let at = on_ground(crossing(IVec2::splat(along)));
        app.spawn((Transform::from_translation(at), Collider::cuboid(Vec3::splat(2.0))));
        let mut ms = time_tick(app)?;
        while !app.resource::<Navigation>().is_current() {
            ms += time_tick(app)?;
        }
        Ok(ms)
    });
    let ms = median(times.collect::<Result<_>>()?);
    Line::new(
        "navigate",
        "bake_tile",
        threads,
        ms,
        app.resource::<Navigation>().mesh().len() as f64,
    )
    .print()
}

fn paths(app: &App, threads: &Threads) -> Result {
    let (mesh, mut pathfinder) = (app.resource::<Navigation>().mesh(), Pathfinder::default());
    let anywhere = |hash| near_crossing(bytes(hash, 0) % (TOWN.blocks + 1), hash);
    let (start, mut total) = (Instant::now(), 0.0);
    for number in 0..PATHS {
        let [from, to] = [1000, 1001].map(|salt| anywhere(hash(number, salt)));
        total += f64::from(pathfinder.path(mesh, from, to)?.length());
    }
    let ms = start.elapsed().as_secs_f64() * 1e3;
    Line::new("navigate", "paths", threads, ms, total)
        .with("length_m", total / PATHS as f64)
        .print()
}

struct Errand {
    number: u64,
    crossing: IVec2,
    given: u64,
}

fn run_errands(town: Res<Town>, mut all: Query<(&mut Agent, &mut Errand, &Transform)>) {
    all.par_for_each(|(agent, errand, place)| {
        if agent.destination().is_none_or(|goal| goal.xz().distance(place.translation.xz()) < 1.5) {
            let hash = hash(errand.number, errand.given);
            let next = errand.crossing + bytes(hash, 0) % 5 - 2;
            errand.crossing = next.clamp(IVec2::ZERO, IVec2::splat(town.blocks));
            errand.given += 1;
            agent.go_to(near_crossing(errand.crossing, hash));
        }
    });
}

fn errands(town: Town, case: &str, threads: &Threads) -> Result {
    let (mut app, _) = town.build(threads)?;
    town.spawn_agents(&mut app, |app, agent, number, crossing| {
        Ok(app.edit().insert(agent, (Errand { number, crossing, given: 0 },))?)
    })?;
    let line = walk(app.add_systems(Stage::Tick, run_errands), case, threads)?;
    let arrivals =
        app.run_once(|all: Query<&Errand>| all.iter().map(|it| it.given - 1).sum::<u64>())?;
    line.with("arrivals", arrivals).print()
}

struct Chaser {
    number: u64,
    block: IVec2,
}

fn tell_chasers(time: Res<Time>, mut all: Query<(&mut Agent, &Chaser)>) {
    // The first tick only baked.
    let tick = time.tick().0 - 1;
    for (agent, chaser) in all.iter_mut().filter(|(_, it)| (it.number + tick).is_multiple_of(15)) {
        agent.go_to(target_at(chaser.block, tick));
    }
}

fn chase(threads: &Threads) -> Result {
    let (mut app, _) = TOWN.build(threads)?;
    TOWN.spawn_agents(&mut app, |app, agent, number, home| {
        let block = (home - 3).clamp(IVec2::ZERO, IVec2::splat(9));
        Ok(app.edit().insert(agent, (Chaser { number, block },))?)
    })?;
    let line = walk(app.add_systems(Stage::Tick, tell_chasers), "chase", threads)?;
    let arrivals = app.run_once(|all: Query<(&Chaser, &Transform)>| {
        let is_near = |(chaser, place): &(&Chaser, &Transform)| {
            target_at(chaser.block, TICKS).xz().distance(place.translation.xz()) < 15.0
        };
        all.iter().filter(is_near).count()
    })?;
    line.with("arrivals", arrivals).print()
}

/// Times the ticks, and looks at the crowd once a second. The checksum is of where it ends.
fn walk(app: &mut App, case: &str, threads: &Threads) -> Result<Line> {
    let (town, mut times, mut places) = (*app.resource::<Town>(), Vec::new(), Vec::new());
    let (mut overlapping, mut in_walls, mut samples) = (0, 0, 0);
    for tick in 1..=TICKS {
        times.push(time_tick(app)?);
        if tick.is_multiple_of(TICK_HZ.into()) {
            places = app.run_once(|all: Query<&Transform, With<Agent>>| {
                Vec::from_iter(all.iter().map(|place| place.translation.xz()))
            })?;
            overlapping += count_overlapping(&mut places);
            in_walls += places.iter().filter(|&&place| town.is_in_house(place)).count();
            samples += places.len();
        }
    }
    let mean = times.iter().sum::<f64>() / times.len() as f64;
    times.sort_by(f64::total_cmp);
    let checksum = places.iter().map(|place| f64::from(place.element_sum())).sum();
    Ok(Line::new("navigate", case, threads, times[times.len() / 2], checksum)
        .with("mean_ms", mean)
        .with("p99_ms", times[times.len() * 99 / 100])
        .with("overlapping", overlapping as f64 / samples as f64)
        .with("in_walls", in_walls))
}

fn count_overlapping(places: &mut [Vec2]) -> usize {
    const NEAR_M: f32 = 0.6;
    places.sort_by(|a, b| a.x.total_cmp(&b.x));
    let overlaps = |&(index, own): &(usize, &Vec2)| {
        let is_in_band = |other: &&Vec2| (other.x - own.x).abs() < NEAR_M;
        let before = places[..index].iter().rev().take_while(is_in_band);
        let mut near = before.chain(places[index + 1..].iter().take_while(is_in_band));
        near.any(|other| other.distance(*own) < NEAR_M)
    };
    places.iter().enumerate().filter(overlaps).count()
}
