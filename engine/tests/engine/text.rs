//! Files as editors save them.

use hecaton::text::{decode, decode_lossy};

#[test]
fn every_marked_encoding_gives_the_same_text() {
    let (text, marked) = ("café\r\n🦀", "\u{feff}café\r\n🦀");
    let little: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<_> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), marked.as_bytes(), &little, &big] {
        assert_eq!(decode(bytes).unwrap(), text);
        assert_eq!(decode_lossy(bytes), text);
    }
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let latin_1 = b"one\ncaf\xe9\n";
    let message = decode(latin_1).unwrap_err().to_string();
    assert_eq!(message, "it is not UTF-8 (see line 2): save it as UTF-8");
    assert_eq!(decode_lossy(latin_1), "one\ncaf\u{fffd}\n");
    assert!(decode(b"\xff\xfeh\0i").unwrap_err().to_string().contains("UTF-16LE"));
}
