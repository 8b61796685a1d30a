//! Turns a function into a system.

use std::marker::PhantomData;

use super::context::{Context, Setup};
use super::param::{Missing, Param, SystemParam, for_tuples};
use crate::{BoxError, Edit, Error, Resources};

/// A function or closure whose parameters are all [`SystemParam`]s.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a system",
    note = "a system is a function whose parameters are all of: Query, Res, ResMut, Local, \
            Commands, EventReader, EventWriter, Changes, Edit, &mut World, &mut Resources"
)]
pub trait IntoSystem<Marker>: Send + 'static {
    /// Its parameters, as a tuple.
    type Params: SystemParam;
    /// What it returns.
    type Output;

    #[doc(hidden)]
    fn call<'a>(&'a mut self, params: Param<'a, Self::Params>) -> Self::Output;
}

macro_rules! function_system {
    ($($P:ident)*) => {
        #[allow(non_snake_case)]
        impl<Func, Out, $($P: SystemParam),*> IntoSystem<fn($($P),*) -> Out> for Func
        where
            Func: Send + 'static,
            // Stated on a reference, so that the parameters of an `impl Fn` are inferred too.
            for<'a> &'a mut Func: FnMut($($P),*) -> Out + FnMut($(Param<'a, $P>),*) -> Out,
        {
            type Params = ($($P,)*);
            type Output = Out;

            #[inline]
            fn call<'a>(&'a mut self, ($($P,)*): Param<'a, Self::Params>) -> Out {
                // Picks the bound that takes the parameters with their short lifetime.
                fn call<Out, $($P),*>(mut function: impl FnMut($($P),*) -> Out, $($P: $P),*) -> Out {
                    function($($P),*)
                }
                call(self, $($P),*)
            }
        }
    };
}
for_tuples!(function_system);

/// What a scheduled system may return: `()` or `Result<(), E>`.
#[diagnostic::on_unimplemented(message = "a system returns `()` or `Result<(), E>`, not `{Self}`")]
pub trait Outcome: 'static {
    /// As a `Result`.
    #[doc(hidden)]
    fn into_result(self) -> Result<(), BoxError>;
}

impl Outcome for () {
    fn into_result(self) -> Result<(), BoxError> {
        Ok(())
    }
}

impl<E: Into<BoxError> + 'static> Outcome for Result<(), E> {
    fn into_result(self) -> Result<(), BoxError> {
        self.map_err(Into::into)
    }
}

pub(crate) enum Failure {
    Missing(Missing),
    Returned(BoxError),
}

impl Failure {
    pub fn in_system(self, system: &str) -> Error {
        let system = system.to_owned();
        match self {
            Self::Missing(Missing(key)) => Error::MissingResource { system, resource: key.name() },
            // The engine's own systems fail with errors that already say everything.
            Self::Returned(cause) => match cause.downcast::<Error>() {
                Ok(error) if matches!(*error, Error::OwnAncestor { .. }) => *error,
                Ok(cause) => Error::System { system, cause },
                Err(cause) => Error::System { system, cause },
            },
        }
    }
}

/// A system or a run condition, with its types erased.
pub(crate) trait System: Send {
    /// Returns a condition's answer, and `true` for a system.
    ///
    /// # Safety
    /// As for [`SystemParam::fetch`].
    unsafe fn run(&mut self, context: &Context) -> Result<bool, Failure>;

    /// # Safety
    /// As for [`SystemParam::fetch`].
    unsafe fn skip(&mut self, _context: &Context) {}

    fn apply(&mut self, _edit: &mut Edit, _resources: &mut Resources) -> Result<(), Error> {
        Ok(())
    }
}

/// A system that has not yet met its app.
pub(crate) type Unbuilt = Box<dyn FnOnce(&mut Setup) -> Box<dyn System> + Send>;

pub(crate) fn unbuilt<M: 'static, F: IntoSystem<M>>(
    function: F,
    finish: impl FnMut(F::Output) -> Result<bool, BoxError> + Send + 'static,
) -> Unbuilt {
    Box::new(|setup| {
        Box::new(Function { function, finish, state: F::Params::init(setup), marker: PhantomData })
    })
}

struct Function<M, F: IntoSystem<M>, Finish> {
    function: F,
    finish: Finish,
    state: <F::Params as SystemParam>::State,
    marker: PhantomData<fn() -> M>,
}

impl<M, F, Finish> System for Function<M, F, Finish>
where
    F: IntoSystem<M>,
    Finish: FnMut(F::Output) -> Result<bool, BoxError> + Send,
{
    unsafe fn run(&mut self, context: &Context) -> Result<bool, Failure> {
        // SAFETY: the caller's promise is the same.
        let params = unsafe { F::Params::fetch(&mut self.state, context) };
        let output = self.function.call(params.map_err(Failure::Missing)?);
        (self.finish)(output).map_err(Failure::Returned)
    }

    unsafe fn skip(&mut self, context: &Context) {
        // SAFETY: the caller's promise is the same.
        unsafe { F::Params::skip(&mut self.state, context) }
    }

    fn apply(&mut self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
        F::Params::apply(&mut self.state, edit, resources)
    }
}
