//! Whatever an instructor does in whatever order, a number that leaves is the one that a plain model works out afresh.

use super::{Course, RIGHT, WRONG, backdated};
use crate::classes::kit::Repository;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const IDS: [&str; 3] = ["ana", "ben", "cy"];

#[derive(Debug, Clone, Copy)]
enum Step {
    Push {
        student: usize,
        is_right: bool,
    },
    Collect,
    Grade {
        only: Option<usize>,
        how: &'static str,
    },
    EditRubric {
        square: f64,
        essay: f64,
    },
    EditPenalty(f64),
    /// Grants or withdraws an extension that is still running.
    Extend(usize),
    Mark {
        student: usize,
        share: f64,
    },
    Release {
        with_reason: bool,
    },
}

fn step() -> impl Strategy<Value = Step> {
    let student = || 0..IDS.len();
    let how = select(&["", "", "--quick", "--class repos"][..]);
    prop_oneof![
        3 => (student(), any::<bool>()).prop_map(|(student, is_right)| Step::Push { student, is_right }),
        2 => Just(Step::Collect),
        5 => (prop::option::weighted(0.3, student()), how).prop_map(|(only, how)| Step::Grade { only, how }),
        1 => (select(&[2.0, 4.0][..]), select(&[2.0, 4.0][..])).prop_map(|(square, essay)| Step::EditRubric { square, essay }),
        1 => select(&[0.0, 25.0, 50.0][..]).prop_map(Step::EditPenalty),
        1 => student().prop_map(Step::Extend),
        4 => (student(), select(&[0.5, 1.0][..])).prop_map(|(student, share)| Step::Mark { student, share }),
        2 => any::<bool>().prop_map(|with_reason| Step::Release { with_reason }),
    ]
}

/// A version's number among the student's, and the essay's maximum.
type Seen = (Option<usize>, f64);

#[derive(Default)]
struct Student {
    /// Whether each version is right.
    pushed: Vec<bool>,
    on_time: usize,
    collected: usize,
    is_extended: bool,
    /// What the stored result is about.
    graded: Seen,
    mark: Option<(f64, Seen)>,
    told: Option<f64>,
}

impl Student {
    fn counting(&self) -> Option<usize> {
        if self.on_time > 0 && !self.is_extended { self.on_time.checked_sub(1) } else { self.collected.checked_sub(1) }
    }
}

struct World {
    course: Course,
    repositories: [Repository; 3],
    deadline: Timestamp,
    students: [Student; 3],
    square: f64,
    essay: f64,
    percent: f64,
}

impl World {
    /// Ana is right and Ben wrong on time, Cy has nothing yet, and all are graded and marked.
    fn new() -> Self {
        let course = Course::new();
        course.rubric(4.0, Some(2.0));
        let (repositories, students) = (course.enrol(IDS), Default::default());
        let mut world =
            Self { course, repositories, deadline: Timestamp::MIN, students, square: 4.0, essay: 2.0, percent: 25.0 };
        for student in 0..2 {
            world.take(Step::Push { student, is_right: student == 0 });
            (world.students[student].on_time, world.students[student].collected) = (1, 1);
        }
        world.deadline = world.course.pass_deadline("");
        world.grade_and_mark();
        world
    }

    fn grade_and_mark(&mut self) {
        self.take(Step::Grade { only: None, how: "" });
        (0..IDS.len()).for_each(|student| self.take(Step::Mark { student, share: 1.0 }));
    }

    /// `None` where no number can be right yet.
    fn afresh(&self, student: &Student) -> Option<f64> {
        let version = student.counting();
        let essay = match student.mark {
            Some((points, seen)) if seen == (version, self.essay) => points,
            _ => return None,
        };
        let square = if version.is_some_and(|version| student.pushed[version]) { self.square } else { 0.0 };
        let percent = if version.is_some_and(|version| version >= student.on_time) { self.percent } else { 0.0 };
        (!student.is_extended).then_some((square + essay) * (100.0 - percent) / 100.0)
    }

