//! Tells a closure that changes what it has captured from one that only reads it.
//!
//! Only the compiler knows which a closure is, and it can refuse one but cannot report on it. So this is a
//! bound, and no part of the schedule's audit.

use std::marker::PhantomData;

use super::param::for_tuples;

/// Systems that keep no state in a closure, where a [rollback](crate::Rollback) could not restore it. Keep
/// state in a [`Local`](crate::Local) instead.
///
/// Every function qualifies, and so does a closure that is `Fn` and `Sync`, as one that captures only constants is.
/// State behind a lock, in an atomic or in a `static` is not noticed. Nor is anything in systems that have been
/// [erased](crate::IntoSystems::into_systems).
///
/// ```
/// # use hecaton::{Stateless, prelude::*};
/// fn accept<M>(_: impl IntoSystems<M, Functions: Stateless>) {}
///
/// let (limit, name) = (3, String::from("count"));
/// let count = move |mut count: Local<usize>| *count += name.len();
/// accept((count, || {}).chain().run_if(not(move |time: Res<Time>| time.tick().0 > limit)));
/// ```
///
/// ```compile_fail,E0525
/// # use hecaton::{Stateless, prelude::*};
/// # fn accept<M>(_: impl IntoSystems<M, Functions: Stateless>) {}
/// let mut count = 0;
/// accept((move || count += 1, || {}).chain());
/// ```
///
/// ```compile_fail,E0525
/// # use hecaton::{Stateless, prelude::*};
/// # fn accept<M>(_: impl IntoSystems<M, Functions: Stateless>) {}
/// let mut is_first = true;
/// accept((|| {}).run_if(not(move || std::mem::take(&mut is_first))));
/// ```
///
/// ```compile_fail,E0277
/// # use hecaton::{Stateless, prelude::*};
/// # fn accept<M>(_: impl IntoSystems<M, Functions: Stateless>) {}
/// let count = std::cell::Cell::new(0);
/// accept(move || count.set(count.get() + 1));
/// ```
#[diagnostic::on_unimplemented(
    message = "these systems may keep state in a closure, which a rollback cannot restore",
    note = "keep it in a Local, and register its type with app.roll_back",
    note = "a function that passes systems on takes `impl IntoSystems<M, Functions: Stateless>`"
)]
pub trait Stateless {}

/// Stands for the function `F`, which is an `IntoSystem<M>`.
pub struct Typed<F, M>(PhantomData<(F, M)>);

macro_rules! stateless {
    ($($P:ident)*) => {
        impl<F: Fn($($P),*) -> Out + Sync, Out, $($P),*> Stateless for Typed<F, fn($($P),*) -> Out> {}
        impl<$($P: Stateless),*> Stateless for ($($P,)*) {}
    };
}
for_tuples!(stateless);
