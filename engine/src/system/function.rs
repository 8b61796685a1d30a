//! Turns a function into a system.

use std::any::Any;

use super::context::Context;
use super::erased::{Missing, System, Unbuilt};
use super::param::{Param, SystemParam, for_tuples};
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

/// Fetches the parameters, calls the function, and commits them if it returns.
#[inline]
pub(crate) fn run_function<M, F: IntoSystem<M>>(
    function: &mut F,
    state: &mut <F::Params as SystemParam>::State,
    context: &Context,
) -> Result<F::Output, Missing> {
    let output = function.call(F::Params::fetch(state, context)?);
    F::Params::commit(state);
    Ok(output)
}

pub(crate) fn unbuilt<M: 'static, F: IntoSystem<M>>(
    function: F,
    finish: impl FnMut(F::Output) -> Result<bool, BoxError> + Send + 'static,
) -> Unbuilt {
    Box::new(|setup| Box::new(Function { function, finish, state: F::Params::init(setup) }))
}

struct Function<M, F: IntoSystem<M>, Finish> {
    function: F,
    finish: Finish,
    state: <F::Params as SystemParam>::State,
}

impl<M, F, Finish> System for Function<M, F, Finish>
where
    F: IntoSystem<M>,
    Finish: FnMut(F::Output) -> Result<bool, BoxError> + Send,
{
    fn run(&mut self, context: &Context) -> Result<bool, BoxError> {
        (self.finish)(run_function(&mut self.function, &mut self.state, context)?)
    }

    fn skip(&mut self, context: &Context) {
        F::Params::skip(&mut self.state, context);
    }

    fn visit_state(&mut self, visit: &mut dyn FnMut(&mut dyn Any)) {
        F::Params::visit(&mut self.state, visit);
    }

    fn apply(&mut self, edit: &mut Edit, resources: &mut Resources) -> Result<(), Error> {
        F::Params::apply(&mut self.state, edit, resources)
    }
}
