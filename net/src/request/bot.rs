//! Requests for a bot, which has no app to keep its clock.

use std::time::Duration;

use super::pending::Pending;
use super::wire::Response;
use super::{Completed, Request, RequestId};
use crate::{Bot, Error, Status};

/// Makes one [`Bot`]'s requests of type `R`, as a [`Requester`](crate::Requester) does a client's.
/// Keep one for as long as its bot. `now` is the time on any steady clock.
pub struct BotRequester<R: Request>(Pending<R>);

impl<R: Request> Default for BotRequester<R> {
    fn default() -> Self {
        Self(Pending::default())
    }
}

impl<R: Request> std::fmt::Debug for BotRequester<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("BotRequester").finish_non_exhaustive()
    }
}

impl<R: Request> BotRequester<R> {
    /// Queues `request` for the next [`poll`](Self::poll), with its type's [timeout](Request::TIMEOUT).
    pub fn send(&mut self, now: Duration, request: R) -> RequestId {
        self.0.add(request, now.saturating_add(R::TIMEOUT))
    }

    /// Hands the queued requests to the bot, and returns those that have ended. Call it each time
    /// before the bot sends, which discards its messages. It fails if [`Bot::send`] does.
    pub fn poll(&mut self, bot: &mut Bot, now: Duration) -> Result<Vec<Completed<R>>, Error> {
        bot.messages::<Response<R>>().for_each(|response| self.0.handle_response(&response));
        if matches!(bot.status(), Status::Disconnected(_)) {
            self.0.handle_disconnect();
        }
        self.0.handle_time(now);
        self.0.poll_calls().try_for_each(|call| bot.send(&call))?;
        Ok(self.0.poll_completed().collect())
    }
}
