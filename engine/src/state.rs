//! States of the whole app, such as a menu and a match, with systems that run on entering and leaving.

use hecs::{Component, Entity};

use crate::schedule::Phase;
use crate::{App, Commands, IntoSystems, Query, Res, ResMut, Resource, With};

/// A type whose values can be an app's state. It is usually an enum.
pub trait States: Resource + Clone + PartialEq {}
impl<T: Resource + Clone + PartialEq> States for T {}

/// The resource that holds the current state `S`. Add it with [`App::add_state`].
///
/// The state switches after `Receive` and after each tick: exit systems run, their commands apply,
/// and then enter systems run. The first state is entered in the first frame.
///
/// ```
/// # use hecaton::prelude::*;
/// #[derive(Clone, PartialEq)]
/// enum Screen { Menu, Match }
///
/// fn press_start(mut screen: ResMut<State<Screen>>) {
///     screen.set(Screen::Match);
/// }
///
/// let mut app = App::new();
/// app.add_state(Screen::Menu)
///     .add_systems(Stage::Tick, press_start.run_if(in_state(Screen::Menu)))
///     .on_enter(Screen::Match, |mut commands: Commands| drop(commands.spawn((1_u8,))))
///     .tick()?;
/// assert_eq!(app.world().len(), 1);
/// # Ok::<(), hecaton::Error>(())
/// ```
#[derive(Debug)]
pub struct State<S> {
    current: S,
    next: Option<S>,
    left: Option<S>,
    entering: bool,
    started: bool,
}

impl<S: States> State<S> {
    /// The current state. In exit systems it is already the new one.
    pub fn get(&self) -> &S {
        &self.current
    }

    /// Asks for a switch. The last request wins, and one for the current state does nothing.
    pub fn set(&mut self, next: S) {
        self.next = Some(next);
    }
}

fn switch_state<S: States>(state: ResMut<State<S>>) {
    let state = state.into_inner();
    let first = !std::mem::replace(&mut state.started, true);
    let next = state.next.take().filter(|next| *next != state.current);
    state.entering = first || next.is_some();
    state.left = next.map(|next| std::mem::replace(&mut state.current, next)).filter(|_| !first);
}

impl App {
    /// Adds the resource [`State<S>`].
    pub fn add_state<S: States>(&mut self, first: S) -> &mut Self {
        let state =
            State { current: first, next: None, left: None, entering: false, started: false };
        if self.resources().insert(state).is_none() {
            self.add_to(Phase::Switch, switch_state::<S>.into_systems());
        }
        self
    }

    /// Runs `systems` each time that `state` is entered.
    pub fn on_enter<S: States, M>(&mut self, state: S, systems: impl IntoSystems<M>) -> &mut Self {
        let entering = move |now: Res<State<S>>| now.entering && now.current == state;
        self.add_to(Phase::Enter, systems.run_if(entering).into_systems())
    }

    /// Runs `systems` each time that `state` is left.
    pub fn on_exit<S: States, M>(&mut self, state: S, systems: impl IntoSystems<M>) -> &mut Self {
        let leaving = move |now: Res<State<S>>| now.left.as_ref() == Some(&state);
        self.add_to(Phase::Exit, systems.run_if(leaving).into_systems())
    }
}

/// A system that despawns every entity with the component `T`, such as those of a state that is left.
///
/// ```
/// # use hecaton::prelude::*;
/// #[derive(Clone, PartialEq)]
/// enum Screen { Menu, Match }
/// struct InMenu;
///
/// let mut app = App::new();
/// app.add_state(Screen::Menu).on_exit(Screen::Menu, despawn_all::<InMenu>).spawn((InMenu,));
/// let player = app.spawn(());
/// app.tick()?;
/// app.resource_mut::<State<Screen>>().set(Screen::Match);
/// app.tick()?;
/// assert!(app.world().len() == 1 && app.world().contains(player));
/// # Ok::<(), hecaton::Error>(())
/// ```
pub fn despawn_all<T: Component>(entities: Query<Entity, With<T>>, mut commands: Commands) {
    entities.iter().for_each(|entity| commands.despawn(entity));
}
