//! Parents, world transforms, visibility and interpolation.

use std::collections::BTreeMap;

use fastrand::Rng;
use hecaton::prelude::*;
use hecaton::{Error, InheritedVisibility};

use crate::harness::*;

#[derive(Clone, Default)]
struct Node {
    parent: Option<Entity>,
    local: Option<Transform>,
    visibility: Visibility,
}

#[derive(Default)]
struct Model(BTreeMap<Entity, Node>);

impl Model {
    fn lineage(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        std::iter::successors(Some(entity), |entity| self.0.get(entity)?.parent)
    }

    fn drop_orphans(&mut self) {
        let orphan = |&entity: &Entity| self.lineage(entity).any(|up| !self.0.contains_key(&up));
        for entity in self.0.keys().copied().filter(orphan).collect::<Vec<_>>() {
            self.0.remove(&entity);
        }
    }

    fn edit(&mut self, edit: &mut Edit, random: &mut Rng) {
        let mut pick = || random.choice(self.0.keys()).copied();
        let (entity, other, roll) = (pick(), pick(), random.u8(..40));
        let local = placement(random, 3.0);
        let (Some(entity), Some(other), 0..28) = (entity, other, roll) else {
            let (spawned, parent) = (edit.spawn((local,)), other.filter(|_| roll % 6 != 0));
            parent.inspect(|&parent| edit.insert(spawned, (Parent(parent),)).unwrap());
            self.0.insert(spawned, Node { parent, local: Some(local), ..Node::default() });
            return;
        };
        let circle = self.lineage(other).any(|ancestor| ancestor == entity);
        let node = self.0.get_mut(&entity).unwrap();
        match roll {
            0 => {
                edit.despawn(entity).unwrap();
                self.0.remove(&entity);
            }
            1..3 => {
                edit.remove::<Parent>(entity);
                node.parent = None;
            }
            3..5 => {
                edit.remove::<Transform>(entity);
                node.local = None;
            }
            5..10 if !circle => {
                node.parent = Some(other);
                edit.insert(entity, (Parent(other),)).unwrap();
            }
            10..14 => {
                node.visibility =
                    [Visibility::Hidden, Visibility::Visible][usize::from(roll == 10)];
                edit.insert(entity, (node.visibility,)).unwrap();
            }
            14..17 => {
                edit.remove::<Visibility>(entity);
                node.visibility = Visibility::Inherited;
            }
            _ => {
                node.local = Some(local);
                match edit.get_mut(entity) {
                    Some(old) => *old = local,
                    None => edit.insert(entity, (local,)).unwrap(),
                }
            }
        }
    }

    fn check_transforms(&self, app: &App) {
        for (&entity, node) in &self.0 {
            let lineage = || self.lineage(entity).map(|ancestor| &self.0[&ancestor]);
            if node.local.is_some() {
                let locals = lineage().filter_map(|node| node.local.as_ref().map(matrix));
                let expected = locals.reduce(|below, above| above * below).unwrap();
                let global = app.get::<GlobalTransform>(entity).unwrap().0;
                assert!(global.abs_diff_eq(expected, 5e-3), "{global} is not {expected}");
            }
        }
    }

    fn check(&self, app: &App) {
        self.check_transforms(app);
        let hierarchy = app.resource::<Hierarchy>();
        for (&entity, node) in &self.0 {
            let lineage = || self.lineage(entity).map(|ancestor| &self.0[&ancestor]);
            let decided =
                lineage().map(|node| node.visibility).find(|&v| v != Visibility::Inherited);
            let visible = app.resource::<InheritedVisibility>().is_visible(entity);
            assert_eq!(visible, decided != Some(Visibility::Hidden));
            assert_eq!(hierarchy.parent(entity), node.parent);
            let children = self.0.iter().filter(|(_, node)| node.parent == Some(entity));
            assert_eq!(
                sorted(hierarchy.children(entity)),
                sorted(children.map(|(&child, _)| child))
            );
        }
    }
}

