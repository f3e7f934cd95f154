//! A course's students, repositories and deadlines, and which commit of each student counts.

// As in `source`, whose failures it passes on.
#![allow(clippy::result_large_err)]

mod allowances;
mod choice;
mod collect;
mod conclusion;
pub mod deadline;
mod explanation;
mod groups;
pub mod host;
mod inspection;
mod lateness;
mod looking;
pub mod next_year;
mod record;
mod renames;
mod rivals;
pub mod rounds;
mod schedule;
pub mod settings;
mod slip_days;
mod teammates;
mod teams;
pub mod term;
mod timeline;
mod undated;

pub use collect::{Collected, Collector, Refresh};
pub use groups::Group;
pub use lateness::{Deciding, Lateness};

use crate::assignment::document::{Document, Mistake};
use crate::assignment::{Assignment, Catalog};
use crate::intake::source::git::{Remote, Secret};
use crate::intake::source::{Place, Roster, Selection, ids};
use crate::model::result::Graded;
use crate::util::error::{Error, Trouble};
use crate::util::lex::Given;
use crate::util::table::Sheet;
use crate::util::text::file_name;
use deadline::Deadline;
use host::Host;
use jiff::tz::TimeZone;
use record::Record;
use schedule::Schedule;
use settings::{Route, Settings};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub const FILE: &str = "course.toml";
/// The folder of each assignment's results.
pub const GRADES: &str = "grades";
pub const COLLECTED: &str = "collected";
/// So many digits of a hash tell the places of hand-ins from elsewhere apart.
const PLACE_DIGITS: usize = 12;

/// A `course.toml` and its roster, read and checked for one assignment.
#[derive(Debug)]
pub struct Course {
    pub settings: Settings,
    pub zone: TimeZone,
    /// What in its files has no effect on this assignment, though it seems to.
    pub warnings: Vec<String>,
    /// Today's teams replace those that were recorded.
    regroups: bool,
    /// Collecting confirms the teams that were recorded.
    keeps_teams: bool,
    /// The ids of those who have another team today than the unconfirmed one that handed in.
    unconfirmed: BTreeSet<String>,
    /// The ids of those whose place is the recorded one, whatever the roster says today.
    restored: BTreeSet<String>,
    folder: PathBuf,
    assignment: String,
    /// The assignment's id, or the name of one of its [rounds](rounds) of resubmissions.
    round: String,
    groups: Vec<Group>,
    /// By a folded id, the group and the member.
    index: BTreeMap<String, (usize, usize)>,
    schedule: Schedule,
    /// `None` without a `[host]` or without its token.
    host: Option<(Host, Secret)>,
    /// The results of the assignment's other rounds, each with the round's number, once they are needed.
    other_rounds: OnceLock<Vec<(u32, Graded)>>,
}

/// The settings in `folder`, if it has a `course.toml`.
pub fn settings(folder: &Path) -> Result<Option<Settings>, Error> {
    folder.join(FILE).exists().then(|| Ok(read(folder)?.1)).transpose()
}

/// Refuses a `course.toml` that may have come with a student's clone, if it would send a token anywhere but to the
/// public service that it is for. A clone cannot bring a `collected/` that is not committed.
pub fn check_is_own(folder: &Path) -> Result<(), Error> {
    let is_committed = |name| crate::intake::source::git::local::has_committed(folder, name);
    let is_known = !is_committed(FILE) || folder.join(COLLECTED).exists() && !is_committed(COLLECTED);
    let host = settings(folder)?.and_then(|settings| settings.host).filter(|host| !is_known && !host.is_public());
    host.map_or(Ok(()), |host| {
        Err(Error::usage(format!(
            "{FILE} came with this repository, and would send {} to {}\n  \
             remedy: if this is your course, add `--course .`; to grade the folder as a hand-in, name it",
            host.token_variable(),
            host.api.as_ref().unwrap_or(&host.url)
        )))
    })
}

/// What is taken from a hand-in for `assignment`.
pub fn selection(assignment: &Assignment, settings: Option<&Settings>) -> Selection {
    let student_files = assignment.plan.project.iter().flat_map(|project| &project.spec.student_files);
    Selection {
        assignment: assignment.id.clone(),
        entries: assignment.entries(),
        takes_programs: assignment.plan.whole_program.is_some(),
        student_files: student_files.map(|path| file_name(path).to_owned()).collect(),
        max_points: assignment.max_points(),
        reads_documents: assignment.rubric.write_up.is_some()
            || assignment.plan.criteria.iter().any(|it| it.is_manual()),
        given_headers: assignment.headers.keys().map(|path| file_name(path).to_owned()).collect(),
        given: Given::new(&assignment.starter, &assignment.headers),
        branch: settings.and_then(|settings| settings.branch.clone()).or_else(|| assignment.contract.branch.clone()),
        folder: settings.and_then(|settings| settings.folder_of(&assignment.id)),
        other_folders: settings.map(|settings| settings.other_folders(&assignment.id)).unwrap_or_default(),
        limits: settings.map(|settings| settings.limits.sizes()).unwrap_or_default(),
        ..Selection::default()
    }
}

