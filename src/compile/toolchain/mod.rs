//! Finds nvcc, the host compiler and NVIDIA's tools. See `docs/building.md`.

mod host;
mod math;
mod tools;
mod wheels;

pub use host::HostCompiler;
pub use math::{MathLibrary, has_prefix};
pub use tools::Tool;

use crate::sandbox::Limits;
use crate::util::error::{OrTrouble, Trouble};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use wheels::Addition;

/// Older toolkits cannot compile for the simulator's architecture.
const OLDEST_RELEASE: (u32, u32) = (11, 8);

/// Coursework takes a few seconds and a few hundred megabytes to compile.
const SECONDS: u64 = 120;
const MEGABYTES: u64 = 4096;

#[derive(Debug, Clone)]
pub struct Toolchain {
    nvcc: PathBuf,
    root: PathBuf,
    version: String,
    host: HostCompiler,
    /// It is made of NVIDIA's wheels, so more of them fit it.
    is_fetched: bool,
    may_fetch: bool,
    /// For each run of a compiler or linker.
    pub limits: Limits,
}

impl Toolchain {
    /// Takes `GRADE_NVCC`, else the machine's nvcc, else NVIDIA's wheels, which it fetches if it may.
    pub fn find(may_fetch: bool) -> Result<Self, Trouble> {
        Ok(Self { may_fetch, ..Self::choose(may_fetch)? })
    }

    fn choose(may_fetch: bool) -> Result<Self, Trouble> {
        if let Some(named) = variable("GRADE_NVCC") {
            let nvcc = tools::named(&named, "nvcc").next().unwrap_or(named);
            let remedy = Some("set GRADE_NVCC to the path of an nvcc, or unset it".to_owned());
            return Self::at(&nvcc).map_err(|trouble| Trouble { remedy: trouble.remedy.or(remedy), ..trouble });
        }
        let mut unusable = None;
        for nvcc in tools::candidates("nvcc") {
            match Self::at(&nvcc) {
                Ok(toolchain) => return Ok(toolchain),
                Err(trouble) => unusable = unusable.or(Some(trouble)),
            }
        }
        let home = wheels::home();
        if !wheels::is_installed(&home) {
            if !may_fetch {
                let none = Trouble::new("this machine has no nvcc, and fetching one is turned off");
                return Err(
                    unusable.unwrap_or(none.remedy("install the CUDA toolkit, set GRADE_NVCC, or allow the fetch"))
                );
            }
            // Without it the download would be in vain.
            HostCompiler::find(&home)?;
            wheels::fetch(&home)?;
        }
        let advise = |trouble: Trouble| if trouble.remedy.is_none() { damaged(&home, trouble.what) } else { trouble };
        Self::at(&home.join("bin/nvcc")).map_err(advise)
    }

    /// The toolchain of one nvcc.
    pub fn at(nvcc: &Path) -> Result<Self, Trouble> {
        let mut nvcc = nvcc.canonicalize().or_trouble(format_args!("find {}", nvcc.display()))?;
        if !tools::is_binary(&nvcc) {
            // Debian and others install a script. The nvcc that it starts knows where it is.
            // Even for that it wants a host compiler, and there may be none called `gcc`.
            let any = HostCompiler::find(&nvcc)?.path;
            let plan = ask(&nvcc, &["-dryrun", "-E", "-x", "cu", "/dev/null", "-ccbin", &any.to_string_lossy()])?;
            let here = plan.lines().find_map(|line| line.strip_prefix("#$ _HERE_="));
            nvcc = here.and_then(|here| Path::new(here).join("nvcc").canonicalize().ok()).unwrap_or(nvcc);
        }
        let about = ask(&nvcc, &["--version"])?;
        let version = about.split_once(", V").and_then(|(_, rest)| rest.split_whitespace().next());
        let version =
            version.ok_or_else(|| Trouble::new(format!("{} does not answer as nvcc does", nvcc.display())))?;
        if release_of(version) < OLDEST_RELEASE {
            return Err(Trouble::new(format!(
                "{} is version {version}, and grade needs CUDA 11.8 or later",
                nvcc.display()
            ))
            .remedy("install a newer toolkit, or let grade fetch one"));
        }
        let root = nvcc.ancestors().nth(2).unwrap_or(Path::new("/")).to_owned();
        let (version, host, is_fetched) = (version.to_owned(), HostCompiler::find(&root)?, is_fetched(&root));
        Ok(Self { version, host, is_fetched, may_fetch: false, root, nvcc, limits: limits()? })
    }

    /// The same toolchain, by a copy of its nvcc.
    pub fn copied_to(&self, nvcc: &Path) -> Result<Self, Trouble> {
        Ok(Self { is_fetched: self.is_fetched, may_fetch: self.may_fetch, ..Self::at(nvcc)? })
    }

    /// Gets a library's header, and with it the code if a GPU will need that. False if the toolkit cannot have it.
    pub fn supply_header(&self, name: &str, with_code: bool) -> Result<bool, Trouble> {
        let addition = MathLibrary::of_file(name).map(|library| Addition::Library { library, with_code });
        let addition = addition.filter(|addition| self.is_fetched && addition.has_header(name));
        addition.map_or(Ok(false), |addition| self.supply(addition).map(|()| true))
    }

    /// Another toolkit is its owner's to complete.
    pub fn supply_code(&self, library: MathLibrary) -> Result<(), Trouble> {
        if self.is_fetched { self.supply(Addition::Library { library, with_code: true }) } else { Ok(()) }
    }

