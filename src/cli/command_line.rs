//! The command that graded a class, as messages name it for grading that class again.

/// They narrow one run, or decide something once.
const SWITCHES: [&str; 2] = ["--quick", "--without-gpu"];
const WITH_A_VALUE: [&str; 2] = ["--lateness", "--by"];

pub fn to_repeat(mut arguments: impl Iterator<Item = String>) -> Option<String> {
    let mut kept = vec!["grade".to_owned()];
    while let Some(word) = arguments.next() {
        if WITH_A_VALUE.contains(&word.as_str()) {
            arguments.next();
        } else if !super::diagnostics::is_one(&word)
            && !SWITCHES.iter().chain(&WITH_A_VALUE).any(|option| word.split('=').next() == Some(option))
        {
            kept.push(word);
        }
    }
    shlex::try_join(kept.iter().map(String::as_str)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decisions_are_left_out_and_paths_stay_whole() {
        let words = ["--quick", "-vv", "--class", "my class; x", "--lateness", "0", "--by=Tom", "--seed", "1"];
        assert_eq!(to_repeat(words.map(String::from).into_iter()).unwrap(), "grade --class 'my class; x' --seed 1");
    }
}
