//! Tells a student's own version of a function from the starter's.

use crate::util::lex;

/// These bound the search in a file that is made to be slow.
const MOST_MENTIONS: usize = 16;
const LONGEST_BYTES: usize = 16 << 10;
const NO_CALLS: [&str; 7] = ["if", "for", "while", "switch", "return", "sizeof", "printf"];

/// Whether `text` defines `function` otherwise than all of the `starter`'s files do. `None` if it does not define it.
pub fn has_own_version<'a>(text: &[u8], function: &str, starter: impl Iterator<Item = &'a Vec<u8>>) -> Option<bool> {
    let given = Vec::from_iter(starter.flat_map(|bytes| bodies(bytes, function)));
    bodies(text, function).map(|body| !given.contains(&body)).max()
}

/// Whether `text` has `function` just as the starter does, where it calls and launches nothing. A starter may also give
/// a finished `main` or host function, which says nothing of the work in the kernels.
pub fn is_stub<'a>(text: &[u8], function: &str, starter: impl Iterator<Item = &'a Vec<u8>>) -> bool {
    let is_call = |pair: &[&[u8]]| {
        let ends_a_name = pair[0].last().is_some_and(|&last| last.is_ascii_alphanumeric() || b"_>".contains(&last));
        pair[1] == b"(" && ends_a_name && !NO_CALLS.iter().any(|word| word.as_bytes() == pair[0])
    };
    has_own_version(text, function, starter) == Some(false)
        && bodies(text, function).all(|body| !body.windows(2).any(is_call))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_function_that_does_something_is_no_stub() {
        let stub = |body: &str| {
            let text = format!("int part(int n) {{ {body} }}").into_bytes();
            is_stub(&text, "part", [&text].into_iter())
        };
        assert_eq!(["if (n) return (0);", "scan<<<1, n>>>(n);", "return helper(n);"].map(stub), [true, false, false]);
    }
}
