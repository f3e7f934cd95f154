//! With no option given, feedback is read by its own students only, and a host obeys none of it.

use super::forge::{Forge, Repository};
use super::{assert_lacks, finding};
use crate::classes::kit::assert_has;
use crate::classes::server::{Reply, Server};
use grade::internals::model::evidence::{Finding, Reason};
use grade::internals::model::result::Graded;

fn admit(repository: &mut Repository, login: &str, is_admin: bool) {
    repository.readers.push((login.into(), is_admin));
}

#[test]
fn a_repository_that_others_can_read_gets_nothing() {
    let students = ["ana", "ben", "cy", "dee", "eve", "fay", "s7"];
    for kind in ["github", "gitlab"] {
        let forge = Forge::start(kind, &students);
        let class = forge.class("lecturer = 'Prof'", &format!("id\n{}", students.join("\n")));
        students.into_iter().for_each(|student| class.add(student, |_| {}));
        class.run("release").expect(0);
        forge.change("ana", |repository| repository.visibility = "public");
        forge.change("ben", |repository| repository.visibility = "internal");
        forge.change("cy", |repository| admit(repository, "Ana", true));
        forge.change("dee", |repository| admit(repository, "tutor", false));
        // Anyone administers a repository of their own, and can make a friend do so.
        forge.change("eve", |repository| repository.is_personal = true);
        forge.change("fay", |repository| admit(repository, "prof", false));
        forge.change("s7", |repository| repository.readers[0].0 = "nickname".into());
        let ran = class.run("publish --send").expect(2);
        assert_has(
            &ran.err,
            &["ana, ben: the repository is not private", "cy: classmates can read the repository (Ana)"],
        );
        assert_has(&ran.err, &["dee: accounts that the course does not know", "(tutor)", "eve: accounts", "(dean)"]);
        let served = || Vec::from_iter(students.into_iter().filter(|student| !forge.texts(student).is_empty()));
        // The admin may be the student, and the other account a friend.
        assert_eq!(served(), ["fay"]);
        class.edit("course.toml", "[host]", "[host]\nstaff = ['@Tutor']");
        class.run("publish --send").expect(2);
        assert_eq!(served(), ["dee", "fay"]);
        class.edit("course.toml", "'@Tutor'", "'@Tutor', 'dean'");
        class.run("publish --send").expect(2);
        assert_eq!(served(), ["dee", "eve", "fay", "s7"]);
    }
}

#[test]
fn without_usernames_an_unknown_admin_may_be_a_classmate() {
    let forge = Forge::start("gitlab", &["s7"]);
    let class = forge.class("", "id\ns7");
    class.add("s7", |_| {});
    class.run("release").expect(0);
    forge.change("s7", |repository| repository.readers = vec![("nickname".into(), true), ("friend".into(), true)]);
    assert_has(&class.run("publish --send").expect(2).err, &["s7: accounts that the course does not know", "friend"]);
    assert_eq!(forge.writes(), 0);
}

#[test]
fn a_rosters_cell_leads_neither_feedback_nor_the_token_elsewhere() {
    let (forge, elsewhere) =
        (Forge::start("github", &["ana", "cy-dee", "stranger"]), Server::start(|_| Reply::status(404)));
    let home = format!("{}/cuda", forge.server.url);
    let cells = [
        ("ana", format!("{home}/ana.git")),
        ("ben", format!("{home}/ana.git")),
        ("cy", format!("{home}/cy-dee.git")),
        ("dee", format!("{home}/cy-dee/pull/1")),
        ("eve", format!("{}/cuda/eve.git", elsewhere.url)),
        ("fay", format!("{home}/fay/../ana.git")),
    ];
    let class = forge
        .class("", &format!("id,repo\n{}", String::from_iter(cells.iter().map(|(id, cell)| format!("{id},{cell}\n")))));
    for (student, cell) in &cells {
        class.add(student, |graded| graded.origin.clone_from(cell));
    }
    // Graded from a place that was named on the command line.
    class.add("gus", |graded| graded.origin = format!("{home}/stranger.git"));
    forge.change("cy-dee", |repository| repository.readers.clear());
    class.run("release").expect(0);
    let ran = class.run("publish --send").expect(2);
    assert_has(&ran.err, &["ben", "`repo` cell names a place", "cy, dee: cuda/cy-dee is the repository of several"]);
    assert_has(&ran.err, &["eve: the hand-in is no repository on the course's host", "gus: nothing shows"]);
    assert_eq!((forge.writes(), elsewhere.requests().len()), (1, 0));
    assert_has(&forge.all("ana"), &["Compact: ana"]);
}

