//! A student's id names a folder of the output, on any file system.

use crate::util::table::key;
use unicode_normalization::UnicodeNormalization;

/// What the grader itself keeps beside the students' folders. It also keeps dot-files there.
const RESERVED: [&str; 3] = ["index.html", "gradebook.csv", "_release"];
const MAX_BYTES: usize = 120;

fn is_barred(character: char) -> bool {
    character.is_control() || matches!(character, '/' | '\\' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Why `id` cannot name a folder, if it cannot.
pub fn fault(id: &str) -> Option<&'static str> {
    if id.is_empty() {
        Some("it is empty")
    } else if id.contains(is_barred) {
        Some("it holds a slash or a control character")
    } else if id.starts_with('.') {
        Some("it starts with a dot")
    } else if RESERVED.contains(&folded(id).as_str()) {
        Some("the grader writes a file of that name")
    } else if id.len() > MAX_BYTES {
        Some("it is too long")
    } else {
        None
    }
}

/// The nearest id without a [`fault`].
pub fn safe(name: &str) -> String {
    let id: String = name.trim().nfc().map(|c| if is_barred(c) { '_' } else { c }).collect();
    let id = &id[..id.floor_char_boundary(MAX_BYTES - 10)];
    if fault(id).is_some() { format!("_{id}") } else { id.to_owned() }
}

/// Equal for ids that some file system takes for the same name.
pub fn folded(id: &str) -> String {
    id.trim_end_matches(['.', ' ']).nfkc().flat_map(char::to_lowercase).collect()
}

/// Whatever the order of the given and family names, their case, accents and commas.
pub fn same_name(a: &str, b: &str) -> bool {
    // Canvas's download writes Ana Ng as `ngana`.
    let is_turned = |whole: &str, name: &str| {
        name.match_indices([' ', ',', '_']).any(|(at, _)| key(&name[at..]) + &key(&name[..at]) == whole)
    };
    let (key_a, key_b) = (key(a), key(b));
    let may_be_turned = || key_a.len() == key_b.len() && (is_turned(&key_a, b) || is_turned(&key_b, a));
    !key_a.is_empty() && (key_a == key_b || words(a) == words(b) || may_be_turned())
}

/// Whether `written` has each word of `name`, even if a download has run them together.
pub fn has_every_word(written: &str, name: &str) -> bool {
    !key(name).is_empty() && words(name).iter().all(|word| key(written).contains(word.as_str()))
}

/// They have no word in common, not even one that a download has run together with another.
pub fn different_names(a: &str, b: &str) -> bool {
    let lacks = |name: &str, other: &str| {
        let whole = |word: &String| word.chars().count() > 2 && key(name).contains(word.as_str());
        !words(other).iter().any(|word| whole(word) || words(name).contains(word))
    };
    !key(a).is_empty() && !key(b).is_empty() && lacks(a, b) && lacks(b, a)
}

fn words(name: &str) -> Vec<String> {
    let mut words: Vec<_> = name.split([' ', ',', '_', '.', '-']).map(key).filter(|word| !word.is_empty()).collect();
    words.sort();
    words
}

/// Whether `text` holds `id` as a word of its own, as `report_s1.md` holds `s1` and `s10.md` does not.
pub fn is_named_after(text: &str, id: &str) -> bool {
    let (text, id) = (folded(text), folded(id));
    let stands_alone = |(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric) && !text[at + id.len()..].starts_with(char::is_alphanumeric)
    };
    !id.is_empty() && text.match_indices(&id).any(stands_alone)
}

/// The one of `ids` that a file's name says it belongs to; `ana-2.md` is `ana-2`'s and not `ana`'s.
pub fn owner<'a>(stem: &str, ids: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let named: Vec<&str> = ids.filter(|id| is_named_after(stem, id)).collect();
    let longest = named.iter().copied().max_by_key(|id| id.len())?;
    named.iter().all(|id| is_named_after(longest, id)).then_some(longest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_safe_id_stays_in_the_output_folder() {
        for name in ["", ".", "..", "../up", "/etc", "a\\b", ".seed", "Index.HTML", "gradebook.csv.", &"é".repeat(200)]
        {
            assert!(fault(name).is_some(), "{name}");
            assert_eq!(fault(&safe(name)), None, "{name}");
        }
        assert_eq!(safe("Zoë O'Neil"), "Zoë O'Neil");
    }
}
