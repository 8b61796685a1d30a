//! How a request ends, as the side that asked sees it.

use super::Request;

/// Names one request among all those of its type that a client has made, on any connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub(super) u64);

/// The event that a client's request has ended. There is exactly one for each request.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Completed<R: Request> {
    /// What [`Requester::send`](crate::Requester::send) returned.
    pub id: RequestId,
    /// What was asked.
    pub request: R,
    /// The answer, or why there is none.
    pub result: Result<R::Answer, RequestError<R::Error>>,
}

/// Why a request has no answer. `E` is the game's own [error](Request::Error).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError<E> {
    /// The server's game answered with its error.
    #[error("{0}")]
    Refused(E),
    /// No response came in time. The server may have carried the request out, or may still do so.
    #[error("the server did not answer in time")]
    TimedOut,
    /// There was no connection, or it ended. If it ended, the server may have carried the request out.
    #[error("there is no connection to the server")]
    Disconnected,
    /// No system of the server took it, its [`Reply`](crate::Reply) was dropped, or its answer could
    /// not be sent.
    #[error("the server dropped the request without an answer")]
    Unanswered,
    /// Too many were [pending](Request::MAX_PENDING). The server's game has not seen it.
    #[error("too many requests are waiting for an answer: try again later")]
    Busy,
    /// It cannot be sent, for this reason, such as its size or a number out of range.
    #[error("the request was not sent: {0}")]
    Invalid(String),
}
