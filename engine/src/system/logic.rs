//! Conditions that are made of others.

use super::stateless::{Stateless, Typed};
use super::{IntoSystem, Param};

#[derive(Clone)]
pub struct Negated<A>(pub(crate) A);

impl<M, A: IntoSystem<M, Output = bool>> IntoSystem<(M,)> for Negated<A> {
    type Params = A::Params;
    type Output = bool;

    fn call<'a>(&'a mut self, params: Param<'a, Self::Params>) -> bool {
        !self.0.call(params)
    }
}

#[derive(Clone)]
pub struct Alternatives<A, B>(pub(crate) A, pub(crate) B);

impl<M, N, A, B> IntoSystem<(M, N)> for Alternatives<A, B>
where
    A: IntoSystem<M, Output = bool>,
    B: IntoSystem<N, Output = bool>,
{
    type Params = (A::Params, B::Params);
    type Output = bool;

    fn call<'a>(&'a mut self, (a, b): Param<'a, Self::Params>) -> bool {
        self.0.call(a) | self.1.call(b)
    }
}

impl<M, A> Stateless for Typed<Negated<A>, (M,)> where Typed<A, M>: Stateless {}

impl<M, N, A, B> Stateless for Typed<Alternatives<A, B>, (M, N)> where
    (Typed<A, M>, Typed<B, N>): Stateless
{
}
