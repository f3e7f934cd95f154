//! Runs one test once, in a folder of its own, with the course's generator before it and its checker after it.

use crate::assignment::Tree;
use crate::assignment::command::{Join, SEED_VARIABLE};
use crate::assignment::project::{Project, Test};
use crate::compile::build::Library;
use crate::execute::device::gpu::Card;
use crate::execute::worker::{self, protocol::Input};
use crate::judge::Judge;
use crate::judge::process::{Ended, Ending, Invocation, Paused, Watcher};
use crate::model::evidence::step::{Area, Resume, Step};
use crate::model::evidence::{Action, Finding, Location, MemoryKind};
use crate::sandbox::{End, Finished, Job};
use crate::util::error::{Error, OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};

/// The files that stand for a pipe into the program, and out of it.
const PIPED: [&str; 2] = [".piped-in", ".piped-out"];
/// Of all that one run writes, and again of all that it downloads.
const MOST_BYTES: u64 = 256 << 20;
pub const MOST_OWN_DOWNLOADS: usize = 16;
/// Long enough to show in a time of whole milliseconds.
const DELAY: Duration = Duration::from_millis(25);
const DELAYED_LAUNCHES: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    /// The simulator allows each launch at least this many warp instructions.
    Plain(u64),
    /// The launches take longer, to show which outputs are times.
    Slow,
    /// No kernel runs. A program that waits for one is stopped, going by a plain run's launches and time.
    Idle(u64, Duration),
    /// Without a pause, so no download is seen.
    Timed,
}

#[derive(Clone, Copy)]
pub struct TestRun<'a> {
    pub judge: &'a Judge<'a>,
    pub project: &'a Project,
    pub test: &'a Test,
    pub seed: u64,
    /// What the generator made.
    pub generated: &'a Tree,
    /// The size of each file that the solution writes, unless this is the solution.
    pub written: Option<&'a BTreeMap<String, u64>>,
}

pub struct Outcome {
    pub ended: Ended,
    /// That of the whole command; `None` if the program did not exit.
    pub status: Option<i32>,
    /// The checker's, if it ran.
    pub printed: String,
    pub is_checked: bool,
    /// The program's own.
    pub stdout: String,
    /// By their path from the folder that the test runs in.
    pub files: Tree,
    /// By the line of the course's code, the last values that it copied from the device.
    pub downloads: Tree,
    /// The first few that the student's code copied, in their order.
    pub own_downloads: Vec<Vec<u8>>,
    pub launches: u64,
    pub time: Duration,
}

impl Outcome {
    /// The lines of its launches and library calls, and then of its kernels' accesses to memory, each from the last.
    pub fn launch_lines(&self) -> impl Iterator<Item = Location> {
        let evidence = &self.ended.evidence;
        let events = evidence.timeline.iter().rev();
        let launches = events.filter(|event| event.action.runs_kernels());
        let lines = evidence.launches.iter().rev().flat_map(|launch| launch.lines.iter().rev());
        let in_kernels = lines.filter(|line| line.counters.global_requests > 0).map(|line| line.at.clone());
        launches.filter_map(|event| event.at.clone()).chain(in_kernels)
    }
}

struct Watch<'a> {
    run: &'a TestRun<'a>,
    pace: Pace,
    launches: u64,
    downloads: Tree,
    own_downloads: Vec<Vec<u8>>,
    /// A download for which there was no room.
    too_large: Option<Location>,
}

impl Watcher for Watch<'_> {
    fn step(&mut self, step: Step, memory: &mut Paused) -> Result<Resume, Error> {
        match step {
            Step::BeforeLaunch(start) => {
                self.launches += 1;
                return Ok(match self.pace {
                    Pace::Plain(least) => Resume::Within(self.run.judge.budget_for(&start).max(least)),
                    Pace::Slow => {
                        std::thread::sleep(if self.launches <= DELAYED_LAUNCHES { DELAY } else { Duration::ZERO });
                        Resume::Slowly
                    }
                    Pace::Idle(usual, _) if self.launches > 4 * usual + 100 => Resume::Stop,
                    Pace::Idle(..) => Resume::Skip,
                    Pace::Timed => Resume::Go,
                });
            }
            Step::AfterCopy(copy) => {
                let is_download =
                    copy.from.is_some_and(|(_, kind)| kind == MemoryKind::Device) && copy.to.1 != MemoryKind::Device;
                let Some(((area, _), at)) = copy.from.zip(copy.at).filter(|_| is_download) else {
                    return Ok(Resume::Go);
                };
                if self.run.project.course_files.contains_key(&at.file) {
                    self.keep_download(area, at, memory);
                } else if self.own_downloads.len() < MOST_OWN_DOWNLOADS
                    && area.bytes() <= MOST_BYTES / MOST_OWN_DOWNLOADS as u64
                {
                    self.own_downloads.extend(memory.read(area));
                }
            }
            Step::Library(at) => return Ok(self.before_library(&at)),
            _ => {}
        }
        Ok(Resume::Go)
    }
}

