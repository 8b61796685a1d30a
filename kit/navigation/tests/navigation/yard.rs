//! A small level that a test puts together from boxes.

use hecaton::prelude::*;
use hecaton_collision::Collider;
use hecaton_navigation::*;

pub const HZ: u32 = 30;

pub fn at(x: f32, z: f32) -> Vec3 {
    Vec3::new(x, 0.0, z)
}

pub struct Yard {
    pub app: App,
}

impl Yard {
    /// Level ground at a height of 0, from `-half` to `half`.
    pub fn new(half: f32) -> Self {
        Self::with(half, NavigationConfig::default(), 1)
    }

    pub fn with(half: f32, config: NavigationConfig, threads: usize) -> Self {
        let mut app = App::with_threads(&Threads::new(threads).unwrap());
        app.insert_resource(Clock::new(HZ).unwrap())
            .insert_resource(Navigation::new(config).unwrap())
            .add_plugin(plugin);
        let mut yard = Self { app };
        yard.block([-half, -1.0, -half], [half, 0.0, half]);
        yard
    }

    pub fn block(&mut self, min: [f32; 3], max: [f32; 3]) -> Entity {
        let (min, max) = (Vec3::from(min), Vec3::from(max));
        self.app
            .spawn((Transform::from_translation(min.midpoint(max)), Collider::cuboid(max - min)))
    }

    /// A slab whose top runs from one point to another.
    pub fn ramp(&mut self, from: Vec3, to: Vec3, width: f32) {
        let mut place = Transform::from_translation(from.midpoint(to)).looking_at(to, Vec3::Y);
        place.translation -= place.up() * 0.1;
        self.app.spawn((place, Collider::cuboid(Vec3::new(width, 0.2, from.distance(to)))));
    }

    /// A wall along x = 0, with a doorway of this width around z = 0.
    pub fn wall_with_doorway(&mut self, width: f32) {
        self.block([-0.2, 0.0, -40.0], [0.2, 3.0, -width / 2.0]);
        self.block([-0.2, 0.0, width / 2.0], [0.2, 3.0, 40.0]);
    }

    pub fn mesh(&mut self) -> &NavMesh {
        self.app.tick().unwrap();
        while !self.app.resource::<Navigation>().is_current() {
            self.app.tick().unwrap();
        }
        self.app.resource::<Navigation>().mesh()
    }

    pub fn path(&mut self, from: Vec3, to: Vec3) -> Result<Path, NoPath> {
        Pathfinder::default().path(self.mesh(), from, to)
    }

    pub fn add(&mut self, place: Vec3, agent: Agent) -> Entity {
        self.app.spawn((Transform::from_translation(place), agent))
    }

    pub fn order(&mut self, entity: Entity, order: impl FnOnce(&mut Agent)) {
        order(self.app.edit().get_mut(entity).unwrap());
    }

    pub fn put(&mut self, entity: Entity, place: Vec3) {
        self.app.edit().get_mut::<Transform>(entity).unwrap().translation = place;
    }

    pub fn place(&self, entity: Entity) -> Vec3 {
        self.app.get::<Transform>(entity).unwrap().translation
    }

    pub fn status(&self, entity: Entity) -> Status {
        self.app.get::<Agent>(entity).unwrap().status()
    }

    pub fn run(&mut self, seconds: f32) {
        self.until(seconds, |_| false);
    }

    /// Ticks until `is_done`, and returns how long that took, if it was within `seconds`.
    pub fn until(&mut self, seconds: f32, mut is_done: impl FnMut(&Self) -> bool) -> Option<f32> {
        let ticks = (1..=(seconds * HZ as f32) as u32).find(|_| {
            self.app.tick().unwrap();
            is_done(self)
        });
        ticks.map(|ticks| ticks as f32 / HZ as f32)
    }

    #[track_caller]
    pub fn expect(&mut self, agent: Entity, status: Status, seconds: f32) -> f32 {
        let took = self.until(seconds, |yard| yard.status(agent) == status);
        took.unwrap_or_else(|| panic!("it is {:?} at {}", self.status(agent), self.place(agent)))
    }

    /// The least distance between two of them.
    pub fn closest(&self, all: &[Entity]) -> f32 {
        let places = Vec::from_iter(all.iter().map(|&entity| self.place(entity)));
        let pairs = (0..places.len()).flat_map(|one| (0..one).map(move |other| (one, other)));
        pairs.map(|(one, other)| places[one].distance(places[other])).fold(f32::MAX, f32::min)
    }
}

#[track_caller]
pub fn assert_near(found: Vec3, wanted: Vec3, within: f32) {
    assert!(found.distance(wanted) <= within, "{found} is not within {within} of {wanted}");
}
