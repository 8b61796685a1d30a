//! Requests for a bot, which has no app to keep its clock.

use std::time::Duration;

use super::pending::Pending;
use super::wire::Response;
use super::{Completed, Request, RequestId};
use crate::{Bot, Error, Status};

/// Makes one [`Bot`]'s requests of type `R`, as a [`Requester`](crate::Requester) does a client's.
/// Keep one for as long as its bot. `now` is the time on any steady clock.
pub struct BotRequester<R: Request> {
    pending: Pending<R>,
    /// The bot's, at the last poll.
    epoch: Option<u64>,
}

impl<R: Request> Default for BotRequester<R> {
    fn default() -> Self {
        Self { pending: Pending::default(), epoch: None }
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
        self.pending.add(request, now.saturating_add(R::TIMEOUT))
    }

    /// Hands the queued requests to the bot, and returns those that have ended. Call it each time
    /// before the bot sends, which discards its messages. It fails if [`Bot::send`] does.
    pub fn poll(&mut self, bot: &mut Bot, now: Duration) -> Result<Vec<Completed<R>>, Error> {
        bot.messages::<Response<R>>().for_each(|response| self.pending.handle_response(&response));
        let is_another = self.epoch.replace(bot.epoch).is_some_and(|last| last != bot.epoch);
        if is_another || matches!(bot.status(), Status::Disconnected(_)) {
            self.pending.handle_disconnect();
        }
        self.pending.handle_time(now);
        self.pending.poll_calls().try_for_each(|call| bot.send(&call))?;
        Ok(self.pending.poll_completed().collect())
    }
}
