//! What people read, word for word, from stored results. After a change that is meant, run these tests with
//! `INSTA_UPDATE=always`, and read the difference in `expected/`.

/// Compares with `expected/NAME.snap`.
macro_rules! expect {
    ($name:expr, $text:expr) => {
        insta::with_settings!({ snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!($name, $text);
        })
    };
}

mod messages;
mod reports;

use crate::classes::kit::Ran;

/// Commands with all that they print, as a terminal would show them.
fn transcript(commands: &[&str], run: impl Fn(&str) -> Ran) -> String {
    let one = |arguments: &&str| {
        let Ran { status, out, err } = run(arguments);
        format!("$ grade {arguments}\n{out}{err}[status {status}]\n")
    };
    Vec::from_iter(commands.iter().map(one)).join("\n").replace("\r\n", "\n")
}
