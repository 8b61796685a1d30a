//! Many systems with conflicts.

use hecaton::Systems;
use hecaton::hecs::EntityBuilder;
use hecaton::prelude::*;

use crate::ecs_workload::schedule::{CASES, Kernel, initial};
use crate::report::{Line, median_frame};
use crate::{each_component, with_access};

struct C<const N: usize>(u32);

fn system<const W: usize, const A: usize, const B: usize>(kernel: Kernel) -> Systems {
    let run = move |mut query: Query<(&mut C<W>, &C<A>, &C<B>)>| {
        query.par_for_each(move |(w, a, b)| kernel.apply(&mut w.0, a.0, b.0));
    };
    run.into_systems()
}

pub fn run(threads: &Threads) -> Result {
    for case in CASES {
        let (mut app, mut builder) = (App::with_threads(threads), EntityBuilder::new());
        for i in 0..case.entities {
            each_component!(N => builder.add(C::<N>(initial(i, N))));
            app.spawn(builder.build());
        }
        for s in 0..case.systems {
            app.add_systems(Stage::Frame, with_access!(s, system(case.kernel(s))));
        }
        let ms = median_frame(&mut app, case.frames)?;
        let mut sum = 0;
        each_component!(N => for c in app.world().query_mut::<&C<N>>() { sum += u64::from(c.0) });
        Line::new("schedule", case.name, threads, ms, sum as f64)
            .with_predictions(&mut app, 0)?
            .print()?;
    }
    Ok(())
}
