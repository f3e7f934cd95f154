//! Runs a compiler or linker in the sandbox, and tells its own failures from the source's.

use super::stages::{self, Stages};
use super::{Compiler, Failure, fault};
use crate::model::evidence::{Finding, Reason};
use crate::sandbox::{End, Finished, Job, Limit};
use crate::util::error::{OrTrouble, Trouble};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const MATHCALLS: &str = include_str!("compat/mathcalls.h");
/// A disk that cannot take this much counts as full.
const SPARE_BYTES: usize = 64 << 10;
/// On Arm a plain `char` is unsigned, so a right program would fail on a Mac. Each stage of nvcc must be told.
const SIGNED_CHAR: &[&str] = &["-Xcompiler=-fsigned-char", "-Xcudafe=--signed_chars", "-Xcicc=--signed_chars"];

const MOST_READ_BYTES: u64 = 256 << 20;

/// One step of a build. It may write only in `scratch`, which is also its working folder.
pub struct Step<'a> {
    pub compiler: &'a Compiler,
    pub scratch: PathBuf,
    pub readable: Vec<PathBuf>,
}

pub struct Said {
    pub succeeded: bool,
    pub text: String,
}

impl Step<'_> {
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Trouble> {
        let path = self.scratch.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.scratch))
            .and_then(|()| std::fs::write(&path, contents))
            .or_trouble(format_args!("write {}", path.display()))
    }

    pub fn read(&self, name: &str) -> Result<Vec<u8>, Trouble> {
        let path = self.scratch.join(name);
        if path.metadata().is_ok_and(|file| file.len() > MOST_READ_BYTES) {
            return Err(Trouble::new(format!("the compiler's {name} is over {} MiB", MOST_READ_BYTES >> 20))
                .remedy("look for a huge initialised array, or for includes or macros that repeat a lot of text"));
        }
        std::fs::read(path).or_trouble(format_args!("read the compiler's {name}"))
    }

    pub fn nvcc(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Said, Failure> {
        self.run_nvcc(self.nvcc_line(args)?)
    }

    /// The same for a line that compiles `NAME.cu` and keeps its files, but on two cores.
    pub fn nvcc_side_by_side(&self, name: &str, args: Vec<OsString>) -> Result<Said, Failure> {
        let (toolchain, all) = (&self.compiler.toolchain, self.nvcc_line(args)?);
        let dry_run = self.finish(toolchain.nvcc(), &[&all[..], &["--dryrun".into()]].concat())?;
        let stages = str::from_utf8(&dry_run.stderr.bytes).ok().and_then(|text| Stages::of(text, name));
        let Some(Stages { environment, script }) = stages.filter(|_| dry_run.end == End::Exited(0)) else {
            return self.run_nvcc(all);
        };
        self.write(&format!("{name}.module_id"), stages::module_id(&self.scratch, name))?;
        self.write("stages.sh", script)?;
        let mut job = self.job(Path::new("/bin/sh"), &["stages.sh".into()]);
        job.env.extend(environment);
        let finished = self.compiler.sandbox.run(&job)?;
        match finished.end {
            End::Exited(status) if !fault::is_breakdown(status) => self.judge_nvcc(&finished),
            End::OverLimit(Limit::Cpu | Limit::Wall) => self.judge_nvcc(&finished),
            // Two stages need more room than one, and nvcc says better what has ended one.
            _ => self.run_nvcc(all),
        }
    }

    fn nvcc_line(&self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Vec<OsString>, Trouble> {
        let toolchain = &self.compiler.toolchain;
        self.write("libc/bits/mathcalls.h", MATHCALLS)?;
        let mut all: Vec<OsString> = vec!["-ccbin".into(), toolchain.host().path.clone().into()];
        all.extend(["-isystem", "libc", "-Wno-deprecated-gpu-targets"].map(Into::into));
        all.extend(SIGNED_CHAR.iter().filter(|_| cfg!(target_arch = "aarch64")).map(Into::into));
        all.extend(args.into_iter().map(Into::into));
        all.extend(self.targets(all.contains(&"-cubin".into())));
        Ok(all)
    }

    fn run_nvcc(&self, mut all: Vec<OsString>) -> Result<Said, Failure> {
        let toolchain = &self.compiler.toolchain;
        let mut finished = self.finish(toolchain.nvcc(), &all)?;
        // ptxas 12.0 crashes on some line tables. Those in the PTX, which the simulator reads, stay.
        if has_crashed(&finished) && all.contains(&"-lineinfo".into()) {
            all.push("-Xptxas=-suppress-debug-info".into());
            finished = self.finish(toolchain.nvcc(), &all)?;
        }
        self.judge_nvcc(&finished)
    }

    fn judge_nvcc(&self, finished: &Finished) -> Result<Said, Failure> {
        let said = self.judge(finished)?;
        if said.succeeded {
            self.check_machine_code()?;
        }
        Ok(said)
    }

    /// ptxas succeeds even if it could write only a part.
    fn check_machine_code(&self) -> Result<(), Trouble> {
        self.check_room()?;
        let files = std::fs::read_dir(&self.scratch).or_trouble("list the compiler's files")?;
        let names = files.flatten().map(|file| file.file_name().to_string_lossy().into_owned());
        for name in names.filter(|name| name.ends_with(".cubin")) {
            let bytes = self.read(&name)?;
            let parsed = object::File::parse(&*bytes).or_trouble("read the compiler's machine code");
            parsed.map_err(|trouble| trouble.remedy(fault::MORE_DISK))?;
        }
        Ok(())
    }

    /// Not every stage says that it could not write, and the next one then works on half a file.
    fn check_room(&self) -> Result<(), Trouble> {
        self.write("spare", vec![1; SPARE_BYTES]).map_err(|trouble| trouble.remedy(fault::MORE_DISK))
    }

    /// A newer GPU gets its machine code from the same PTX as the simulator, so that both run one program.
    fn targets(&self, only_machine_code: bool) -> Vec<OsString> {
        let (arch, card) = (self.compiler.arch, self.compiler.card.unwrap_or(self.compiler.arch));
        if card <= arch {
            return vec![format!("-arch=sm_{card}").into()];
        }
        let ptx = if only_machine_code { String::new() } else { format!(",compute_{arch}") };
        vec![format!("-arch=compute_{arch}").into(), format!("-code=sm_{card}{ptx}").into()]
    }

    pub fn run(&self, program: &Path, args: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Said, Failure> {
        self.judge(&self.finish(program, &Vec::from_iter(args.into_iter().map(Into::into)))?)
    }

    fn finish(&self, program: &Path, args: &[OsString]) -> Result<Finished, Trouble> {
        self.compiler.sandbox.run(&self.job(program, args))
    }

    fn job(&self, program: &Path, args: &[OsString]) -> Job {
        let toolchain = &self.compiler.toolchain;
        let mut job = Job::new(program, &self.scratch);
        (job.args, job.is_build) = (args.to_vec(), true);
        job.env = toolchain.environment();
        job.readable = [toolchain.readable(), self.readable.clone()].concat();
        job.limits = toolchain.limits.clone();
        job
    }

    fn judge(&self, finished: &Finished) -> Result<Said, Failure> {
        let limits = &self.compiler.toolchain.limits;
        let text = format!("{}{}", finished.stdout.text(), finished.stderr.text());
        let stopped = |remedy| Err(Trouble::new(format!("the compiler {}", finished.end)).remedy(remedy).into());
        match finished.end {
            End::Exited(0) => Ok(Said { succeeded: true, text }),
            End::Exited(_) if fault::passed_limit(&text, limits) => Err(over_limit("ran out of room").into()),
            End::Exited(status) => {
                fault::of_machine(status, &text).map_or(Ok(()), Err)?;
                self.check_room()?;
                Ok(Said { succeeded: false, text })
            }
            End::Signalled(_) => stopped("run it again"),
            End::OverLimit(Limit::Disk) if fault::are_files_cut_short(limits) => stopped(fault::LARGER_FILES),
            End::OverLimit(_) => Err(over_limit(&finished.end.to_string()).into()),
        }
    }
}

/// nvcc passes on its shell's status, or names the signal.
fn has_crashed(finished: &Finished) -> bool {
    finished.end == End::Exited(128 + libc::SIGSEGV) || finished.stderr.text().contains("died due to signal 11")
}

fn over_limit(what: &str) -> Finding {
    Finding::error(Reason::CompileError, format!("the compiler {what}")).hint(
        "look for a huge initialised array, a very long unrolled loop, or includes, macros or templates that never end",
    )
}
