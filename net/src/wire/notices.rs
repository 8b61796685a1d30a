//! What a server tells a client about the connection itself. Notices travel on the stream, and a
//! client takes them out as they arrive, so that their tokens reach no recording.

use super::frames::{Channel, Frames};
use crate::{Content, Disconnect, Token};

/// Ends a notice. A snapshot ends in the length of its data, which is never this.
const MARK: [u8; 4] = [0xff; 4];
const MAX_BYTES: usize = 16 << 10;
const MAX_REASON_CHARS: usize = 1000;
/// The longest name of a host, and a port.
pub const MAX_ADDRESS_BYTES: usize = 260;
/// The newest ticket, and a spare in case an attempt spends that and then breaks.
pub const KEPT_TICKETS: usize = 2;

/// Where a client is sent on to.
#[derive(Clone)]
pub struct Onward {
    /// `None` for the address that the client used.
    pub address: Option<String>,
    pub token: Token,
}

pub enum Notice {
    /// A token with which the client can come back.
    Ticket(Token),
    /// The client's place in the login queue, from 1.
    Place(usize),
    /// The server's content, which is not that of the hello. The client may say hello again.
    Content(Option<Content>),
    Onward(Onward),
    /// Why the game ends the connection. The packet that closes it says so too, but may be lost.
    Farewell(Disconnect),
}

impl Notice {
    pub fn write(&self, out: &mut Frames) {
        let text = match self {
            Self::Ticket(token) => format!("T{token}"),
            Self::Place(place) => format!("P{place}"),
            Self::Content(content) => {
                format!("C{}", content.as_ref().map(Content::to_line).unwrap_or_default())
            }
            Self::Onward(Onward { address, token }) => {
                format!("O{token} {}", address.as_deref().unwrap_or_default())
            }
            Self::Farewell(reason) => {
                format!("F{} {:.MAX_REASON_CHARS$}", reason.cause() as u8, reason.to_string())
            }
        };
        out.push(Channel::Reliable, &[text.as_bytes(), &MARK].concat());
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= MAX_BYTES)?;
        Some(match text.split_at_checked(1)? {
            ("T", token) => Self::Ticket(token.parse().ok()?),
            ("P", place) => Self::Place(place.parse().ok().filter(|&place| place > 0)?),
            ("C", "") => Self::Content(None),
            ("C", line) => Self::Content(Some(Content::split(line).1?)),
            ("O", rest) => {
                let (token, address) = rest.split_once(' ')?;
                let address = match address {
                    "" => None,
                    _ => Some(is_address(address).then(|| address.to_owned())?),
                };
                Self::Onward(Onward { address, token: token.parse().ok()? })
            }
            ("F", rest) => {
                let (code, reason) = rest.split_once(' ')?;
                Self::Farewell(Disconnect::from_peer(code.parse().ok()?, reason.as_bytes()))
            }
            _ => return None,
        })
    }
}

/// Whether it has the form `HOST:PORT`, and is safe to print.
pub fn is_address(text: &str) -> bool {
    text.len() <= MAX_ADDRESS_BYTES
        && text.bytes().all(|byte| byte.is_ascii_graphic())
        && text
            .rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
}

/// What the notices of one connection have said so far.
#[derive(Default)]
pub struct Notices {
    /// The newest is last.
    pub tickets: Vec<Token>,
    /// The client's latest place in the login queue.
    pub place: Option<usize>,
    /// The server's content, until the client says hello again.
    pub content: Option<Option<Content>>,
    /// Where the client is to go when the connection has ended.
    pub onward: Option<Onward>,
    farewell: Option<Disconnect>,
}

impl Notices {
    /// Whether a server's packet is a notice, and not a snapshot.
    pub fn is_notice(channel: Channel, packet: &[u8]) -> bool {
        channel == Channel::Reliable && packet.ends_with(&MARK)
    }

    /// Takes in a notice.
    pub fn read(&mut self, packet: &[u8]) -> Result<(), Disconnect> {
        let corrupt = || Disconnect::corrupt(format_args!("{} bytes are no notice", packet.len()));
        match packet.strip_suffix(&MARK).and_then(Notice::parse).ok_or_else(corrupt)? {
            Notice::Ticket(token) => {
                if self.tickets.len() == KEPT_TICKETS {
                    self.tickets.remove(0);
                }
                self.tickets.push(token);
            }
            Notice::Place(place) => self.place = Some(place),
            Notice::Content(content) => self.content = Some(content),
            Notice::Onward(onward) => self.onward = Some(onward),
            Notice::Farewell(reason) => self.farewell = Some(reason),
        }
        Ok(())
    }

    /// Why the connection has ended, given the transport's reason. After a farewell, silence or a
    /// reset means only that the closing packet was lost.
    pub fn explain(&mut self, reason: Disconnect) -> Disconnect {
        self.farewell.take().filter(|_| reason.is_lost_link()).unwrap_or(reason)
    }
}
