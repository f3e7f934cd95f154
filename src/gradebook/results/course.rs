//! Which course a folder of results belongs to, and that course's decision to do without a GPU.

use super::Store;
use crate::assignment::Catalog;
use crate::util::error::{OrTrouble, Trouble};
use crate::util::files::{self, Format};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const FILE: &str = "course.json";
const WITHOUT_GPU: &str = "without-gpu.json";

#[derive(Serialize, Deserialize)]
struct Link {
    schema: u32,
    /// From the results, so that the two can move together. `None` for the built-in course.
    folder: Option<PathBuf>,
}

impl Format for Link {
    const SCHEMA: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct WithoutGpu {
    schema: u32,
    by: String,
    at: jiff::Timestamp,
}

impl Format for WithoutGpu {
    const SCHEMA: u32 = 1;
}

/// Whether that has been decided for the course in this folder.
pub fn grades_without_gpu(course: &Path) -> Result<bool, Trouble> {
    Ok(files::read::<WithoutGpu>(&course.join(WITHOUT_GPU))?.is_some())
}

impl Store {
    /// Whether `folder` has deadlines or a rubric of its own for the assignment.
    pub fn is_a_course(folder: &Path, assignment: &str) -> bool {
        folder.join(crate::intake::course::FILE).exists() || folder.join(format!("rubrics/{assignment}.toml")).exists()
    }

    /// `path` as seen from the results.
    pub(super) fn way_to(&self, path: &Path) -> Result<PathBuf, Trouble> {
        let real = |path: &Path| path.canonicalize().or_trouble(format_args!("open {}", path.display()));
        let path = real(path)?;
        let way = pathdiff::diff_paths(&path, real(self.out())?).unwrap_or(path);
        // JSON holds only text. A way that is spoilt leads nowhere, as one to a folder that has moved does.
        Ok(way.to_string_lossy().into_owned().into())
    }

    pub fn link_course(&self, folder: Option<&Path>) -> Result<(), Trouble> {
        let folder = folder.map(|folder| self.way_to(folder)).transpose()?;
        files::write_derived(&self.bookkeeping(FILE), &files::json(&Link { schema: Link::SCHEMA, folder })?)
    }

    /// The course that the results were last graded for, or else the likeliest. `None` for the built-in one.
    pub fn course_folder(&self, assignment: &str) -> Result<Option<PathBuf>, Trouble> {
        let has_it = |folder: &PathBuf| Catalog::ids_in(folder).is_ok_and(|ids| ids.contains(assignment));
        let linked = match files::read::<Link>(&self.bookkeeping(FILE))? {
            Some(Link { folder: None, .. }) => return Ok(None),
            link => link.and_then(|link| self.out().join(link.folder?).canonicalize().ok()).filter(has_it),
        };
        let mut likely = [PathBuf::from("."), self.out().join("../..")].into_iter();
        Ok(linked.or_else(|| likely.find(|folder| Self::is_a_course(folder, assignment))).or(Some(".".into())))
    }

    /// It holds for every assignment of the course. Without a course's folder, it holds for these results.
    pub fn grade_without_gpu(&self, course: Option<&Path>, by: String) -> Result<(), Trouble> {
        if self.is_graded_without_gpu(course)? {
            return Ok(());
        }
        let decision = WithoutGpu { schema: WithoutGpu::SCHEMA, by, at: jiff::Timestamp::now() };
        files::write_public(&self.decided_in(course).join(WITHOUT_GPU), &files::json(&decision)?)
    }

    pub fn is_graded_without_gpu(&self, course: Option<&Path>) -> Result<bool, Trouble> {
        grades_without_gpu(&self.decided_in(course))
    }

    fn decided_in(&self, course: Option<&Path>) -> PathBuf {
        course.map_or_else(|| self.bookkeeping(""), Path::to_owned)
    }
}
