//! A steady frame allocates nothing. The count is the whole process's, so this has one test.

use std::time::Duration;

use hecaton::prelude::*;
use hecaton::profiling::TrackedAllocator;
use hecaton::render::{self, Assets, Camera, Drawable, FrameReader, Material, Mesh, Part, Shape};
use hecaton::spatial::{self, Category, Entered, Grid, Influence, SpatialIndex};

#[global_allocator]
static ALLOCATOR: TrackedAllocator = TrackedAllocator::new();

const MOB: Category = Category::new(0);
/// Everything repeats after this many ticks, so the buffers reach their full size.
const LAP_TICKS: u64 = 30;
const FRAMES: u64 = 300;

struct Home(Vec3);
#[derive(Clone, PartialEq)]
struct Spark;
struct Bump(Entity);

/// What the systems did, to show that the frame was not an empty one.
#[derive(Default)]
struct Tally([usize; 5]);

fn circle(time: Res<Time>, mut mobs: Query<(&mut Transform, &Home)>) {
    let angle = (time.tick().0 % LAP_TICKS) as f32 / LAP_TICKS as f32 * std::f32::consts::TAU;
    mobs.par_for_each(|(transform, home)| {
        transform.translation = home.0 + Quat::from_rotation_y(angle + home.0.x) * Vec3::X * 6.0;
    });
}

fn bump(
    index: Res<SpatialIndex>,
    mut mobs: Query<(Entity, &Transform), With<Home>>,
    mut found: Local<Gather<Bump>>,
    mut bumps: EventWriter<Bump>,
) {
    mobs.par_gather(&mut found, |(entity, Transform { translation: at, .. }), found| {
        let crowded =
            index.in_radius(*at, 4.0, MOB).count() + index.in_box(*at, *at + 1.0, MOB).count();
        let nearest = index.nearest(*at, 1.0, MOB, |other| other != entity);
        found.extend(nearest.filter(|_| crowded > 1).map(|near| Bump(near.entity)));
    });
    bumps.send_all(found.drain());
}

fn sparkle(
    mut bumps: EventReader<Bump>,
    old: Query<Entity, With<Spark>>,
    mut chat: ResMut<Channels<u8, u32>>,
    mut commands: Commands,
) -> Result {
    old.iter().for_each(|spark| commands.despawn(spark));
    for Bump(mob) in bumps.read().iter().take(20) {
        commands.spawn((Spark, Transform::IDENTITY, Parent(*mob)));
        chat.publish(0, mob.id())?;
    }
    Ok(())
}

fn tally(
    sparks: Changes<Spark>,
    mut mobs: Query<&Transform, With<Home>>,
    (mut entered, mut fired): (EventReader<Entered>, EventReader<Fired<()>>),
    (mut chat, mut tally): (ResMut<Channels<u8, u32>>, ResMut<Tally>),
) {
    tally.0[0] += sparks.removed().len();
    tally.0[1] += entered.read().len();
    tally.0[2] += fired.read().len();
    tally.0[3] += mobs.par_reduce(|_| 1, |a, b| a + b).unwrap_or(0);
    chat.deliver(|_, _, lines| tally.0[4] += lines.len());
}

fn busy_zone(threads: usize) -> Result<App> {
    let mut app = App::with_threads(&Threads::new(threads)?);
    app.add_plugin(render::plugin)
        .add_plugin(spatial::plugin(Grid::default()))
        .add_timers::<()>()
        .add_channels::<u8, u32>()
        .insert_resource(Tally::default())
        .add_systems(Stage::Tick, (circle, bump, sparkle, tally));
    let assets = app.resource_mut::<Assets>();
    let mesh = assets.add_mesh(Mesh::cuboid(Vec3::ONE))?;
    let parts =
        [1.0, 0.5].map(|alpha| Part::new(mesh, assets.add_material(Material::new([alpha; 4]))));
    let shape = Drawable::new(assets.add_shape(Shape::new(parts).below(0.02, [parts[0]]))?);
    let eye = app.spawn((
        Transform::from_xyz(0.0, 5.0, 0.0),
        Camera::default(),
        Influence::new(30.0, MOB),
    ));
    app.resource_mut::<Channels<u8, u32>>().subscribe(0, eye);
    for n in 0..1000 {
        let home = Home(Vec3::new((n % 40) as f32 * 4.0 - 80.0, 0.0, (n / 40) as f32 * -4.0));
        let mob = app.spawn((Transform::IDENTITY, Interpolated::default(), home, MOB, shape));
        app.spawn((Transform::from_xyz(0.0, 1.0, 0.0), Parent(mob), shape));
        app.resource_mut::<Timers<()>>().every(mob, Duration::from_millis(100), ())?;
    }
    Ok(app)
}

#[test]
fn a_steady_frame_allocates_nothing() -> Result {
    // On one thread no queue is used. On more, a library's queue takes a block now and then.
    for (threads, allowed) in [(1, 0), (2, FRAMES / 2), (4, FRAMES / 2)] {
        let mut app = busy_zone(threads)?;
        let mut reader = FrameReader::new(&mut app);
        let step = app.resource::<Clock>().step();
        let [_warm_up, (allocations, drawn)] = app.run_in_pool(|app| {
            [(); 2].map(|()| {
                let (before, mut drawn) = (ALLOCATOR.allocations(), 0);
                app.resource_mut::<Tally>().0 = [0; 5];
                for number in 0..FRAMES as u32 {
                    app.advance(step * (number % 3)).unwrap();
                    drawn += reader.next(Duration::ZERO).unwrap().views[0].instances.len();
                }
                (ALLOCATOR.allocations() - before, drawn)
            })
        });
        assert!(drawn > 0 && !app.resource::<Tally>().0.contains(&0));
        println!("{allocations} allocations in {FRAMES} frames on {threads} threads");
        assert!(allocations <= allowed);
    }
    Ok(())
}
