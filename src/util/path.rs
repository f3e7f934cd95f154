//! Paths as text. Nothing here looks at the disk.

use relative_path::RelativePath;
use std::path::{Path, PathBuf};

/// A relative path without `.`, `..` and doubled slashes. `None` if it is absolute or leaves its folder.
pub fn inside(path: &str) -> Option<String> {
    let normal = RelativePath::new(path).normalize();
    (!path.starts_with('/') && !normal.starts_with("..")).then(|| normal.into_string())
}

/// Whether it names something in a folder, in the one way that [`inside`] would.
pub fn is_plain(path: &str) -> bool {
    !path.is_empty() && inside(path).is_some_and(|normal| normal == path)
}

/// The tools spell one path in several ways: `/bin/..//include/a.h` and `/include/a.h`.
pub fn tidy(path: impl AsRef<Path>) -> PathBuf {
    let text = path.as_ref().to_string_lossy();
    Path::new(if text.starts_with('/') { "/" } else { "" }).join(RelativePath::new(&*text).normalize().as_str())
}

/// How many parts at the end of two paths are alike, in any letter case.
pub fn likeness(a: &str, b: &str) -> usize {
    a.rsplit('/').zip(b.rsplit('/')).take_while(|(a, b)| a.eq_ignore_ascii_case(b)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leaves_its_folder() {
        let kept = ["a/./b//c/../d/", "..a/b", "a/..", ""].map(|path| inside(path).unwrap());
        assert_eq!(kept, ["a/b/d", "..a/b", "", ""]);
        assert_eq!(["..", "a/../../a", "../../a/b", "/a"].map(inside), [None, None, None, None]);
        assert_eq!(
            ["a/b", "", ".", "a/", "a//b", "/a", "a/../b"].map(is_plain),
            [true, false, false, false, false, false, false]
        );
    }

    #[test]
    fn a_tidy_path_stays_absolute_or_relative() {
        let tidied = ["/usr/bin/..//include/a.h", "./a/../b.h", "../../a.h"].map(tidy);
        assert_eq!(tidied, ["/usr/include/a.h", "b.h", "../../a.h"].map(PathBuf::from));
    }
}
