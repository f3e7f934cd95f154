//! Mistakes that compile without a word, and that a run shows at another line or not at all.

use crate::model::evidence::{Cause, Finding, Location, Reason};
use crate::util::lex::{self, Kind, Token};

/// No function or statement is followed further.
const MOST_TOKENS: usize = 4000;
const ALLOCATORS: [&str; 5] = ["cudaMalloc", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc", "cudaMallocPitch"];
const FILLERS: [&str; 4] = ["cudaMemcpy", "cudaMemcpyAsync", "cudaMemcpy2D", "cudaMemset"];

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Slip {
    line: u32,
    message: String,
    hint: String,
    pub(super) cause: Option<Cause>,
}

impl Slip {
    pub fn all_in(tokens: &[Token]) -> Vec<Self> {
        let (mut slips, mut parameters) = (Vec::new(), 0);
        for (open, close) in lex::partners(tokens, "{", "}").into_iter().enumerate() {
            parameters = if tokens[open].is("(") { open } else { parameters };
            let Some(close) = close.filter(|close| close - parameters < MOST_TOKENS) else { continue };
            let body = &tokens[open + 1..close];
            // Only one branch of a conditional is compiled.
            if open > 0 && tokens[open - 1].is(")") && !body.windows(2).any(|it| starts(it, &["#", "else"])) {
                slips.extend(lost_allocation(&tokens[parameters..open], body));
                slips.extend(overlaid_arrays(body).or_else(|| unset_shared_pointer(body)));
            }
        }
        slips.dedup_by_key(|slip| slip.line);
        slips
    }

    pub(super) fn new(token: &Token, message: String, hint: &str) -> Self {
        Self { line: token.line, message, hint: hint.to_owned(), cause: None }
    }

    pub fn warning(&self, file: &str) -> Finding {
        let at = Location { file: file.to_owned(), line: self.line };
        Finding::warning(Reason::CompilerWarning, self.message.clone()).cause(self.cause).at(at).hint(&self.hint)
    }
}

fn starts(tokens: &[Token], texts: &[&str]) -> bool {
    tokens.len() >= texts.len() && tokens.iter().zip(texts).all(|(token, text)| token.is(text))
}

fn mentions<'a>(body: &'a [Token], name: &'a Token) -> impl Iterator<Item = usize> {
    let is_member = |at: usize| at > 0 && body[at - 1].is(".");
    (0..body.len()).filter(move |&at| body[at].text == name.text && !is_member(at))
}

/// Whether the token at `at` ends the first argument of one of these functions, after casts at most.
fn is_first_argument(body: &[Token], at: usize, functions: &[&str]) -> bool {
    let in_cast =
        |token: &Token| ["(", ")", "*", "&", "<", ">", "void", "reinterpret_cast"].iter().any(|it| token.is(it));
    let callee = body[..at].iter().rfind(|token| !in_cast(token));
    callee.is_some_and(|callee| functions.iter().any(|function| callee.is(function)))
}

/// A function allocates into its own copy of a pointer, and at most fills that memory.
fn lost_allocation(parameters: &[Token], body: &[Token]) -> Option<Slip> {
    let by_value = parameters.windows(3).filter(|it| it[0].is("*") && (it[2].is(",") || it[2].is(")")));
    by_value.map(|it| &it[1]).filter(|name| name.kind == Kind::Word).find_map(|name| {
        let allocates = |at: usize| at > 0 && body[at - 1].is("&") && is_first_argument(body, at, &ALLOCATORS);
        let first = mentions(body, name).next().filter(|&at| allocates(at))?;
        // After `[` or `->` it would be a place that the caller can see.
        let is_whole = |at: usize| body.get(at + 1).is_some_and(|next| next.is(",") || next.is(")"));
        let is_idle = |at: usize| is_whole(at) && (at == first || is_first_argument(body, at, &FILLERS));
        mentions(body, name).all(is_idle).then(|| {
            let message =
                format!("`{}` is a copy of the caller's pointer, so the caller never gets this memory", name.string());
            Slip::new(&body[first], message, "take the pointer by reference, as in `float *&p`, or return it")
        })
    })
}

/// The tokens between each `__shared__` and the end of its declaration, whether that is `extern`, and what follows it.
fn shared_declarations<'a>(body: &'a [Token<'a>]) -> impl Iterator<Item = (&'a [Token<'a>], bool, &'a [Token<'a>])> {
    (0..body.len()).filter(|&at| body[at].is("__shared__")).filter_map(|at| {
        let (declaration, rest) = body[at + 1..].split_at(body[at + 1..].iter().position(|token| token.is(";"))?);
        Some((declaration, at > 0 && body[at - 1].is("extern"), rest))
    })
}

/// The place and the index of the first plain store into an array.
fn first_store<'a>(body: &'a [Token<'a>], name: &Token) -> Option<(usize, Vec<&'a [u8]>)> {
    mentions(body, name).find_map(|at| {
        let index = body[at + 1..].get(..body[at + 1..].iter().position(|token| token.is("]"))?)?;
        let after = &body[at + 1 + index.len()..];
        (starts(index, &["["]) && starts(after, &["]", "="]) && !starts(after, &["]", "=", "="]))
            .then(|| (at, index.iter().map(|token| token.text).collect()))
    })
}

/// Two `extern __shared__` arrays are filled at the same index, with nothing between that could use or choose one.
fn overlaid_arrays(body: &[Token]) -> Option<Slip> {
    let arrays = shared_declarations(body).filter(|(_, is_extern, _)| *is_extern).flat_map(|(it, ..)| it.windows(3));
    let names = arrays.filter(|it| starts(&it[1..], &["[", "]"])).map(|it| &it[0]);
    let stores = Vec::from_iter(names.filter_map(|name| Some((name, first_store(body, name)?))));
    stores.windows(2).find_map(|pair| {
        let ((first, (one, index)), (second, (other, other_index))) = (&pair[0], &pair[1]);
        // Two declarations of one name have the same first store.
        let between = body.get(*one.min(other) + 1..*one.max(other))?;
        let is_apart = |token: &Token| token.text.starts_with(b"__sync") || ["else", "if", "case", "sync"].iter().any(|it| token.is(it));
        let is_used = mentions(between, &body[*one.min(other)]).next().is_some();
        (index == other_index && !is_used && !between.iter().any(is_apart)).then(|| {
            let message = format!("`{}` is the same memory as `{}`, so each overwrites the other", second.string(), first.string());
            let hint = "all `extern __shared__` arrays begin at one address: declare one, and point into it, as in `float *b = a + n`";
            Slip::new(second, message, hint)
        })
    })
}

/// `__shared__ float *s;`, of which nothing but elements are ever named.
fn unset_shared_pointer(body: &[Token]) -> Option<Slip> {
    shared_declarations(body).find_map(|(declaration, _, rest)| {
        let [.., star, name] = declaration else { return None };
        let mut uses = mentions(rest, name).peekable();
        (star.is("*") && uses.peek().is_some() && uses.all(|at| starts(&rest[at + 1..], &["["]))).then(|| {
            let message = format!("`{}` is only a pointer in shared memory, and nothing sets it", name.string());
            let hint = "declare an array: `__shared__ float s[SIZE]`, or `extern __shared__ float s[]` with its bytes in the launch";
            Slip::new(name, message, hint)
        })
    })
}
