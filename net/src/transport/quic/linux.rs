//! What Linux offers a busy UDP socket, and its thread.

use std::io::{self, IoSlice};
use std::net::{IpAddr, UdpSocket};
use std::os::fd::AsRawFd;

use libc::{IP_PKTINFO, IP_RECVTOS, IPPROTO_IP, IPPROTO_IPV6};
use libc::{IPV6_PKTINFO, IPV6_RECVPKTINFO, IPV6_RECVTCLASS};
use smallvec::SmallVec;
use socket2::SockAddr;

use super::Route;

/// Gives this thread under half the weight of the others. Where it shares a core with the game, a burst of
/// handshakes then delays packets a little, and not the tick.
pub fn lower_thread_priority() {
    // SAFETY: it takes a number. On Linux it changes the calling thread alone, and may always raise.
    unsafe { libc::nice(4) };
}

/// quinn has the system report each datagram's congestion mark and local address, which takes a lookup
/// in the routing table. The mark is not used, and the address only matters to a wildcard socket.
pub fn drop_unread_reports(socket: &UdpSocket, is_wildcard: bool) {
    let marks = [(IPPROTO_IP, IP_RECVTOS), (IPPROTO_IPV6, IPV6_RECVTCLASS)];
    let addresses = [(IPPROTO_IP, IP_PKTINFO), (IPPROTO_IPV6, IPV6_RECVPKTINFO)];
    let off: libc::c_int = 0;
    for (level, name) in marks.into_iter().chain(addresses.into_iter().filter(|_| !is_wildcard)) {
        let (value, bytes) = ((&raw const off).cast(), size_of_val(&off) as libc::socklen_t);
        // SAFETY: `value` points to `bytes` bytes. An option of the other IP version fails harmlessly.
        unsafe { libc::setsockopt(socket.as_raw_fd(), level, name, value, bytes) };
    }
}

/// Has the system give each packet of an established connection to the socket whose number, in the
/// order of binding, is the first byte of its connection id. Handshakes, whose first id the client
/// picks, go by their sender's address, as does any byte that is no socket's number.
pub fn steer_by_id(any_of_the_port: &UdpSocket) -> io::Result<()> {
    use libc::{BPF_A, BPF_ABS, BPF_B, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET};

    const LONG_HEADER: u32 = 0x80;
    let step = |code: u32, k: u32, jt: u8| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let load_byte = |at| step(BPF_LD | BPF_B | BPF_ABS, at, 0);
    let mut steps = [
        load_byte(0),
        step(BPF_JMP | BPF_JSET | BPF_K, LONG_HEADER, 2),
        load_byte(1),
        step(BPF_RET | BPF_A, 0, 0),
        step(BPF_RET | BPF_K, u32::MAX, 0),
    ];
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let (value, bytes) = ((&raw const program).cast(), size_of_val(&program) as libc::socklen_t);
    let (socket, name) = (any_of_the_port.as_raw_fd(), libc::SO_ATTACH_REUSEPORT_CBPF);
    // SAFETY: `value` points to `bytes` bytes, and they to `len` steps, which the system copies.
    match unsafe { libc::setsockopt(socket, libc::SOL_SOCKET, name, value, bytes) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The control message that picks a datagram's source address.
#[repr(C)]
struct Source {
    header: libc::cmsghdr,
    /// An `in_pktinfo` or an `in6_pktinfo`, with no interface.
    info: [u8; size_of::<libc::in6_pktinfo>()],
}

impl Source {
    fn new(address: IpAddr) -> Self {
        // SAFETY: it is plain numbers, for which zero is valid.
        let mut source: Self = unsafe { std::mem::zeroed() };
        let (level, kind, bytes) = match address {
            IpAddr::V4(address) => {
                let at = std::mem::offset_of!(libc::in_pktinfo, ipi_spec_dst);
                source.info[at..at + 4].copy_from_slice(&address.octets());
                (IPPROTO_IP, IP_PKTINFO, size_of::<libc::in_pktinfo>())
            }
            IpAddr::V6(address) => {
                source.info[..16].copy_from_slice(&address.octets());
                (IPPROTO_IPV6, IPV6_PKTINFO, size_of::<libc::in6_pktinfo>())
            }
        };
        (source.header.cmsg_level, source.header.cmsg_type) = (level, kind);
        source.header.cmsg_len = (size_of::<libc::cmsghdr>() + bytes) as _;
        source
    }
}

/// Sends up to `BATCH` datagrams in one system call.
pub fn send_many<'a, const BATCH: usize>(
    socket: &UdpSocket,
    datagrams: impl Iterator<Item = (Route, &'a [u8])>,
) {
    let part = |(route, bytes): (Route, _)| {
        (SockAddr::from(route.remote), route.local.map(Source::new), IoSlice::new(bytes))
    };
    let parts: SmallVec<[_; BATCH]> = datagrams.map(part).collect();
    let header = |(address, source, bytes): &(SockAddr, Option<Source>, IoSlice)| {
        // SAFETY: it is plain numbers and pointers, for which zero is valid.
        let mut header: libc::mmsghdr = unsafe { std::mem::zeroed() };
        header.msg_hdr.msg_name = address.as_ptr().cast_mut().cast();
        header.msg_hdr.msg_namelen = address.len();
        header.msg_hdr.msg_iov = std::ptr::from_ref(bytes).cast_mut().cast();
        header.msg_hdr.msg_iovlen = 1;
        if let Some(source) = source {
            header.msg_hdr.msg_control = std::ptr::from_ref(source).cast_mut().cast();
            header.msg_hdr.msg_controllen = source.header.cmsg_len as _;
        }
        header
    };
    let mut headers: SmallVec<[_; BATCH]> = parts.iter().map(header).collect();
    let mut rest = &mut headers[..];
    while !rest.is_empty() {
        // SAFETY: each header points into `parts`, which outlives the call and is only read, and an
        // `IoSlice` is guaranteed to have the layout of an `iovec`.
        let sent =
            unsafe { libc::sendmmsg(socket.as_raw_fd(), rest.as_mut_ptr(), rest.len() as _, 0) };
        // The call stops at a datagram that fails, and the next call reports it.
        rest = &mut rest[sent.max(1) as usize..];
    }
}