impl Watch<'_> {
    fn keep_download(&mut self, area: Area, at: Location, memory: &mut Paused) {
        let line = at.to_string();
        let held: u64 = self.downloads.iter().filter(|it| *it.0 != line).map(|(_, bytes)| bytes.len() as u64).sum();
        if held + area.bytes() <= MOST_BYTES {
            self.downloads.extend(memory.read(area).map(|bytes| (line, bytes)));
        } else if !self.run.test.comparison.ignores(&line) {
            self.too_large.get_or_insert(at);
        }
    }

    /// The student's calls of a library count as launches. The course's make the data or the right answer, and stay.
    fn before_library(&mut self, at: &Option<Location>) -> Resume {
        let is_own = !self.run.is_the_courses(at);
        self.launches += u64::from(is_own);
        match self.pace {
            Pace::Slow => {
                std::thread::sleep(if is_own && self.launches <= DELAYED_LAUNCHES { DELAY } else { Duration::ZERO });
                Resume::Slowly
            }
            Pace::Idle(usual, _) if self.launches > 4 * usual + 100 => Resume::Stop,
            Pace::Idle(..) if is_own => Resume::Skip,
            _ => Resume::Go,
        }
    }
}

/// The course's files, laid out for a test.
struct Folder {
    top: Scratch,
    working: PathBuf,
}

impl Folder {
    fn put(&self, path: &Path, bytes: &[u8]) -> Result<(), Trouble> {
        let mode = std::fs::Permissions::from_mode(if bytes.starts_with(b"#!") { 0o755 } else { 0o644 });
        let write = || {
            path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            let mut file = File::create(path)?;
            file.write_all(bytes).and_then(|()| file.set_permissions(mode))?;
            // An output of an earlier run may lie among them, so only the date tells that a file was written.
            file.set_modified(UNIX_EPOCH)
        };
        write().or_trouble("lay out a test's files")
    }

    fn add(&self, files: &Tree) -> Result<(), Trouble> {
        files.iter().try_for_each(|(name, bytes)| self.put(&self.working.join(name), bytes))
    }

    /// The plain files that have been written, and that `is_wanted` picks by name and size. Links are not followed.
    fn read(&self, is_wanted: impl Fn(&str, u64) -> bool) -> Tree {
        let (mut files, mut room) = (Tree::new(), MOST_BYTES);
        for entry in walkdir::WalkDir::new(&self.working).sort_by_file_name().into_iter().flatten() {
            let name = entry.path().strip_prefix(&self.working).ok().and_then(Path::to_str).unwrap_or_default();
            let size = entry
                .metadata()
                .ok()
                .filter(|about| about.is_file() && about.modified().is_ok_and(|at| at != UNIX_EPOCH))
                .map(|about| about.len());
            if let Some(size) = size.filter(|&size| is_wanted(name, size) && size <= room) {
                files.extend(std::fs::read(entry.path()).ok().map(|bytes| (name.to_owned(), bytes)));
                room -= size;
            }
        }
        files
    }
}

