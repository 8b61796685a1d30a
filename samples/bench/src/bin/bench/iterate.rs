//! One parallel query over a million entities.

use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;

use crate::each_tag;
use crate::ecs_workload::iterate::{
    CASES, ENTITIES, FRAMES, checksum_term, position, step, velocity,
};
use crate::report::{Line, median_frame};

struct Tag<const N: usize>;
struct Position([f32; 3]);
struct Velocity([f32; 3]);

fn fly(mut query: Query<(&mut Position, &Velocity)>) {
    query.par_for_each(|(position, velocity)| step(&mut position.0, &velocity.0));
}

pub fn run(threads: &Threads) -> Result {
    for (case, archetypes) in CASES {
        let (mut app, mut builder) = (App::with_threads(threads), EntityBuilder::new());
        for i in 0..ENTITIES {
            builder.add(Position(position(i))).add(Velocity(velocity(i)));
            each_tag!(i % archetypes, N => builder.add(Tag::<N>));
            app.spawn(builder.build());
        }
        let ms = median_frame(app.add_systems(Stage::Frame, fly), FRAMES)?;
        let sum =
            app.world().query_mut::<&Position>().into_iter().map(|p| checksum_term(p.0)).sum();
        Line::new("iterate", case, threads, ms, sum).print()?;
    }
    Ok(())
}