fn read(folder: &Path) -> Result<(Document, Settings), Error> {
    let path = folder.join(FILE);
    let name = path.strip_prefix(".").unwrap_or(&path).display().to_string();
    let bytes = std::fs::read(&path)
        .map_err(|error| Error::usage(format!("cannot read {name}: {error}\n  remedy: `grade init` writes one")))?;
    let (document, mut settings) = parse(Document::new(name, &bytes))?;
    if settings.folder.is_some() {
        settings.assignments = Catalog::ids_in(folder)?;
    }
    Ok((document, settings))
}

/// Unless it `is_needed`, a roster that is absent or has only its header is an empty one.
fn read_roster(folder: &Path, settings: &Settings, is_needed: bool) -> Result<Roster, Error> {
    let file = folder.join(settings.roster.trim().replace('\\', "/"));
    let is_blank = |sheets: Vec<Sheet>| sheets.iter().all(|sheet| sheet.table.rows.len() < 2);
    let is_filled_in = || file.exists() && !Sheet::read_all(&file).is_ok_and(is_blank);
    if is_needed || is_filled_in() { Roster::read(&file) } else { Ok(Roster::default()) }
}

/// Whether `text` is a `course.toml`, as far as that shows without a roster.
pub fn check(text: &str) -> Result<(), Error> {
    parse(Document::new(FILE, text.as_bytes())).map(drop)
}

fn parse(document: Document) -> Result<(Document, Settings), Error> {
    let settings: Settings = document.parse()?;
    settings.check().map_err(|mistake| document.explain(mistake))?;
    Ok((document, settings))
}

/// Which students a course is opened for.
#[derive(Clone, Copy)]
pub enum Class<'a> {
    /// Those of its roster, which must say where their work is.
    Own,
    /// The same, in today's teams even where others have handed in.
    Regrouped,
    /// The same, in the teams that have handed in, which the instructor confirms.
    KeptTeams,
    /// Those of another roster, by their ids.
    Roster(&'a [String]),
    /// Whoever has handed in or was graded. The course needs no roster then.
    Any,
}

/// A download has ids of its own, so there the names say who is who.
fn has_the_name(graded: &Graded, name: &Option<String>) -> bool {
    graded.name.as_ref().zip(name.as_ref()).is_some_and(|(own, name)| ids::same_name(own, name))
}

impl Course {
    /// The name of the folder of `results` tells a round of resubmissions from the first hand-in.
    pub fn open(
        folder: &Path,
        catalog: &Catalog,
        assignment: &str,
        results: Option<&Path>,
        class: Class,
    ) -> Result<Self, Error> {
        let (document, settings) = read(folder)?;
        let explain = |mistake| document.explain(mistake);
        let (zone, round) = (settings.zone().map_err(explain)?, rounds::of_results(&settings, assignment, results));
        let is_own = matches!(class, Class::Own | Class::Regrouped | Class::KeptTeams);
        let mut roster = read_roster(folder, &settings, is_own)?;
        if is_own && settings.repository.is_none() && !roster.has_repositories {
            let remedy = "add `repository = \"https://host/course/{id}.git\"`, or a column `repo` to the roster";
            return Err(explain(Mistake::new(&[], "nothing says where the repositories are", remedy)));
        }
        let (collected, regroups) = (folder.join(COLLECTED), matches!(class, Class::Regrouped));
        if !roster.students.is_empty() {
            teams::form(&settings, &mut roster.students).map_err(explain)?;
        }
        if !matches!(class, Class::Any) {
            let listed = roster.students.iter().flat_map(|one| [Some(&*one.id), one.team.as_deref()]).flatten();
            let named = if let Class::Roster(ids) = class { ids } else { &[] };
            let names = Vec::from_iter(listed.chain(named.iter().map(String::as_str)));
            let was_a_team = |name: &str| teams::existed(name, &collected);
            schedule::check_names(&settings, &round, &names, was_a_team).map_err(explain)?;
        }
        let mut schedule = Schedule::new(&settings, &zone, &catalog.assignment_ids(), &round).map_err(explain)?;
        let changes = if regroups {
            teams::Changes::default()
        } else {
            teams::restore(&mut roster.students, &collected.join(assignment), &folder.join(GRADES).join(assignment))
        };
        let mut warnings = std::mem::take(&mut schedule.warnings);
        let keeps_teams = matches!(class, Class::KeptTeams);
        warnings.extend(changes.warning(assignment).filter(|_| !keeps_teams));
        let host = settings.host.as_ref().and_then(|host| {
            let token = std::env::var(host.token_variable()).ok()?;
            let token = Some(Secret::new(token.trim())).filter(|token| !token.reveal().is_empty())?;
            let api = host.api.clone().unwrap_or_else(|| host.kind.api(&host.url));
            Some((Host::new(host.kind, &api, Some(token.clone())), token))
        });
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let (assignment, groups, index) = (assignment.to_owned(), Vec::new(), BTreeMap::new());
        let unconfirmed = changes.unconfirmed.clone();
        let mut course = Self {
            settings,
            zone,
            warnings,
            regroups,
            keeps_teams,
            unconfirmed,
            restored: BTreeSet::new(),
            folder,
            assignment,
            round,
            groups,
            index,
            schedule,
            host,
            other_rounds: OnceLock::new(),
        };
        course.groups = course.form_groups(&roster);
        course.restore_places(&changes);
        for (at, group) in course.groups.iter().enumerate() {
            course.index.extend(group.members.iter().enumerate().map(|(nth, one)| (ids::folded(&one.id), (at, nth))));
        }
        Ok(course)
    }