#[test]
fn transforms_and_visibility_match_a_plain_model_under_random_edits() {
    for seed in 0..12 {
        let mut app = app_on(1 + seed as usize % 3);
        for (stage, salt) in [(Stage::Receive, 100), (Stage::Tick, 200), (Stage::Frame, 300)] {
            let mut random = Rng::with_seed(seed + salt);
            app.add_systems(stage, move |mut edit: Edit, mut model: ResMut<Model>| {
                let edits = random.choice([0, 0, 1, 3, 20, 150]).unwrap();
                (0..edits).for_each(|_| model.edit(&mut edit, &mut random));
                model.drop_orphans();
            });
        }
        app.insert_resource(Model::default());
        for number in 0..30 {
            frame(&mut app, number % 3);
            let alive = app.run_once(|all: Query<Entity>| sorted(&all)).unwrap();
            assert!(alive.iter().eq(app.resource::<Model>().0.keys()), "seed {seed}");
            app.resource::<Model>().check(&app);
        }
    }
}

fn x_of(app: &App, entity: Entity) -> f32 {
    app.get::<GlobalTransform>(entity).unwrap().translation().x
}

fn at_x(x: f32) -> Transform {
    Transform::from_xyz(x, 0.0, 0.0)
}

#[test]
fn a_circle_is_an_error_and_the_hierarchy_is_unchanged() {
    let mut app = app_on(2);
    let top = app.spawn((at_x(1.0),));
    let middle = app.spawn((at_x(10.0), Parent(top)));
    let bottom = app.spawn((at_x(100.0), Parent(middle)));
    frame(&mut app, 0);
    for (child, parent) in [(top, top), (bottom, bottom), (top, bottom), (middle, bottom)] {
        let attach = |keep| move |mut commands: Commands| commands.attach(child, parent, keep);
        let mut errors =
            [Keep::Local, Keep::World].map(|keep| app.run_once(attach(keep))).into_iter();
        app.edit().insert(child, (Parent(parent),)).unwrap();
        app.run_once(move |world: WorldTransforms| world.get(bottom)).unwrap();
        assert!(matches!(app.tick(), Err(Error::OwnAncestor { .. })));
        assert!(errors.all(|error| matches!(error, Err(Error::OwnAncestor { .. }))));
        frame(&mut app, 1);
        let parents = [top, middle, bottom].map(|entity| app.get::<Parent>(entity).map(|p| p.0));
        assert_eq!(parents, [None, Some(top), Some(middle)]);
        assert!(app.resource::<Hierarchy>().descendants(top).eq([middle, bottom]));
        assert_eq!(x_of(&app, bottom), 111.0);
    }
}

#[test]
fn removing_or_re_adding_a_parent_is_right_in_the_same_frame() {
    for re_add in [false, true] {
        let mut app = app_on(2);
        let parent = app.spawn((at_x(10.0),));
        let child = app.spawn((at_x(1.0), Parent(parent)));
        let grandchild = app.spawn((at_x(0.5), Parent(child)));
        frame(&mut app, 0);
        app.add_systems(Stage::Tick, move |mut commands: Commands| {
            commands.remove::<Parent>(child)
        });
        let attach = move |mut commands: Commands| commands.insert(child, (Parent(parent),));
        frame(app.add_systems(Stage::Frame, attach.run_if(move || re_add)), 1);
        assert_eq!(x_of(&app, grandchild), if re_add { 11.5 } else { 1.5 });
    }
}

#[test]
fn keeping_the_world_transform_leaves_the_entity_where_it_is() {
    let (mut app, mut random) = (app_on(1), Rng::with_seed(1));
    let mut even = |scale| placement(&mut random, 5.0).with_scale(Vec3::splat(scale));
    let (old, new) = (app.spawn((even(2.0),)), app.spawn((even(0.5),)));
    let child = app.spawn((even(-1.5), Parent(old)));
    frame(&mut app, 0);
    let place = app.get::<GlobalTransform>(child).unwrap().0;
    for parent in [Some(new), None] {
        app.run_once(move |mut commands: Commands| match parent {
            Some(parent) => commands.attach(child, parent, Keep::World),
            None => commands.detach(child, Keep::World),
        })
        .unwrap();
        frame(&mut app, 0);
        assert_eq!(app.resource::<Hierarchy>().parent(child), parent);
        assert!(app.get::<GlobalTransform>(child).unwrap().0.abs_diff_eq(place, 1e-4));
    }
}

