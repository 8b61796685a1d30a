//! The keyboard and the mouse, as a resource.

use hecaton::prelude::*;

use crate::Key;

/// The keyboard and the mouse. It is current from `Stage::Receive` on, and leaves out what a panel
/// takes. A test plays the user with [`press`](Self::press) and the other setters.
///
/// ```
/// # use hecaton::prelude::*;
/// # use hecaton_viewer::{Key, UserInput};
/// fn walk(input: Res<UserInput>, time: Res<Time>, mut all: Query<&mut Transform, With<Primitive>>) {
///     all.iter_mut().for_each(|one| one.translation += input.wasd() * time.delta_secs());
/// }
///
/// let mut app = App::new();
/// app.add_plugin(hecaton_viewer::plugin).add_systems(Stage::Tick, walk);
/// let player = app.spawn((Transform::IDENTITY, Primitive::default()));
/// app.resource_mut::<UserInput>().press(Key::D);
/// app.tick()?;
/// assert!(app.get::<Transform>(player).unwrap().translation.x > 0.0);
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct UserInput {
    down: u128,
    pressed: u128,
    released: u128,
    /// Pressed since the last frame that had a tick.
    unticked: u128,
    last_tick: Tick,
    pointer: Option<Vec2>,
    motion: Vec2,
    scroll: f32,
    /// The camera's turn about the vertical.
    pub(crate) heading: Quat,
    pub(crate) ray: Option<(Vec3, Vec3)>,
}

impl UserInput {
    /// Whether a key is down. However short a press, it counts as held until a tick has seen it.
    #[doc(alias = "pressed")]
    pub fn held(&self, key: Key) -> bool {
        (self.down | self.unticked) & key.bit() != 0
    }

    /// Whether a key went down since the last frame. A frame may have no tick or several, so in a
    /// tick, use [`held`](Self::held).
    pub fn just_pressed(&self, key: Key) -> bool {
        self.pressed & key.bit() != 0
    }

    /// Whether a key came up since the last frame.
    pub fn just_released(&self, key: Key) -> bool {
        self.released & key.bit() != 0
    }

    /// WASD or the arrow keys, with X to the right and Y forwards. Its length is 1 or 0.
    pub fn axes(&self) -> Vec2 {
        let any = |keys: [Key; 2]| f32::from(keys.into_iter().any(|key| self.held(key)));
        let right = any([Key::D, Key::Right]) - any([Key::A, Key::Left]);
        Vec2::new(right, any([Key::W, Key::Up]) - any([Key::S, Key::Down])).normalize_or_zero()
    }

    /// [`axes`](Self::axes) as a level direction in the world, in which W leads away from the camera.
    pub fn wasd(&self) -> Vec3 {
        self.heading * Vec3::new(self.axes().x, 0.0, -self.axes().y)
    }

    /// Where the mouse is, in points from the window's top left, if it is over the window.
    pub fn pointer(&self) -> Option<Vec2> {
        self.pointer
    }

    /// The origin and direction of the ray under the mouse, in the last frame's picture.
    pub fn pointer_ray(&self) -> Option<(Vec3, Vec3)> {
        self.ray
    }

    /// Where [that ray](Self::pointer_ray) meets the ground.
    pub fn pointer_on_ground(&self) -> Option<Vec3> {
        let (origin, direction) = self.ray?;
        let distance = -origin.y / direction.y;
        (distance.is_finite() && distance >= 0.0).then(|| origin + direction * distance)
    }

    /// How far the mouse moved since the last frame, in points.
    pub fn motion(&self) -> Vec2 {
        self.motion
    }

    /// How many notches the wheel turned since the last frame, away from the user.
    pub fn scroll(&self) -> f32 {
        self.scroll
    }

    /// Puts a key down, until it is released.
    pub fn press(&mut self, key: Key) {
        let new = key.bit() & !self.down;
        (self.down, self.pressed, self.unticked) =
            (self.down | new, self.pressed | new, self.unticked | new);
    }

    /// Lets a key up.
    pub fn release(&mut self, key: Key) {
        self.released |= self.down & key.bit();
        self.down &= !key.bit();
    }

    /// Lets every key up, as when the window loses the focus.
    pub fn release_all(&mut self) {
        self.released |= std::mem::take(&mut self.down);
    }

    /// Moves the mouse to a place in the window, or out of it.
    pub fn move_pointer(&mut self, to: Option<Vec2>) {
        if let (Some(from), Some(to)) = (std::mem::replace(&mut self.pointer, to), to) {
            self.motion += to - from;
        }
    }

    /// Turns the wheel.
    pub fn turn_wheel(&mut self, notches: f32) {
        self.scroll += notches;
    }
}

/// Forgets what belonged to this frame.
pub(crate) fn settle_input(clock: Res<Clock>, input: ResMut<UserInput>) {
    let input = input.into_inner();
    (input.pressed, input.released, input.motion, input.scroll) = Default::default();
    if std::mem::replace(&mut input.last_tick, clock.tick()) != clock.tick() || clock.speed() == 0.0
    {
        input.unticked = 0;
    }
}
