//! The list of students, and where their repositories are.

mod columns;

use super::git::{self, Remote};
use super::{Claim, HandIn, NotFetched, Place, format, ids};
use crate::util::error::Error;
use crate::util::table::{Row, Sheet, Table, key};
use columns::Columns;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const NO_HEADER: &str = "no row names a column of ids; start the roster with the header `id,name,repo`";
const MAX_ROWS_TO_HEADER: usize = 100;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Student {
    pub id: String,
    pub name: Option<String>,
    /// On the git host. The id if the roster has no such column, `None` if the cell is empty.
    pub username: Option<String>,
    pub repository: Option<String>,
    pub team: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Roster {
    pub students: Vec<Student>,
    /// Relative paths start here.
    pub folder: PathBuf,
    pub has_repositories: bool,
}

/// One hand-in per student of a roster that has a column of repositories.
pub fn roster(path: &Path) -> Result<Vec<HandIn>, Error> {
    let roster = Roster::read(path)?;
    if !roster.has_repositories {
        return Err(Error::usage(format!(
            "{} has no column of repositories; call one `repo`, or give a pattern in a course.toml (grade init)",
            path.display()
        )));
    }
    let place = |student: &Student| match &student.repository {
        Some(repository) => Place::of(repository, &roster.folder),
        None => Place::Nowhere { origin: String::new(), why: NotFetched::nothing("the roster names no repository") },
    };
    let claims = roster.students.iter().map(|student| Claim {
        names: student.names().collect(),
        ids: vec![&student.id],
        team: student.team.as_deref(),
        place: place(student),
        is_typed: true,
    });
    let places = super::vet(claims.collect(), &roster.folder, None);
    Ok(roster.students.iter().zip(places).map(|(one, place)| HandIn::new(&one.id, one.name.clone(), place)).collect())
}

impl Student {
    /// What a folder or repository of theirs may be called after.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [Some(self.id.as_str()), self.username.as_deref(), self.team.as_deref()].into_iter().flatten()
    }
}

impl Place {
    /// What a URL, or a path that starts at `folder`, stands for in a roster.
    pub fn of(repository: &str, folder: &Path) -> Self {
        let path = match (repository.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => folder.join(repository.replace('\\', "/")),
        };
        if !path.exists() && git::is_url(repository) {
            Self::Remote(Remote::new(repository))
        } else if path.is_file() && format::kind_on_disk(&path).can_be_a_hand_in() {
            Self::ClassFile(path, Vec::new())
        } else if path.is_dir() && !git::local::is_repository(&path) {
            Self::ClassFolder(path)
        } else {
            Self::Remote(Remote::new(&path.canonicalize().unwrap_or(path).to_string_lossy()))
        }
    }
}

/// A table's header, by its place among the rows, and what it says.
fn header(table: &Table) -> Option<(usize, Columns)> {
    // A title can hold a word like "ID" too, so the row with the most known headings is the header.
    let rows = table.rows.iter().enumerate().take(MAX_ROWS_TO_HEADER);
    let headers = rows.filter_map(|(at, row)| Some((at, Columns::of(row, &table.rows[at + 1..])?)));
    headers.rev().max_by_key(|(_, columns)| columns.known())
}

impl Roster {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let folder = std::path::absolute(path).ok().and_then(|path| Some(path.parent()?.to_owned()));
        Self::of_sheets(&Sheet::read_all(path)?, &folder.unwrap_or_default())
            .map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))
    }

    /// Reads the sheet that looks most like a roster. Others may describe the course or list its staff.
    fn of_sheets(sheets: &[Sheet], folder: &Path) -> Result<Self, String> {
        let likeness = |sheet: &Sheet| {
            let (_, columns) = header(&sheet.table).filter(|(at, _)| at + 1 < sheet.table.rows.len())?;
            let is_named = key(&sheet.name) == "roster";
            Some((is_named, columns.repository.is_some(), columns.known() > 0, columns.has_ids))
        };
        let read = |sheet: &Sheet| {
            let place = if sheets.len() > 1 { format!("sheet {:?}: ", sheet.name) } else { String::new() };
            Self::of(&sheet.table, folder.to_owned()).map_err(|cause| place + &cause)
        };
        let best = sheets.iter().map(likeness).max().flatten();
        let mut alike = sheets.iter().enumerate().filter(|(_, sheet)| likeness(sheet) == best);
        let (at, sheet) = alike.next().ok_or(NO_HEADER)?;
        let roster = read(sheet)?;
        let ids = |roster: &Self| BTreeSet::from_iter(roster.students.iter().map(|one| one.id.clone()));
        // The first sheet needs no such name to count.
        match alike.find(|(_, other)| at > 0 && read(other).is_ok_and(|other| !ids(&other).is_subset(&ids(&roster)))) {
            Some((_, other)) => Err(format!(
                "the sheets {:?} and {:?} both list students; call the one that counts `roster`",
                sheet.name, other.name
            )),
            None => Ok(roster),
        }
    }

    fn of(table: &Table, folder: PathBuf) -> Result<Self, String> {
        let (at, columns) = header(table).ok_or(NO_HEADER)?;
        let header = &table.rows[at];
        for column in [Some(columns.id), columns.repository].into_iter().flatten() {
            let heading = header.cell(column);
            if header.cells.iter().filter(|other| other.eq_ignore_ascii_case(heading)).count() > 1 {
                return Err(format!("row {}: two columns are called {heading:?}; remove one", header.number));
            }
        }
        let mut students = Vec::new();
        let mut rows_by_id = BTreeMap::new();
        for row in table.rows[at + 1..].iter().filter(|row| !columns.is_no_student(row, header)) {
            let student = columns.student(row);
            check(row, header, &student).map_err(|cause| format!("row {}: {cause}", row.number))?;
            if let Some(first) = rows_by_id.insert(ids::folded(&student.id), row.number) {
                return Err(format!(
                    "row {}: duplicate id {:?}, as in row {first} (letter case does not count); remove or rename one",
                    row.number, student.id
                ));
            }
            students.push(student);
        }
        if students.is_empty() {
            return Err(format!("there are no students below the header in row {}", header.number));
        }
        Ok(Self { students, folder, has_repositories: columns.repository.is_some() })
    }
}

