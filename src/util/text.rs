//! Text as editors on any system save it.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use num_format::{Locale, ToFormattedString};
use std::borrow::Cow;

/// One accent is too little to go by: without a Western domain as a hint, `Hélène` comes out as `Hélčne`.
const LEANING: &[u8] = b"fr";
/// Guessing is slow, and the bytes may be a large file that is no text at all.
const SAMPLE_BYTES: usize = 4096;

/// Reads UTF-8 and UTF-16, with or without a byte order mark, and otherwise the likeliest code page.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let zeros = |first: usize| bytes.iter().skip(first).step_by(2).filter(|&&byte| byte == 0).count();
    // The detector knows no UTF-16.
    let encoding = match std::str::from_utf8(bytes) {
        _ if zeros(1) > bytes.len() / 4 => UTF_16LE,
        _ if zeros(0) > bytes.len() / 4 => UTF_16BE,
        Ok(_) => encoding_rs::UTF_8,
        Err(_) => code_page(bytes),
    };
    encoding.decode(bytes).0
}

fn code_page(bytes: &[u8]) -> &'static Encoding {
    let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[..end], end == bytes.len());
    detector.guess(Some(LEANING), Utf8Detection::Deny)
}

/// The last part of a path that is written with slashes.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Writes a count with thousands separators.
pub fn grouped(count: u64) -> String {
    count.to_formatted_string(&Locale::en)
}

/// Writes the size of a grid or block, without the sides of 1 at its end.
pub fn sides(sides: [u32; 3]) -> String {
    let used = sides.iter().rposition(|&side| side != 1).map_or(1, |last| last + 1);
    sides[..used].iter().map(|&side| grouped(side.into())).collect::<Vec<_>>().join(" x ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let text = "// Größe";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let marked = [&[0xff, 0xfe], &little[..]].concat();
        for bytes in [text.as_bytes(), "\u{feff}// Größe".as_bytes(), b"// Gr\xf6\xdfe", &little, &big, &marked] {
            assert_eq!(decode(bytes), text);
        }
    }

    #[test]
    fn one_name_is_enough_to_tell_the_code_page() {
        use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
        let western = ["Hélène Roux", "Anaïs Roy", "Benoît Roy", "Ana Núñez", "João Sá", "Þór", "O’Brien"];
        let others = [(WINDOWS_1251, "Иван Петров"), (GBK, "王小明"), (SHIFT_JIS, "山田太郎")];
        for (encoding, name) in western.map(|name| (WINDOWS_1252, name)).into_iter().chain(others) {
            let roster = format!("id,name\nann,Ann Lee\nbob,{name}\n");
            assert_eq!(decode(&encoding.encode(&roster).0), roster);
        }
    }

    #[test]
    fn counts_are_grouped_by_thousands() {
        assert_eq!([0, 999, 1085, 4194304].map(grouped), ["0", "999", "1,085", "4,194,304"]);
    }
}
