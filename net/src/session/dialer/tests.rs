//! A dialer on a virtual clock.
