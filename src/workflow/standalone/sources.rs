//! Reads a program's source files from the disk, with the headers that they include.

use crate::intake::source::kinds::{self, Kind};
use crate::model::snapshot::Snapshot;
use crate::util::{lex, text};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

const MOST_FILES: usize = 1000;
const MOST_FILE_BYTES: u64 = 32 << 20;

pub struct Sources {
    /// The lowest folder that holds them all. The snapshot's paths start there.
    pub root: PathBuf,
    pub snapshot: Snapshot,
}

impl Sources {
    /// All paths are absolute. Quoted headers in `own_dirs` count as the program's own, so that findings can lie in them.
    pub fn read(files: &[PathBuf], own_dirs: &[PathBuf], other_dirs: &[PathBuf]) -> Result<Self, String> {
        let (mut found, mut waiting) = (BTreeMap::new(), files.to_vec());
        let homes = Vec::from_iter(files.iter().filter_map(|file| file.parent()));
        while let Some(path) = waiting.pop() {
            if found.contains_key(&path) {
                continue;
            }
            if found.len() == MOST_FILES {
                return Err(format!("it includes over {MOST_FILES} files; give a library's folder with -I"));
            }
            let bytes = read(&path)?;
            for lex::Header { name, angled, .. } in lex::headers(text::decode(&bytes).as_bytes()) {
                let beside = || find(path.parent()?, &name);
                let own = || own_dirs.iter().find_map(|folder| find(folder, &name));
                let near = || {
                    let is_given = own_dirs.iter().chain(other_dirs).any(|folder| folder.join(&name).is_file());
                    let folders = homes.iter().flat_map(|home| [home.to_path_buf(), home.join("include")]);
                    folders.filter(|_| !is_given).find_map(|folder| find(&folder, &name))
                };
                waiting.extend(if angled { near() } else { beside().or_else(own).or_else(near) });
            }
            found.insert(path, bytes);
        }
        let holds_all = |folder: &&Path| found.keys().all(|path| path.starts_with(folder));
        let root = homes.first().and_then(|home| home.ancestors().find(holds_all)).unwrap_or(Path::new("/")).to_owned();
        let mut sources = Self { root, snapshot: Snapshot::default() };
        for (path, bytes) in found {
            sources.snapshot.files.insert(sources.name(&path)?, bytes);
        }
        Ok(sources)
    }

    /// A file's path in the snapshot.
    pub fn name(&self, path: &Path) -> Result<String, String> {
        let name = path.strip_prefix(&self.root).ok().and_then(Path::to_str);
        let name = name.filter(|name| !name.contains(|c: char| c == '"' || c.is_control()));
        name.map(String::from).ok_or_else(|| format!("{path:?} has a name that a compiler cannot include"))
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    if path.metadata().is_ok_and(|file| file.len() > MOST_FILE_BYTES) {
        return Err(format!("{} is over {} MiB", path.display(), MOST_FILE_BYTES >> 20));
    }
    std::fs::read(path).map_err(|error| format!("{}: {error}", path.display()))
}

/// Looks `name` up in any letter case, as Windows would. Only a source file or header is found, and never through a
/// link or a hidden folder, so a program cannot have the user's other files compiled into it.
fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in Path::new(name).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(path.pop()),
            Component::Normal(part) if !part.as_encoded_bytes().starts_with(b".") => {
                let alike = || path.read_dir().ok()?.flatten().find(|it| it.file_name().eq_ignore_ascii_case(part));
                let next = if path.join(part).exists() { path.join(part) } else { alike()?.path() };
                path = Some(next).filter(|next| !next.is_symlink())?;
            }
            _ => return None,
        }
    }
    (Kind::of(name) <= Kind::Header && path.is_file()).then_some(path)
}

/// The files to compile at any depth of a folder: those that define `main`, and the others.
pub fn in_folder(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>), String> {
    let is_searched = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !kinds::is_litter_folder(&entry.file_name().to_string_lossy())
    };
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.file_type().is_file() && kinds::is_compiled(&name) && !kinds::is_litter(&name)
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_searched);
    let (mut mains, mut others) = (Vec::new(), Vec::new());
    for (count, entry) in entries.flatten().filter(is_source).enumerate() {
        if count == MOST_FILES {
            return Err(format!("it holds over {MOST_FILES} source files; name the program's own folder or files"));
        }
        if defines_main(entry.path())? { &mut mains } else { &mut others }.push(entry.into_path());
    }
    Ok((mains, others))
}

/// Going by its text.
pub fn defines_main(path: &Path) -> Result<bool, String> {
    let bytes = read(path)?;
    let text = text::decode(&bytes);
    let tokens = lex::tokens(text.as_bytes());
    let is_member = |before: &lex::Token| [".", ">", ":"].iter().any(|sign| before.is(sign));
    Ok(tokens.windows(3).any(|three| !is_member(&three[0]) && three[1].is("main") && three[2].is("(")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_lead_up_and_sideways_but_only_to_code() {
        let top = tempfile::tempdir().unwrap();
        let main = "#include \"..\\Common\\book.h\"\n#include \"../notes.txt\"\n#include \"../.keys/key.h\"\n\
                    #include \"link.h\"\n#include \"own.h\"\n#include <angled.h>\n#include \"library.h\"";
        let files = [("ch1/a.cu", main), ("common/book.h", "#include \"gl/more.h\""), ("common/gl/more.h", "")];
        let others =
            ["notes.txt", ".keys/key.h", "include/own.h", "include/angled.h", "far/library.h", "common/unused.h"];
        for (path, text) in files.into_iter().chain(others.map(|path| (path, ""))) {
            std::fs::create_dir_all(top.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(top.path().join(path), text).unwrap();
        }
        std::os::unix::fs::symlink("../notes.txt", top.path().join("ch1/link.h")).unwrap();
        let [main, own, far] = ["ch1/a.cu", "include", "far"].map(|path| [top.path().join(path)]);
        let Sources { root, snapshot } = Sources::read(&main, &own, &far).unwrap();
        assert_eq!(root, top.path());
        let expected = ["ch1/a.cu", "common/book.h", "common/gl/more.h", "include/own.h"];
        assert_eq!(Vec::from_iter(snapshot.files.keys()), expected);
    }
}
