//! Tells a student's own version of a function from the starter's.

use crate::util::lex;

/// These bound the search in a file that is made to be slow.
const MOST_MENTIONS: usize = 16;
const LONGEST_BYTES: usize = 16 << 10;

/// Whether `text` defines `function` otherwise than all of the `starter`'s files do. `None` if it does not define it.
pub fn has_own_version<'a>(text: &[u8], function: &str, starter: impl Iterator<Item = &'a Vec<u8>>) -> Option<bool> {
    let given = Vec::from_iter(starter.flat_map(|bytes| bodies(bytes, function)));
    bodies(text, function).map(|body| !given.contains(&body)).max()
}

/// The tokens of each definition of `function`, from its opening brace to its closing one.
fn bodies<'a>(text: &'a [u8], function: &str) -> impl Iterator<Item = Vec<&'a [u8]>> {
    memchr::memmem::find_iter(text, function).take(MOST_MENTIONS).filter_map(move |start| {
        let tokens = lex::tokens(&text[start..text.len().min(start + LONGEST_BYTES)]);
        let is_own_word = !text[..start].last().is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let open = lex::partners(&tokens, "(", ")").get(1).copied().flatten()? + 1;
        let is_definition = is_own_word && tokens[0].is(function) && tokens.get(open)?.is("{");
        is_definition.then(|| {
            let end = lex::partners(&tokens, "{", "}")[open].unwrap_or(tokens.len());
            tokens[open..end].iter().map(|token| token.text).collect()
        })
    })
}
