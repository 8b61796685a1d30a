//! Propagation through 100,000 nodes. The edits are plain writes through queries, so finding what
//! changed and re-linking the hierarchy both fall in the timed frame.

use hecaton::prelude::*;

use crate::ecs_workload::median;
use crate::ecs_workload::transforms::{
    self, CASES, FRAMES, NODES, PROBE, Shape, checksum_term, local,
};
use crate::report::{Line, time_frame};

pub fn to_transform(local: transforms::Local) -> Transform {
    Transform::from_translation(local.translation.into())
        .with_rotation(Quat::from_array(local.rotation))
        .with_scale(Vec3::splat(local.scale))
}

struct Index(usize);

fn run_case(
    threads: &Threads,
    case: &str,
    shape: Shape,
    edit: impl Fn(&mut App, &[Entity], usize) -> Result,
) -> Result {
    let (mut app, mut nodes) = (App::with_threads(threads), Vec::<Entity>::new());
    for i in 0..NODES {
        let transform = to_transform(local(i, 0));
        nodes.push(match shape.parent(i) {
            Some(parent) => app.spawn((Index(i), transform, Parent(nodes[parent]))),
            None => app.spawn((Index(i), transform)),
        });
    }
    time_frame(&mut app)?;
    let frame = |frame| edit(&mut app, &nodes, frame).and_then(|()| time_frame(&mut app));
    let ms = median((1..=FRAMES).map(frame).collect::<Result<_>>()?);
    let term = |(i, &node)| {
        let global = app.get::<GlobalTransform>(node)?;
        Some(checksum_term(i, global.0.transform_point3(PROBE.into()).into()))
    };
    let sum = nodes.iter().enumerate().filter_map(term).sum();
    Line::new("transforms", case, threads, ms, sum).with_predictions(&mut app, 0)?.print()
}

/// Stores `local(i, frame)` in every node.
fn write_all(app: &mut App, frame: usize) -> Result {
    Ok(app.run_once(move |mut all: Query<(&Index, &mut Transform)>| {
        all.par_for_each(|(index, transform)| *transform = to_transform(local(index.0, frame)));
    })?)
}

pub fn run(threads: &Threads) -> Result {
    for (case, shape, edit) in CASES {
        run_case(threads, case, shape, |app, nodes, frame| {
            if edit == transforms::Edit::All {
                return write_all(app, frame);
            }
            let moves: Vec<_> = edit
                .moved(frame)
                .into_iter()
                .map(|i| (nodes[i], to_transform(local(i, frame))))
                .collect();
            let links: Vec<_> = edit
                .reparented(frame)
                .into_iter()
                .map(|(i, to)| (nodes[i], Parent(nodes[to])))
                .collect();
            app.run_once(
                move |mut transforms: Query<&mut Transform>, mut parents: Query<&mut Parent>| {
                    for &(node, transform) in &moves {
                        *transforms.get_mut(node).ok_or("a node has no transform")? = transform;
                    }
                    for &(node, parent) in &links {
                        *parents.get_mut(node).ok_or("a node has no parent")? = parent;
                    }
                    Ok(())
                },
            )?
        })?;
    }
    run_case(threads, "forest-borrowed", Shape::Forest, |app, _, _| write_all(app, 0))
}
