//! The window's event loop, which runs a frame whenever it has nothing else to do.

mod events;
mod screen;

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::{Duration, Instant};

use hecaton::prelude::*;
use screen::Screen;
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::platform::run_on_demand::EventLoopExtRunOnDemand;

use crate::presenter::Step;
use crate::{Error, UserInput, Window};

/// Limits the frame rate when there is no vertical sync, or the window is hidden.
const SHORTEST_FRAME: Duration = Duration::from_millis(2);
const HIDDEN_FRAME: Duration = Duration::from_millis(16);
/// A device that fails again this soon after it was opened is given up.
const SOUND_AFTER: Duration = Duration::from_secs(5);

struct Loop<'a> {
    app: &'a mut App,
    step: &'a mut Step<'a>,
    screen: Option<Screen>,
    reopened: Option<Instant>,
    title: String,
    outcome: Result<(), Error>,
}

pub(crate) fn run<'a>(app: &'a mut App, step: &'a mut Step<'a>) -> Result<(), Error> {
    let mut state =
        Loop { app, step, screen: None, reopened: None, title: String::new(), outcome: Ok(()) };
    let ran = with_event_loop(|events| events.run_app_on_demand(&mut state))?;
    state.outcome.and(ran.map_err(|cause| Error::Device(cause.to_string())))
}

/// winit lets a process make only one, so it is kept until the process ends.
pub(crate) fn with_event_loop<T>(run: impl FnOnce(&mut EventLoop<()>) -> T) -> Result<T, Error> {
    thread_local!(static KEPT: Cell<Option<ManuallyDrop<EventLoop<()>>>> = const { Cell::new(None) });
    let mut events = KEPT.take().map_or_else(|| connect().map(ManuallyDrop::new), Ok)?;
    let outcome = run(&mut events);
    KEPT.set(Some(events));
    Ok(outcome)
}

fn connect() -> Result<EventLoop<()>, Error> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(all(unix, not(target_vendor = "apple")))
        && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
    {
        return Err(Error::NoDisplay("neither DISPLAY nor WAYLAND_DISPLAY is set".into()));
    }
    if std::thread::current().name() != Some("main") {
        return Err(Error::Invalid(
            "a window needs the main thread: call App::play from main".into(),
        ));
    }
    EventLoop::new().map_err(no_display)
}

/// winit's errors begin with a file and line of its source, which this leaves out.
fn no_display(cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::NoDisplay(cause.split_once(": ").map_or(&*cause, |(_, rest)| rest).to_owned())
}

impl Loop<'_> {
    fn open(&mut self, events: &ActiveEventLoop) -> Result<(), Error> {
        let Window { title, size: [width, height] } = self.app.resource::<Window>().clone();
        let size = winit::dpi::LogicalSize::new(width.clamp(1, 8192), height.clamp(1, 8192));
        let settings =
            winit::window::Window::default_attributes().with_title(title).with_inner_size(size);
        let window = Arc::new(events.create_window(settings).map_err(no_display)?);
        self.screen = Some(Screen::new(window, self.app.resource())?);
        Ok(())
    }

    fn frame(&mut self) -> Result<(), Error> {
        let (Some(screen), start) = (&mut self.screen, Instant::now()) else { return Ok(()) };
        let settings = self.app.resource_mut::<Window>();
        if settings.title != self.title {
            self.title.clone_from(&settings.title);
            screen.window.set_title(&self.title);
        }
        let size = screen.window.inner_size().to_logical::<u32>(screen.window.scale_factor());
        if size.width > 0 && size.height > 0 {
            settings.size = size.into();
        }
        let shown = match screen.frame(self.app, self.step) {
            Err(Error::Device(cause))
                if self.reopened.is_none_or(|when| when.elapsed() > SOUND_AFTER) =>
            {
                tracing::warn!("the graphics device failed, and is opened again: {cause}");
                let window = screen.window.clone();
                // A window can have only one surface at a time.
                (self.screen, self.reopened) = (None, Some(Instant::now()));
                let screen = Screen::new(window, self.app.resource());
                self.screen =
                    Some(screen.map_err(|again| Error::Device(format!("{cause}; {again}")))?);
                false
            }
            other => other?,
        };
        let least = if shown { SHORTEST_FRAME } else { HIDDEN_FRAME };
        std::thread::sleep(least.saturating_sub(start.elapsed()));
        Ok(())
    }
}

impl ApplicationHandler for Loop<'_> {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        events.set_control_flow(ControlFlow::Poll);
        if self.screen.is_none() {
            self.outcome = self.open(events);
        }
    }

    fn window_event(
        &mut self,
        _: &ActiveEventLoop,
        _: winit::window::WindowId,
        event: WindowEvent,
    ) {
        let Some(screen) = &mut self.screen else { return };
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => {
                self.app.insert_resource(Exit);
            }
            WindowEvent::Occluded(hidden) => screen.hidden = hidden,
            _ => {
                let taken = screen.offer(&event);
                let input = self.app.resource_mut::<UserInput>();
                events::apply(input, &event, taken, screen.window.scale_factor());
            }
        }
    }

    fn about_to_wait(&mut self, events: &ActiveEventLoop) {
        if self.outcome.is_ok() && !self.app.is_exiting() {
            self.outcome = self.frame();
        } else {
            events.exit();
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        self.screen = None;
    }
}
