//! Finds a `cudaMemset` of a fraction or a negative float. The runtime gets 0 or -1, and cannot tell that from a right call.

use super::slips::Slip;
use crate::model::evidence::{Cause, advice};
use crate::util::lex::Token;

/// No call is followed further.
const MOST_TOKENS: usize = 200;

pub fn slips(tokens: &[Token]) -> impl Iterator<Item = Slip> {
    (0..tokens.len()).filter_map(|at| float_memset(&tokens[at..]))
}

fn float_memset(tokens: &[Token]) -> Option<Slip> {
    let [name, open, rest @ ..] = tokens else { return None };
    (open.is("(") && (name.is("cudaMemset") || name.is("cudaMemsetAsync"))).then_some(())?;
    let mut depth = 0;
    let mut arguments = rest[..rest.len().min(MOST_TOKENS)].split(|token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    });
    let text: String = arguments.nth(1)?.iter().map(Token::string).collect();
    let value: f64 = text.trim_end_matches(['f', 'F']).parse().ok()?;
    (text.contains(['.', 'e', 'E']) && value != 0.0 && (-128.0..1.0).contains(&value)).then(|| {
        let message = format!("this memset cannot store {value:?}: it sets every byte to {}", value as i8 as u8);
        let mut slip = Slip::new(name, message, advice::MEMSET_BYTES);
        slip.cause = Some(Cause::ByteFill);
        slip
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_floats_that_the_runtime_takes_for_a_usual_byte_are_found() {
        let is_found = |value: &str| {
            let text = format!("CHECK(cudaMemset(row(a, 0.5), {value}, n));");
            slips(&crate::util::lex::tokens(text.as_bytes())).count() == 1
        };
        assert_eq!(["0.5f", ".25", "-1.0f", "1e-6f"].map(is_found), [true; 4]);
        assert_eq!(["0", "0.0f", "-1", "0xfe", "0.5 * n", "1.0f"].map(is_found), [false; 6]);
    }
}
