use super::School;
use crate::classes::kit::{assert_has, assert_nowhere, write};
use grade::internals::assignment::Catalog;
use grade::internals::intake::source::{HandIn, Selection, fetch};
use grade::internals::judge::RULES;
use grade::internals::model::snapshot::Snapshot;

const CONTRACT: &str = "course/assignments/sq/assignment.toml";
const RUBRIC: &str = "course/rubrics/sq.toml";

fn as_handed_in(school: &School, folder: &str) -> Snapshot {
    fetch(&HandIn::single(school.path(folder).to_str().unwrap()).unwrap(), &Selection::default()).unwrap()
}

#[test]
fn a_built_in_starter_has_only_given_files_and_no_write_up() {
    let (school, course) = (School::new(), Catalog::built_in(RULES));
    for id in course.assignment_ids() {
        school.grade("", &format!("starter --assignment {id} {id}")).expect(0);
        assert!(school.path(&id).join(".git").is_dir() && !school.path(&id).join(".grade-course").exists());
        let (assignment, snapshot) = (course.assignment(&id).unwrap(), as_handed_in(&school, &id));
        let given = |path: &String| assignment.starter.contains_key(path) || assignment.headers.contains_key(path);
        assert_eq!(Vec::from_iter(snapshot.files.keys().filter(|path| !given(path))), ["sheet.md"]);
        assert!(
            grade::internals::intake::writeup::assess(
                &snapshot,
                &grade::internals::intake::writeup::given_texts(&assignment),
                40
            )
            .zeroes,
            "{id}"
        );
    }
}

#[test]
fn work_is_never_overwritten() {
    let school = School::new();
    school.hand_out("ann");
    school.hand_out("ann");
    write(&school.path("ann"), &[("kernel.cu", "my work")]);
    std::fs::remove_file(school.path("ann/sheet.md")).unwrap();
    assert_has(&school.grade("course", "starter --assignment sq ../ann").expect(2).err, &["kernel.cu"]);
    assert_eq!(school.read("ann/kernel.cu"), "my work");
    assert!(!school.path("ann/sheet.md").exists());
}

#[test]
fn the_carried_copy_tells_nothing_of_hidden_cases_or_solutions() {
    let school = School::new();
    let cases = "cases = [\n# secret\n{ name = 'secret', with = { n = 777 }, inputs = { in = 'secret' } },\n\
                 { name = 'big', with = { n = 9000 }, size = 'full' },";
    school.edit(CONTRACT, "cases = [", cases);
    school.edit(CONTRACT, "[generators]", "[generators]\nsecret = { one_of = 'secret.txt' }");
    let part = "[parts.secret]\nkernel = 'square'\ngrid = 1\nblock = 256\nargs = ['in', 'out', 'n']\n\
                reference = 'square'\ncases = [{ name = 'secret', with = { n = 5 } }]\n[parts.square]";
    school.edit(CONTRACT, "[parts.square]", part);
    let criterion = "hidden = ['secret']\nsweep = ['secret', 'whole blocks']\n[[criterion]]\nid = 'more'\ntitle = 'More'\npoints = 2\npart = 'secret'\nhidden = ['secret']";
    school.edit(RUBRIC, "parallel = true", criterion);
    write(&school.path("course/assignments/sq"), &[("secret.txt", "777 778"), ("notes.md", "secret")]);
    school.hand_out("ann");

    for secret in ["secret", "777", "if (i < n)", "/tmp"] {
        assert_nowhere(&school.path("ann/.grade-course"), secret);
    }
    assert_eq!(Vec::from_iter(as_handed_in(&school, "ann").files.into_keys()), ["kernel.cu", "sheet.md"]);
    write(&school.path("ann"), &[("kernel.cu", &school.sample("right"))]);
    let ran = school.grade("ann", "--backend sim").expect(0);
    assert_has(&ran.out, &["1 of 3 points", "may have more cases"]);
    assert_has(ran.line("pending"), &["more"]);
}

#[test]
fn a_changed_built_in_assignment_is_carried_without_its_host_version() {
    let school = School::new();
    let rubric = include_str!("../../../rubrics/04.toml").replacen("points = 2", "points = 7", 1);
    write(&school.path("course"), &[("rubrics/04.toml", &rubric)]);
    school.grade("course", "starter --assignment 4 ../ann").expect(0);
    let copy = Catalog::open(&school.path("ann/.grade-course"), RULES).unwrap().assignment("04").unwrap();
    assert_eq!(copy.rubric.criteria[0].points, 7.0);
    assert_eq!(Vec::from_iter(copy.reference_sources.keys()), ["compact.cu.ptx"]);
    assert!(copy.samples.is_empty());
}

#[test]
fn every_built_in_assignment_can_be_changed_and_carried() {
    let school = School::new();
    for id in Catalog::built_in(RULES).assignment_ids() {
        write(&school.path("course"), &[(&format!("assignments/{id}/sheet.md"), "Our own sheet")]);
        school.grade("course", &format!("starter --assignment {id} ../{id}")).expect(0);
        let copy = Catalog::open(&school.path(&id).join(".grade-course"), RULES).unwrap().assignment(&id).unwrap();
        assert!(copy.reference_sources.values().all(|ptx| ptx.contains(".entry") && !ptx.contains("__global__")));
    }
}

#[test]
fn a_run_that_names_the_assignment_ignores_the_students_copy() {
    let school = School::new();
    school.hand_out("ann");
    write(&school.path("ann"), &[("kernel.cu", &school.sample("right"))]);
    school.edit("ann/.grade-course/rubrics/sq.toml", "points = 1", "points = 100");
    assert_has(&school.grade("ann", "--out ../out").expect(0).out, &["100 of 100 points"]);
    assert_has(&school.grade("course", "--assignment sq ../ann --out ../out").expect(0).out, &["\n1 of 1 points"]);
    assert_has(&school.grade("ann", "--assignment sq").expect(2).err, &["no assignment `sq`", "only plain `grade`"]);
    assert_has(&school.grade("ann", "--class ..").expect(2).err, &["which assignment?"]);
}
