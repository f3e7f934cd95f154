//! Finds nvcc, the host compiler and NVIDIA's tools. See `docs/building.md`.

mod host;
mod tools;

pub use host::HostCompiler;
pub use tools::Tool;

use crate::error::{OrTrouble, Trouble};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Older toolkits cannot compile for the simulator's architecture.
const OLDEST_RELEASE: (u32, u32) = (11, 8);

#[derive(Debug, Clone)]
pub struct Toolchain {
    nvcc: PathBuf,
    root: PathBuf,
    version: String,
    host: HostCompiler,
}

impl Toolchain {
    /// Takes `GRADE_NVCC`, else the machine's nvcc.
    pub fn find(_may_fetch: bool) -> Result<Self, Trouble> {
        if let Some(named) = variable("GRADE_NVCC") {
            return Self::at(&named);
        }
        let nvcc = tools::candidates("nvcc").next().ok_or_else(|| Trouble::new("this machine has no nvcc"))?;
        Self::at(&nvcc)
    }

    fn at(nvcc: &Path) -> Result<Self, Trouble> {
        let nvcc = nvcc.canonicalize().or_trouble(format_args!("find {}", nvcc.display()))?;
        let output =
            Command::new(&nvcc).arg("--version").output().or_trouble(format_args!("run {}", nvcc.display()))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let version = text.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next()).unwrap_or_default();
        let root = nvcc.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned();
        let toolchain = Self { version: version.to_owned(), host: HostCompiler::find(&root)?, root, nvcc };
        if toolchain.release() < OLDEST_RELEASE {
            return Err(Trouble::new(format!("{} is older than CUDA 11.8", toolchain.nvcc.display())));
        }
        Ok(toolchain)
    }

    /// nvcc's, such as `13.0.88`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The major and minor version.
    pub fn release(&self) -> (u32, u32) {
        let mut numbers = self.version.split('.').map(|number| number.parse().unwrap_or(0));
        (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    pub fn host(&self) -> &HostCompiler {
        &self.host
    }

    /// What the sandbox must show for the compilers to work.
    pub fn readable(&self) -> Vec<PathBuf> {
        [installed_folders(&self.root), self.host.readable()].concat()
    }

    /// What the compilers need in their environment.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let own = self.host.prefix().map(|prefix| prefix.join("bin"));
        let path = own.into_iter().chain(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        vec![("PATH".into(), std::env::join_paths(path).unwrap_or_default())]
    }

    pub fn libcudart(&self) -> Option<PathBuf> {
        let name = format!(
            "libcudart.so.{}",
            if self.release().0 == 11 { "11.0".into() } else { self.release().0.to_string() }
        );
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        ["lib64", "lib", &multiarch].iter().find_map(|folder| self.root.join(folder).join(&name).canonicalize().ok())
    }

    /// `ncu` or `compute-sanitizer`, with links and wrapper scripts resolved.
    pub fn tool(&self, name: &str) -> Option<Tool> {
        tools::find(name, &self.root)
    }
}

/// Where `grade` keeps what it can make again: `GRADE_CACHE`, else `grade` in the user's cache folder.
pub fn cache_dir() -> PathBuf {
    let user_cache =
        || variable("XDG_CACHE_HOME").filter(|path| path.is_absolute()).or(Some(variable("HOME")?.join(".cache")));
    let folder = variable("GRADE_CACHE").or_else(|| Some(user_cache()?.join("grade"))).unwrap_or(".grade-cache".into());
    std::path::absolute(&folder).unwrap_or(folder)
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The parts of an installation that a compiler reads. The prefix itself may be somebody's home folder.
fn installed_folders(prefix: &Path) -> Vec<PathBuf> {
    let triple = |vendor| format!("{}-{vendor}-linux-gnu", std::env::consts::ARCH);
    let parts = ["bin", "lib", "lib64", "libexec", "include", "nvvm", "targets", &triple("conda"), &triple("pc")];
    parts.iter().map(|part| prefix.join(part)).filter(|folder| folder.exists()).collect()
}
