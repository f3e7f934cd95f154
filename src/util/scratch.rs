//! Temporary folders. Those that a killed run leaves behind are removed by a later one.

use crate::util::error::{OrTrouble, Trouble};
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::{Once, OnceLock};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

const PREFIX: &str = "grade-scratch-";
const KEPT_PREFIX: &str = "grade-scratch-kept-";
/// A folder is made before it is locked, so a new one may be in use without showing it.
const GRACE: Duration = Duration::from_secs(600);
const KEPT_DAYS: u64 = 7;

/// How the names of this run's folders begin, if they are kept.
static KEPT: OnceLock<String> = OnceLock::new();

/// Leaves this run's folders in place from now on.
pub fn keep() {
    // Names of one length, and no two runs' alike: in containers, many have the same process id.
    KEPT.get_or_init(|| format!("{KEPT_PREFIX}{:08x}-", getrandom::u32().unwrap_or(std::process::id())));
}

pub fn is_kept() -> bool {
    KEPT.get().is_some()
}

#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    _in_use: File,
}

impl Scratch {
    pub fn new() -> Result<Self, Trouble> {
        static TOLD: Once = Once::new();
        let (parent, kept) = (std::env::temp_dir(), KEPT.get());
        if let Some(prefix) = kept {
            // At the start, since a run that hangs is ended by Ctrl-C.
            let place = parent.join(prefix);
            TOLD.call_once(|| {
                anstream::eprintln!("note: the scratch folders are kept for {KEPT_DAYS} days, as {}*", place.display())
            });
        }
        Self::within(&parent, kept.map(String::as_str))
    }

    fn within(parent: &Path, kept_as: Option<&str>) -> Result<Self, Trouble> {
        let private = fs::Permissions::from_mode(0o700);
        let made = tempfile::Builder::new()
            .prefix(kept_as.unwrap_or(PREFIX))
            .disable_cleanup(kept_as.is_some())
            .permissions(private)
            .tempdir_in(parent);
        let made = made.and_then(|folder| Ok((File::open(&folder)?, folder)));
        let (in_use, folder) = made
            .or_trouble("make a temporary folder")
            .map_err(|trouble| trouble.remedy("free some disk space, or set TMPDIR to another folder"))?;
        // Where there are no locks, nothing is swept either.
        let _ = in_use.try_lock_shared();
        Ok(Self { folder, _in_use: in_use })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if is_kept() {
            // This removes only an empty one, which has nothing to show.
            let _ = fs::remove_dir(self.path());
        }
    }
}

/// The temporary folder that `path` is, or lies in.
pub fn holding(path: &Path) -> Option<&Path> {
    path.ancestors()
        .filter(|above| above.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX)))
        .last()
}

/// Removes this user's folders that no living process holds.
pub fn sweep() {
    sweep_in(&std::env::temp_dir(), SystemTime::now());
}

fn sweep_in(parent: &Path, now: SystemTime) {
    let is_own = |about: &fs::Metadata| about.is_dir() && about.uid() == rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let grace = if name.starts_with(KEPT_PREFIX) { Duration::from_hours(24 * KEPT_DAYS) } else { GRACE };
        let is_old = |about: &fs::Metadata| about.modified().is_ok_and(|at| at <= now - grace);
        if name.starts_with(PREFIX)
            && entry.metadata().is_ok_and(|about| is_own(&about) && is_old(&about))
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_folders_are_swept() {
        let parent = TempDir::new().unwrap();
        let held = Scratch::within(parent.path(), None).unwrap();
        let kept = Scratch::within(parent.path(), Some(KEPT_PREFIX)).unwrap().path().to_owned();
        let [abandoned, foreign] = ["grade-scratch-x", "grades"].map(|name| parent.path().join(name));
        [&abandoned, &foreign].iter().for_each(|folder| fs::create_dir_all(folder.join("inner")).unwrap());
        assert_eq!(held.path().metadata().unwrap().mode() & 0o077, 0, "it holds students' code");
        let left_after = |hours| {
            sweep_in(parent.path(), SystemTime::now() + Duration::from_hours(hours));
            [held.path(), &foreign, &kept, &abandoned].map(Path::exists)
        };
        assert_eq!(left_after(0), [true; 4]);
        assert_eq!(left_after(6 * 24), [true, true, true, false]);
        assert_eq!(left_after(8 * 24), [true, true, false, false]);
    }
}