fn check(row: &Row, header: &Row, student: &Student) -> Result<(), String> {
    let id = &student.id;
    if row.cells.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()) {
        return Err("it has more cells than the header; put quotes around a name that holds a comma".into());
    }
    let is_broken = |cell: &String| cell.contains('\n');
    if student.repository.iter().any(is_broken)
        || row.cells.len() < header.cells.len() && row.cells.iter().any(is_broken)
    {
        return Err("a cell runs over several lines; close its quotation mark".into());
    }
    if id.contains("E+") && crate::util::table::decimal(id).is_some() {
        return Err(format!("a spreadsheet has rounded the id to {id}; format the column as text and enter it again"));
    }
    ids::fault(id).map_or(Ok(()), |fault| Err(format!("the id {id:?} cannot name a folder: {fault}; change it")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn parse(text: &str) -> Result<Vec<Student>, String> {
        Ok(Roster::of(&Table::parse(text.as_bytes())?, PathBuf::new())?.students)
    }

    #[test]
    fn other_headings_give_the_same_students() {
        let clean = parse("id,name,repo\n007,Zoë Ng,zoe.git\n").unwrap();
        assert_eq!((&*clean[0].id, clean[0].name.as_deref()), ("007", Some("Zoë Ng")));
        for text in [
            "\u{feff}Student ID;Full Name;Repository URL\r\n007;Zoë Ng;zoe.git\r\n",
            "CUDA, autumn\nID,2026\n\nGIT_URL,Last name,First name,Matrikelnummer\n zoe.git ,Ng,Zoë,007\n,,,\n",
            "username,first_name,last_name,role,repo\n007,Zoë,Ng,student,zoe.git\nprof,A,B,teacher,\n",
            "```csv\nid,name,repo\n007,\"Zoë\nNg\",zoe.git\n```\n",
            "Student,ID,Repo\n    Points Possible,,\nZoë Ng,007,zoe.git\n",
        ] {
            assert_eq!(parse(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn an_unlinked_account_has_no_username() {
        let students = parse("identifier,github_username,github_id,name\nana,ana-g,1,Ana\nben,,,\n").unwrap();
        assert_eq!(students.iter().map(|one| one.username.as_deref()).collect::<Vec<_>>(), [Some("ana-g"), None]);
    }

    #[test]
    fn what_is_ambiguous_names_its_row_and_cause() {
        for (rows, expected) in [
            ("ana,A,a\n\nANA,B,b", "row 4: duplicate id \"ANA\", as in row 2"),
            ("../ana,A,a", "row 2: the id \"../ana\" cannot name a folder"),
            ("index.html,A,a", "row 2: the id \"index.html\" cannot name a folder"),
            (",A,a", "row 2: the id \"\" cannot name a folder: it is empty"),
            ("ana,Ng, Ana,a", "row 2: it has more cells"),
            ("ana,\"Ana,a\nben,Ben,b", "row 2: a cell runs over several lines"),
            ("1.2E+11,A,a", "row 2: a spreadsheet has rounded"),
            ("", "there are no students"),
        ] {
            let error = parse(&format!("id,name,repo\n{rows}\n")).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn accepted_ids_are_safe_and_distinct(rows in "([aA./\\\\é\" ]{0,3}[,;][a-c,]{0,3}\n){0,5}") {
            let students = parse(&format!("id,repo\n{rows}")).unwrap_or_default();
            let distinct: std::collections::BTreeSet<_> = students.iter().map(|one| one.id.to_lowercase()).collect();
            prop_assert_eq!(distinct.len(), students.len());
            prop_assert!(distinct.iter().all(|id| !id.is_empty() && !id.starts_with('.') && !id.contains('/')));
        }
    }
}
