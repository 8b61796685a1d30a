//! The two messages that carry a request and its response.

use super::{Request, RequestError};
use crate::Replicate;
use crate::ids::Unmapped;
use crate::value::{Fault, Origin};
use crate::wire::messages;

/// A request on its way to the server.
#[derive(Replicate)]
pub struct Call<R> {
    pub id: u64,
    pub request: R,
}

/// What the server sends back for the [`Call`] with the same id.
#[derive(Replicate)]
pub struct Response<R: Request> {
    pub id: u64,
    pub body: Body<R::Answer, R::Error>,
}

#[derive(Clone, Replicate)]
pub enum Body<A, E> {
    Answer(A),
    Refused(E),
    Unanswered,
    Busy,
}

impl<A, E> Body<A, E> {
    pub fn into_result(self) -> Result<A, RequestError<E>> {
        match self {
            Self::Answer(answer) => Ok(answer),
            Self::Refused(error) => Err(RequestError::Refused(error)),
            Self::Unanswered => Err(RequestError::Unanswered),
            Self::Busy => Err(RequestError::Busy),
        }
    }
}

/// Tries to encode a message, since one that fails later is lost without a word to whoever waits for it.
pub fn check(message: &impl Replicate, origin: Origin, scratch: &mut Vec<u8>) -> Result<(), Fault> {
    scratch.clear();
    messages::append(scratch, (0, message), origin, &Unmapped)
}