    pub fn deadline(&self, group: &Group) -> Option<Deadline> {
        self.schedule.deadline(group, &self.round)
    }

    /// Whether the instructor has said when it is due, or that it never is.
    fn is_scheduled(&self) -> bool {
        self.schedule.covers(&self.round)
    }

    /// A digest of all that decides which of a student's work counts and what it costs.
    pub fn terms(&self, id: &str) -> Result<String, Trouble> {
        let group = self.group_or_alone(id);
        let collected = Record::read(&self.own_file(&group, "json"))?;
        let (deadline, Settings { branch, repository, .. }) = (self.deadline(&group), &self.settings);
        let address = group.members.iter().find_map(|one| one.repository.as_ref()).or(repository.as_ref());
        let mut terms = serde_json::json!([
            (deadline.as_ref().map(Deadline::end), self.is_scheduled(), self.late_policy(&group)),
            (branch, self.wants_requests(), &group.name, address, &group.members[0].username),
            collected.map(|record| record.facts()),
        ]);
        // Stored results were graded on terms without these.
        let before = Vec::from_iter(self.earlier_rounds(&group).map(|graded| graded.digest));
        if self.settings.folder.is_some() || self.is_a_resubmission() {
            terms = serde_json::json!([terms, self.settings.folder, before]);
        }
        Ok(blake3::hash(terms.to_string().as_bytes()).to_hex()[..32].to_owned())
    }

    /// A group's file for this round of this assignment.
    fn own_file(&self, group: &Group, extension: &str) -> PathBuf {
        self.file(group, &self.round, extension)
    }

    /// A group's file in a folder of `collected/`. Work from another place never touches the record of the usual one.
    fn file(&self, group: &Group, folder: &str, extension: &str) -> PathBuf {
        let (folder, name) = (self.folder.join(COLLECTED).join(folder), ids::safe(&group.name));
        match &group.place {
            _ if !group.is_elsewhere => folder.join(format!("{name}.{extension}")),
            Place::Remote(remote) => {
                let place = blake3::hash(remote.url().as_bytes()).to_hex();
                folder.join(format!("elsewhere/{name}-{}.{extension}", &place[..PLACE_DIGITS]))
            }
            _ => folder.join(format!("elsewhere/{name}.{extension}")),
        }
    }

    /// Whether `file` ends a name in such a word to tell places apart.
    fn is_place(word: &str) -> bool {
        word.len() == PLACE_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    fn wants_requests(&self) -> bool {
        self.settings.hand_in == Route::PullRequest
    }

    /// Why the host did not list the group's pushes when it was last asked.
    pub fn why_no_pushes(&self, group: &Group) -> Option<String> {
        Record::read(&self.own_file(group, "json")).ok()??.no_pushes
    }

    /// The variable that would hold the host's token, if it is not set.
    pub fn missing_token(&self) -> Option<&str> {
        let host = self.settings.host.as_ref().filter(|_| self.host.is_none())?;
        Some(host.token_variable())
    }

    fn below_host<'a>(&self, remote: &'a Remote) -> Option<&'a str> {
        remote.url().strip_prefix(self.settings.host.as_ref()?.url.trim_end_matches('/'))?.strip_prefix('/')
    }

    /// The host that can be asked about `remote`, and what it calls the project.
    pub fn project<'a>(&self, remote: &'a Remote) -> Option<(&Host, &'a str)> {
        let over_ssh = || {
            let ours = url::Url::parse(&self.settings.host.as_ref()?.url).ok()?;
            let (authority, path) = match remote.url().strip_prefix("ssh://") {
                Some(rest) => rest.split_once('/')?,
                None => remote.url().split_once(':')?,
            };
            (authority.rsplit('@').next()?.split(':').next() == ours.host_str()).then_some(path)
        };
        let path = self.below_host(remote).or_else(over_ssh)?;
        Some((&self.host.as_ref()?.0, path.trim_matches('/').trim_end_matches(".git")))
    }
}