    fn write_settings(&self) {
        let extended = IDS.iter().zip(&self.students).filter(|(_, student)| student.is_extended);
        let extensions: String = extended.map(|(id, _)| format!("{{ student = '{id}', days = 2 }},")).collect();
        self.course.settings(self.deadline, &format!("extensions = [{extensions}]"));
        self.course.edit("course.toml", "percent_per_day = 25", &format!("percent_per_day = {}", self.percent));
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Push { student, is_right } => {
                let pushed = &mut self.students[student].pushed;
                backdated(
                    &self.repositories[student],
                    &format!("{}// {}\n", if is_right { RIGHT } else { WRONG }, pushed.len()),
                );
                pushed.push(is_right);
            }
            Step::Collect => {
                self.course.run("collect --assignment sq").expect(0);
                self.students.iter_mut().for_each(|student| student.collected = student.pushed.len());
            }
            Step::Grade { only, how } => {
                let named = only.map(|student| format!("--student {}", IDS[student])).unwrap_or_default();
                self.course.grade(&format!("{how} {named}")).expect(0);
                for (_, student) in
                    self.students.iter_mut().enumerate().filter(|(at, _)| only.is_none_or(|only| only == *at))
                {
                    if student.is_extended || student.collected == 0 || self.percent > 0.0 {
                        student.collected = student.pushed.len();
                    }
                    student.graded = (student.counting(), self.essay);
                }
            }
            Step::EditRubric { square, essay } => {
                (self.square, self.essay) = (square, essay);
                self.course.rubric(square, Some(essay));
            }
            Step::EditPenalty(percent) => {
                self.percent = percent;
                self.write_settings();
            }
            Step::Extend(student) => {
                self.students[student].is_extended ^= true;
                self.write_settings();
            }
            Step::Mark { student, share } => {
                let seen = self.students[student].graded;
                self.course.mark(IDS[student], "essay", share * seen.1);
                self.students[student].mark = Some((share * seen.1, seen));
            }
            Step::Release { with_reason } => {
                self.course.on_results(if with_reason { "release --reason mended --everyone" } else { "release" });
                (0..IDS.len()).for_each(|student| self.check_report(student));
            }
        }
    }

    fn check_report(&mut self, at: usize) {
        let Ok(report) =
            std::fs::read_to_string(self.course.path(&format!("grades/sq/_release/{}/report.md", IDS[at])))
        else {
            return;
        };
        let told = report.split("**").nth(1).and_then(|total| total.split(' ').next()?.parse().ok());
        if told != self.students[at].told {
            assert_eq!(told, self.afresh(&self.students[at]), "released to {}", IDS[at]);
            self.students[at].told = told;
        }
    }

    /// Gives how many numbers left.
    fn check_exports(&self) -> usize {
        let check = |(id, student): (&&str, &Student)| {
            let right = self.afresh(student);
            let numbers = [self.course.exported(id), self.course.json("gradescope", id).0["score"].as_f64()];
            assert!(
                numbers.iter().all(|number| number.is_none() || *number == right),
                "{id}: {numbers:?}, not {right:?}"
            );
            usize::from(numbers[0].is_some())
        };
        IDS.iter().zip(&self.students).map(check).sum()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default() })]

    #[test]
    #[ignore = "slow"]
    fn no_number_leaves_that_differs_from_one_worked_out_afresh(steps in prop::collection::vec(step(), 20)) {
        let mut world = World::new();
        prop_assert_eq!(world.check_exports(), IDS.len() - 1);
        for step in steps {
            println!("{step:?}");
            world.take(step);
            world.check_exports();
        }
        // A gate that let nothing through would pass so far.
        world.students.iter_mut().for_each(|student| student.is_extended = false);
        world.write_settings();
        world.take(Step::Push { student: 2, is_right: true });
        world.take(Step::Collect);
        // Ben may have late work that could earn more.
        let on_time = world.repositories[1].git(&["rev-list", "--max-parents=0", "HEAD"]);
        world.course.run(&format!("collect --assignment sq --student ben --ref {on_time}")).expect(0);
        world.grade_and_mark();
        world.take(Step::Release { with_reason: true });
        prop_assert_eq!(world.check_exports(), IDS.len());
        prop_assert!(world.students.iter().all(|student| student.told == world.afresh(student)));
    }
}