    /// Gets nvlink ready, and gives the library that has the runtime for device code.
    pub fn device_runtime(&self) -> Result<PathBuf, Trouble> {
        if self.is_fetched {
            self.supply(Addition::DeviceLinker)?;
        }
        let lacking = || self.damaged("the CUDA toolkit lacks libcudadevrt.a".to_owned());
        self.library("libcudadevrt.a").ok_or_else(lacking)
    }

    /// The file with a library's code, if the toolkit has it or can get it.
    pub fn code_of(&self, library: MathLibrary) -> Option<PathBuf> {
        self.supply_code(library).ok()?;
        self.libcudart()?.with_file_name(library.file_name(self.release().0)).canonicalize().ok()
    }

    fn supply(&self, addition: Addition) -> Result<(), Trouble> {
        let home = wheels::home();
        if !addition.is_in(&home) {
            if !self.may_fetch {
                let what = format!("this machine has no {}, and fetching it is turned off", addition.name());
                return Err(
                    Trouble::new(what).remedy("allow the fetch, or install the full toolkit and set GRADE_NVCC")
                );
            }
            addition.fetch(&home)?;
        }
        addition.copy(&home, &self.root)
    }

    /// nvcc's, such as `13.0.88`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The major and minor version.
    pub fn release(&self) -> (u32, u32) {
        release_of(&self.version)
    }

    pub fn nvcc(&self) -> &Path {
        &self.nvcc
    }

    pub fn host(&self) -> &HostCompiler {
        &self.host
    }

    /// Whether nvcc makes machine code for this compute capability.
    pub fn knows(&self, arch: u32) -> Result<bool, Trouble> {
        Ok(ask(&self.nvcc, &["--list-gpu-code"])?.split_whitespace().any(|code| code == format!("sm_{arch}")))
    }

    /// The trouble of an installation that does not work.
    pub fn damaged(&self, what: String) -> Trouble {
        damaged(&self.root, what)
    }

    /// What the sandbox must show for the compilers to work.
    pub fn readable(&self) -> Vec<PathBuf> {
        // Debian's profile is a link into /etc.
        [installed_folders(&self.root), vec![self.nvcc.with_file_name("nvcc.profile")], self.host.readable()].concat()
    }

    /// Whether the toolkit has a folder of headers such as `thrust`.
    pub fn has_include_folder(&self, name: &str) -> bool {
        include_folders(&self.root)
            .iter()
            .any(|folder| folder.join(name).is_dir() || folder.join("cccl").join(name).is_dir())
    }

    /// What the compilers need in their environment.
    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        let own = self.host.prefix().map(|prefix| prefix.join("bin"));
        let path = own.into_iter().chain(["/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from));
        let mut variables = vec![("PATH".into(), std::env::join_paths(path).unwrap_or_default())];
        let libraries = std::env::join_paths(self.host.support_folders()).ok().filter(|joined| !joined.is_empty());
        variables.extend(libraries.map(|joined| ("LD_LIBRARY_PATH".into(), joined)));
        variables
    }

    pub fn libcudart(&self) -> Option<PathBuf> {
        let name = format!(
            "libcudart.so.{}",
            if self.release().0 == 11 { "11.0".into() } else { self.release().0.to_string() }
        );
        self.library(&name)
    }

    fn library(&self, name: &str) -> Option<PathBuf> {
        let multiarch = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        ["lib64", "lib", &multiarch].iter().find_map(|folder| self.root.join(folder).join(name).canonicalize().ok())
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

fn is_fetched(root: &Path) -> bool {
    wheels::home().canonicalize().is_ok_and(|home| root.canonicalize().is_ok_and(|root| root == home))
}

fn damaged(root: &Path, what: String) -> Trouble {
    let is_fetched = is_fetched(root);
    let (root, others) = (root.display(), "GRADE_NVCC and GRADE_CXX choose other compilers");
    Trouble::new(what).remedy(match is_fetched {
        true => format!("delete {root}, so that it is fetched again, and check that g++ works; {others}"),
        false => format!("check that g++ and the toolkit in {root} are whole and go together; {others}"),
    })
}

fn limits() -> Result<Limits, Trouble> {
    let setting = |name: &str, default: u64| match std::env::var(name) {
        Ok(text) => text.trim().parse::<u32>().map(u64::from).or_trouble(format_args!("read {name} as a whole number")),
        Err(_) => Ok(default),
    };
    let time = Duration::from_secs(setting("GRADE_COMPILE_SECONDS", SECONDS)?);
    let memory_bytes = setting("GRADE_COMPILE_MEGABYTES", MEGABYTES)? << 20;
    Ok(Limits { cpu: time, wall: time, memory_bytes, ..Limits::default() })
}

fn release_of(version: &str) -> (u32, u32) {
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0))
}

/// All that a program prints.
fn ask(program: &Path, args: &[&str]) -> Result<String, Trouble> {
    let output = crate::util::command::output(Command::new(program).args(args))
        .or_trouble(format_args!("run {}", program.display()))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

/// Where NVIDIA's installer, conda and Debian keep the toolkit's headers.
fn include_folders(root: &Path) -> Vec<PathBuf> {
    let target =
        if cfg!(target_arch = "x86_64") { "targets/x86_64-linux/include" } else { "targets/sbsa-linux/include" };
    let debian = root.starts_with("/usr/lib").then(|| PathBuf::from("/usr/include"));
    [root.join("include"), root.join(target)].into_iter().chain(debian).collect()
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