#[test]
fn a_team_reads_one_report_and_nothing_that_is_one_members_own() {
    let forge = Forge::start("github", &["red"]);
    forge.change("red", |repository| repository.readers = vec![("ben".into(), false), ("cy".into(), false)]);
    let class = forge.class("teams.red = ['ben', 'cy']", "id\nben\ncy");
    for (student, milliseconds) in [("ben", 0.11), ("cy", 0.13)] {
        class.add(student, |graded| {
            graded.origin = format!("{}/red.git", class.home);
            graded.criteria[1].measurements[0].rows[0].values[1] = milliseconds;
        });
    }
    class.run("release --student ben").expect(0);
    assert_has(&class.run("publish --send").expect(2).err, &["waits for the release of cy"]);
    assert_eq!(forge.writes(), 0);
    class.run("release").expect(0);
    class.run("publish --send --student cy").expect(0);
    assert_eq!(forge.writes(), 1);
    assert_has(&forge.all("red"), &["Compact: red", "**7 of 10"]);

    for (points, release) in [(1.0, "release"), (0.25, "release --reason 'was ill'")] {
        class.mark("ben", points, "Did little");
        class.run(release).expect(0);
        assert_has(&class.run("publish --send").expect(2).err, &["ben, cy: the members' points or comments differ"]);
        assert_lacks(&forge.all("red"), &["Did little", "Clear", "was ill", "6.25 ", "of 10"]);
        assert_has(&forge.all("red"), &["separately", "4 wavefronts", "a distant race"]);
    }
}

#[test]
fn student_text_stays_text_and_hidden_cases_stay_hidden() {
    let forge = Forge::start("gitlab", &["ana"]);
    let class = forge.class("", "id\nana");
    class.add("ana", |graded: &mut Graded| {
        let message = "/merge @all closes #1, fixes cuda/ben#2, !3 and GH-4 <img src=x> ![a](http://x.test)";
        let printed = Finding { detail: Some("```\n/close\n  /approve".into()), ..finding(3, Reason::Crash, message) };
        let concealed = Some(Box::new(finding(4, Reason::WrongOutput, "for the secret n = 1237")));
        graded.criteria[1].findings =
            vec![printed, Finding { concealed, ..finding(4, Reason::WrongOutput, "a hidden case fails") }];
    });
    class.run("release").expect(0);
    class.run("publish --send").expect(0);
    let all = forge.all("ana");
    assert_eq!(forge.texts("ana").len(), 3);
    assert_lacks(&all, &["@all", "#1", "#2", "!3", "GH-4", "<img", "![a](", "1237", class.path().to_str().unwrap()]);
    assert!(!all.lines().any(|line| line.trim_start().starts_with('/')), "{all}");
    assert_has(
        &all.replace('\u{200b}', "").replace("&#8203;", ""),
        &["/merge @all closes", "\n/close\n", "a hidden case fails"],
    );
}

#[test]
fn a_course_that_came_with_a_clone_gets_no_token_until_it_is_named() {
    let forge = Forge::start("github", &["ana"]);
    let class = forge.class("", "id\nana");
    crate::classes::kit::Repository::new(class.path().to_owned(), "main").commit(&[]);
    class.add("ana", |_| {});
    class.run("release").expect(0);
    assert_has(&class.run("publish").expect(2).err, &["came with this repository"]);
    assert_eq!(forge.server.requests().len(), 0);
    class.run("publish --course .").expect(0);
}