#[test]
fn only_what_is_below_a_move_is_written() {
    let mut app = app_on(2);
    let roots = [(); 2].map(|()| app.spawn((at_x(1.0),)));
    let children = roots.map(|root| app.spawn((at_x(1.0), Parent(root))));
    frame(&mut app, 0);
    for child in children {
        *app.edit().get_mut(child).unwrap() = GlobalTransform::default();
    }
    *app.edit().get_mut(roots[0]).unwrap() = at_x(5.0);
    *app.edit().get_mut(roots[1]).unwrap() = at_x(1.0);
    frame(&mut app, 1);
    assert_eq!(children.map(|child| x_of(&app, child)), [6.0, 0.0]);
}

#[test]
fn a_very_deep_tree_moves_hides_and_despawns() {
    let mut app = app_on(2);
    let root = app.spawn((at_x(0.0), Visibility::Hidden));
    let tip = (0..100_000).fold(root, |parent, _| app.spawn((at_x(1.0), Parent(parent))));
    frame(&mut app, 0);
    *app.edit().get_mut(root).unwrap() = at_x(5.0);
    frame(&mut app, 0);
    assert_eq!(x_of(&app, tip), 100_005.0);
    assert!(!app.resource::<InheritedVisibility>().is_visible(tip));
    app.edit().despawn(root).unwrap();
    frame(&mut app, 0);
    assert!(app.world().is_empty());
}

#[test]
fn interpolation_moves_children_between_ticks_and_comes_to_rest() {
    let mut app = app_on(2);
    let step = |time: Res<Time>, mut all: Query<(&mut Transform, &mut Interpolated)>| {
        let (transform, shown) = all.single_mut().unwrap();
        match time.tick().0 {
            1 => transform.translation.x = 4.0,
            3 => {
                transform.translation.x = 50.0;
                shown.teleport();
            }
            _ => {}
        }
    };
    app.insert_resource(Clock::new(10).unwrap()).add_systems(Stage::Tick, step);
    let runner = app.spawn((at_x(0.0), Interpolated::default()));
    let hat = app.spawn((at_x(100.0), Parent(runner)));
    let shown = [(); 6].map(|()| {
        app.advance(std::time::Duration::from_millis(50)).unwrap();
        x_of(&app, hat)
    });
    assert_eq!(shown, [100.0, 100.0, 102.0, 104.0, 104.0, 150.0]);
}

