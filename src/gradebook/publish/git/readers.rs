//! Feedback goes only where nobody but its students and the staff can read it.

use crate::gradebook::export::list;
use crate::intake::course::host::{Audience, Host};
use crate::intake::course::{Course, Group};
use crate::intake::source::Student;
use crate::intake::source::ids::is_named_after;
use crate::model::result::Graded;
use crate::util::error::{Error, Trouble};
use std::collections::BTreeSet;

/// The accounts that the course knows, in lower case.
pub struct People {
    own: Option<String>,
    staff: BTreeSet<String>,
    students: BTreeSet<String>,
}

fn plain(login: &str) -> String {
    login.trim().trim_start_matches('@').to_lowercase()
}

fn login(student: &Student) -> String {
    plain(student.username.as_ref().unwrap_or(&student.id))
}

impl People {
    pub fn of(course: &Course, graded: &[Graded], host: &Host) -> Result<Self, Trouble> {
        let own = host.own_login()?.as_deref().map(plain);
        let listed = course.settings.host.iter().flat_map(|host| &host.staff).map(|login| &login.0);
        let staff = listed.chain(&course.settings.lecturer).chain(&own).map(|login| plain(login)).collect();
        let others = graded.iter().filter(|one| course.find(&one.student).is_none()).map(|one| plain(&one.student));
        Ok(Self { own, staff, students: course.students().map(login).chain(others).collect() })
    }

    /// Whether it is the account that the token belongs to.
    pub fn is_own(&self, login: &str) -> bool {
        self.own == Some(plain(login))
    }

    /// A student can copy a stamp into a comment of their own. Another marker may have published with their token.
    pub fn may_have_published(&self, login: &str) -> bool {
        self.staff.contains(&plain(login)) || !self.students.contains(&plain(login))
    }

    pub fn check(&self, audience: &Audience, project: &str, group: &Group) -> Result<(), Error> {
        let refuse = |why: String| Err(Error::usage(why));
        if !audience.is_private {
            return refuse("the repository is not private; make it so, or use --canvas".into());
        }
        let reads = |one: &Student| audience.readers.iter().any(|reader| plain(&reader.login) == login(one));
        let is_known =
            |account: &str| self.staff.contains(account) || group.members.iter().any(|one| login(one) == account);
        let others = audience.readers.iter().filter(|reader| !is_known(&plain(&reader.login)));
        let (classmates, others): (Vec<_>, Vec<_>) =
            others.partition(|reader| self.students.contains(&plain(&reader.login)));
        if !classmates.is_empty() {
            let logins = list(&Vec::from_iter(classmates.iter().map(|reader| reader.login.as_str())));
            return refuse(format!(
                "classmates can read the repository ({logins}); take that right away, or use --canvas"
            ));
        }
        if !group.members.iter().any(|one| reads(one) || one.names().any(|name| is_named_after(project, name))) {
            return refuse(format!(
                "nothing shows that {project} is theirs; correct the roster's `repo`, or give their account as `username`"
            ));
        }
        // Where the roster has only an id, one account that nobody knows is the student's own. That may be an admin's.
        let unknown = group.members.iter().filter(|one| login(one) == plain(&one.id) && !reads(one)).count();
        let counts = others.iter().filter(|reader| unknown > 0 || !reader.is_admin);
        let strangers = Vec::from_iter(counts.map(|reader| reader.login.as_str()));
        if strangers.len() > unknown {
            return refuse(format!(
                "accounts that the course does not know can read the repository ({}); list markers as `staff` under [host] \
                 in course.toml, and give students a `username` in the roster",
                list(&strangers)
            ));
        }
        Ok(())
    }
}