impl TestRun<'_> {
    fn is_the_courses(&self, at: &Option<Location>) -> bool {
        at.as_ref().is_some_and(|at| self.project.course_files.contains_key(&at.file))
    }

    /// The student's code gets only the private files that its own command names.
    fn folder(&self, is_for_the_course: bool) -> Result<Folder, Trouble> {
        let (Project { spec, course_files, private, .. }, top) = (self.project, Scratch::new()?);
        let folder = Folder { working: top.path().join(spec.locate(".").unwrap_or_default()), top };
        let named: Vec<String> = self.test.command.paths().filter_map(|path| spec.locate(path)).collect();
        let is_named = |path: &str| named.iter().any(|named| !named.is_empty() && Path::new(path).starts_with(named));
        let private = private.iter().filter(|(path, _)| is_for_the_course || is_named(path));
        course_files
            .iter()
            .chain(private)
            .try_for_each(|(path, bytes)| folder.put(&folder.top.path().join(path), bytes))?;
        // Neither git nor a zip keeps the empty folder that an output is meant for.
        let parents = named.iter().filter_map(|path| Some(folder.top.path().join(path.rsplit_once('/')?.0)));
        parents.for_each(|parent| drop(std::fs::create_dir_all(parent)));
        std::fs::create_dir_all(&folder.working).or_trouble("lay out a test's files")?;
        folder.add(self.generated).map(|()| folder)
    }

    fn shell(&self, script: &str, folder: &Folder) -> Result<(i32, Finished), Trouble> {
        let mut job = Job::new("/bin/sh", &folder.working);
        job.args = vec!["-c".into(), script.into()];
        job.env =
            vec![(SEED_VARIABLE.into(), self.seed.to_string().into()), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())];
        job.readable = vec![folder.top.path().to_owned()];
        job.limits = self.judge.time_left.fit(&self.judge.settings.allowance.program_limits(true))?;
        let finished = self.judge.compiler.sandbox.run(&job)?;
        match finished.end {
            // From 126 on, the shell says that a program is missing or was killed.
            End::Exited(status @ ..126) => Ok((status, finished)),
            end => {
                let what = format!("the course's command {end}: {}", super::printed::shown(&finished.stderr.text()));
                Err(Trouble::new(what).remedy("install what it needs in the system's own folders, such as /usr/bin"))
            }
        }
    }

    /// The files that the course's generator makes.
    pub fn generate(&self) -> Result<Tree, Error> {
        let Some((script, join)) = &self.test.command.before else { return Ok(Tree::new()) };
        let folder = self.folder(true)?;
        let (status, finished) = self.shell(script, &folder)?;
        if status != 0 {
            return Err(Error::usage(format!(
                "`{script}` exits with status {status}: {}",
                finished.stderr.text().trim()
            )));
        }
        let mut made = folder.read(|_, _| true);
        made.extend((*join == Join::Pipe).then(|| (PIPED[0].to_owned(), finished.stdout.bytes)));
        Ok(made)
    }

    /// On the simulator, unless there is a `card`.
    pub fn run(&self, library: &Library, card: Option<&Card>, pace: Pace) -> Result<Outcome, Error> {
        let turn = crate::judge::turn::Turn::take(self.test.is_hidden);
        let (command, folder, start) = (&self.test.command, self.folder(false)?, Instant::now());
        let piped = self.generated.contains_key(PIPED[0]).then(|| PIPED[0].to_owned());
        let mut limits = self.judge.settings.allowance.program_limits(card.is_none());
        if let Pace::Idle(_, usual) = pace {
            limits.cpu = limits.cpu.min(3 * usual + Duration::from_secs(5));
            limits.wall = limits.wall.min(3 * limits.cpu);
        }
        let seeded = |word: &String| word.replace(&format!("${SEED_VARIABLE}"), &self.seed.to_string());
        let invocation = Invocation {
            library,
            arguments: command.arguments.iter().map(seeded).collect(),
            input: command.input.clone().or(piped).map_or(Input::Text(String::new()), Input::File),
            folder: Some(worker::Folder { working: &folder.working, top: folder.top.path() }),
            limits,
            launch_budget: u64::MAX >> 8,
            is_timed: pace == Pace::Timed,
        };
        let mut watch =
            Watch { run: self, pace, launches: 0, downloads: Tree::new(), own_downloads: Vec::new(), too_large: None };
        let mut ended = self.judge.watch_invocation(invocation, card, &mut watch)?;
        drop(turn);
        // The rules are about the student's work.
        ended
            .evidence
            .timeline
            .retain(|it| !(matches!(it.action, Action::Library { .. }) && self.is_the_courses(&it.at)));
        let is_modest = |usual: &u64, size| size <= 8 * usual + (1 << 20);
        let to_compare = Cell::new(0u64);
        let files = folder.read(|name, size| {
            let is_wanted = self.written.is_none_or(|all| all.get(name).is_some_and(|usual| is_modest(usual, size)));
            to_compare.update(|bytes| bytes + if is_wanted && !self.test.comparison.ignores(name) { size } else { 0 });
            is_wanted
        });
        if to_compare.get() > MOST_BYTES {
            let what =
                format!("a test writes more than {} MiB of files, which is too much to compare", MOST_BYTES >> 20);
            return Err(Trouble::new(what)
                .remedy("make the test smaller, or name its largest files in `ignore`")
                .into());
        }
        let unread = |at| Finding::cut_short("this download is too large to compare with the solution's").at(at);
        ended.evidence.findings.extend(watch.too_large.map(unread));
        let (printed, time) = (std::mem::take(&mut ended.stdout), start.elapsed());
        let status = if let Ending::Exited(status) = ended.how { Some(status) } else { None };
        let Watch { downloads, own_downloads, launches, .. } = watch;
        let stdout = printed.clone();
        self.check(Outcome {
            ended,
            status,
            printed,
            stdout,
            is_checked: false,
            files,
            downloads,
            own_downloads,
            launches,
            time,
        })
    }

    /// The checker gets a fresh folder, so nothing of the student's is in it but the outputs.
    fn check(&self, outcome: Outcome) -> Result<Outcome, Error> {
        let goes_on = |join: Join| outcome.status.is_some_and(|status| status == 0 || join != Join::And);
        let command = &self.test.command;
        let Some((join, script)) = command.after.as_ref().filter(|(join, _)| goes_on(*join)) else {
            return Ok(outcome);
        };
        let folder = self.folder(true)?;
        self.written
            .into_iter()
            .flat_map(BTreeMap::keys)
            .for_each(|stale| drop(std::fs::remove_file(folder.working.join(stale))));
        folder.add(&outcome.files)?;
        let output = command.output.as_deref().and_then(|path| self.project.spec.locate(path));
        let output = output.map_or(folder.working.join(PIPED[1]), |path| folder.top.path().join(path));
        folder.put(&output, outcome.printed.as_bytes())?;
        let script = if *join == Join::Pipe { format!("exec <{}; {script}", PIPED[1]) } else { script.clone() };
        let (status, finished) = self.shell(&script, &folder)?;
        let said = if status == 0 { String::new() } else { finished.stderr.text().into_owned() };
        Ok(Outcome {
            status: Some(status),
            printed: finished.stdout.text().into_owned() + &said,
            is_checked: true,
            ..outcome
        })
    }
}