/// Long paths are climbed once and remembered, whether they end at a move or at a root.
#[test]
fn moves_along_long_paths_give_the_same_bits_on_any_number_of_threads() {
    let results = [1, 2, 3].map(|threads| {
        let (mut app, mut random) = (app_on(threads), Rng::with_seed(7));
        let mut ids: Vec<_> = (0..6000).map(|_| app.spawn((at_x(0.0),))).collect();
        random.shuffle(&mut ids[3000..]);
        // Spines of 500, each entity of which has a leaf.
        let parent = |n: usize| (!n.is_multiple_of(1000)).then(|| n + n % 2 - 2);
        for (n, &entity) in ids.iter().enumerate() {
            parent(n).inspect(|&up| app.edit().insert(entity, (Parent(ids[up]),)).unwrap());
        }
        let mut bits = Vec::new();
        for round in 0..12 {
            for (n, &entity) in ids.iter().enumerate() {
                if random.u32(..3000) < [[0, 1, 4, 2900], [3000, 300, 30, 2900]][n % 2][round % 4] {
                    let local = placement(&mut random, 0.1).with_scale(Vec3::ONE);
                    *app.edit().get_mut(entity).unwrap() = local;
                }
            }
            frame(&mut app, 0);
            let mut expected = Vec::<Affine3A>::new();
            for (n, &entity) in ids.iter().enumerate() {
                let above = parent(n).map_or(Affine3A::IDENTITY, |up| expected[up]);
                expected.push(above * matrix(app.get(entity).unwrap()));
                let global = app.get::<GlobalTransform>(entity).unwrap().0;
                assert!(global.abs_diff_eq(expected[n], 1e-3), "{n} in round {round}");
                bits.push(global.to_cols_array().map(f32::to_bits));
            }
        }
        bits
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
}

/// Where much keeps moving, trees are updated from a cache of addresses. Here rows move, columns grow
/// and links change under that list, now rarely and now often.
#[test]
fn a_world_in_motion_matches_a_plain_model_while_its_structure_changes() {
    let results = [1, 2, 3].map(|threads| {
        let (mut app, mut model) = (app_on(threads), Model::default());
        let (mut random, mut bits) = (Rng::with_seed(11), Vec::new());
        let mut tree = Vec::new();
        for n in 0..400 {
            let local = placement(&mut random, 1.0);
            let entity = app.spawn((local,));
            tree.truncate(if n % 5 == 0 { 0 } else { usize::MAX });
            let parent = random.choice(&tree).copied();
            parent.inspect(|&parent| app.edit().insert(entity, (Parent(parent),)).unwrap());
            model.0.insert(entity, Node { parent, local: Some(local), ..Node::default() });
            tree.push(entity);
        }
        for number in 0..240 {
            let mut edit = app.edit();
            for _ in 0..[0, 0, 1, 1, 2, 10][number / 10 % 6] {
                model.edit(&mut edit, &mut random);
            }
            // Tags move rows between tables, and make new ones.
            let tagged = *random.choice(model.0.keys()).unwrap();
            match number % 8 {
                0 => edit.insert(tagged, (0_u8,)).unwrap(),
                4 => edit.insert(tagged, (Interpolated::default(),)).unwrap(),
                _ => {}
            }
            for (&entity, node) in &mut model.0 {
                if let Some(local) = node.local.as_mut().filter(|_| random.u8(..4) > 0) {
                    *local = placement(&mut random, 1.0);
                    *edit.get_mut(entity).unwrap() = *local;
                }
            }
            model.drop_orphans();
            if number == 130 {
                // Tracking another component starts every query afresh.
                app.add_systems(Stage::Cull, |_: Changes<GlobalTransform>| {});
            }
            frame(&mut app, 0);
            model.check_transforms(&app);
            let placed = model.0.keys().filter_map(|&entity| app.get::<GlobalTransform>(entity));
            bits.extend(placed.map(|global| global.0.to_cols_array().map(f32::to_bits)));
        }
        bits
    });
    assert!(results[0] == results[1] && results[0] == results[2]);
}

#[test]
fn children_that_keep_moving_are_interpolated_and_reported_in_every_frame() {
    let mut app = app_on(2);
    app.insert_resource(Clock::new(10).unwrap()).insert_resource(Log::<usize>(Vec::new()));
    app.add_systems(Stage::Tick, |mut all: Query<&mut Transform>| {
        all.iter_mut().for_each(|transform| transform.translation.x += 2.0);
    });
    app.add_systems(Stage::Cull, |globals: Changes<GlobalTransform>, mut log: ResMut<Log<_>>| {
        log.0.push(globals.changed().count());
    });
    let tips = [false, true].map(|smooth| {
        let root = app.spawn((at_x(0.0), Interpolated::default()));
        let middle = app.spawn((at_x(0.0), Parent(root)));
        if smooth {
            app.edit().insert(middle, (Interpolated::default(),)).unwrap();
        }
        app.spawn((at_x(0.0), Parent(middle)))
    });
    app.advance(std::time::Duration::from_millis(50)).unwrap();
    for tick in 1..=60 {
        frame(&mut app, 1);
        let behind = tips.map(|tip| 6.0 * tick as f32 - x_of(&app, tip));
        assert_eq!(behind, [1.0, 2.0], "tick {tick}");
    }
    assert_eq!(take_log::<usize>(&mut app), [6; 61]);
}

#[test]
fn with_propagation_stopped_only_global_transforms_stand_still() {
    use hecaton::spatial::{self, Category, Grid, SpatialIndex};

    let mut app = App::new();
    app.add_plugin(spatial::plugin(Grid::default()));
    let cart = app.spawn((Transform::from_xyz(1.0, 0.0, 0.0),));
    let rider = app.spawn((Transform::from_xyz(0.0, 2.0, 0.0), Parent(cart), Category::new(0)));
    app.tick().unwrap();
    app.stop_propagating();
    app.world().get::<&mut Transform>(cart).unwrap().translation.x = 5.0;
    app.tick().unwrap();
    assert_eq!(app.get::<GlobalTransform>(rider).unwrap().translation(), Vec3::new(1.0, 2.0, 0.0));
    assert_eq!(app.resource::<SpatialIndex>().position(rider), Some(Vec3::new(5.0, 2.0, 0.0)));
}
