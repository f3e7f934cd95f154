//! The C++ compiler that nvcc hands host code to.

use super::{installed_folders, tools};
use crate::error::Trouble;
use std::path::{Path, PathBuf};

#[derive(Debug, Clone)]
pub struct HostCompiler {
    pub path: PathBuf,
}

impl HostCompiler {
    pub(super) fn find(_toolkit: &Path) -> Result<Self, Trouble> {
        let path = tools::on_path("g++").next();
        path.map(|path| Self { path }).ok_or_else(|| Trouble::new("nvcc needs g++").remedy("install g++"))
    }

    pub(super) fn readable(&self) -> Vec<PathBuf> {
        self.path.ancestors().nth(2).map(installed_folders).unwrap_or_default()
    }
}
