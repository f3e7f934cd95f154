//! `grade adopt`: an assignment from a course's own starter, solution and commands.

use super::options::{CheckArgs, CourseArgs, MachineArgs};
use super::results_folder::{say, warn};
use super::verify;
use crate::assignment::{Assignment, Catalog};
use crate::judge::RULES;
use crate::judge::Survey;
use crate::util::error::{Error, Exit, OrTrouble, Trouble};
use crate::util::scratch::Scratch;
use crate::workflow::adopt::{Draft, Folders};
use crate::workflow::pipeline::{Grader, Tools};
use crate::workflow::scaffold::{check_new_id, write_new};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The new assignment's id
    #[arg(long, value_name = "ID")]
    assignment: String,
    /// What students get
    #[arg(long, value_name = "DIR")]
    starter: PathBuf,
    /// Your solution: a filled-in copy of the starter, or only the files that differ
    #[arg(long, value_name = "DIR")]
    solution: PathBuf,
    /// One test, as you run it today in the built folder; may be repeated [default: the program without arguments]
    #[arg(long, value_name = "COMMAND")]
    run: Vec<String>,
    #[command(flatten)]
    course: CourseArgs,
    #[command(flatten)]
    checks: CheckArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

pub fn run(mut args: Args) -> Result<Exit, Error> {
    args.checks.full = true;
    check_new_id(&args.course.open()?, &args.assignment)?;
    let folders = Folders::read(&args.starter, &args.solution)?;
    let tools = Tools::open(args.machine.tools())?;
    let mut draft = Draft::infer(&args.assignment, folders, &args.run, &tools.compiler.toolchain)?;
    let seed = args.checks.seed.map_or_else(|| getrandom::u32().map(u64::from).or_trouble("draw a seed"), Ok)?;
    let (tools, old_standard) = (Ok(tools), draft.take_old_standard());
    let mut survey = args.survey(&draft, &tools, seed);
    if matches!(survey, Err(Error::Usage(_))) && old_standard.is_some() {
        let flags = draft.spec.flags.clone();
        draft.spec.flags.extend(old_standard);
        survey = args.survey(&draft, &tools, seed).or_else(|_| {
            draft.spec.flags = flags;
            survey
        });
    }
    // A solution that has yet to run must not leave the assignment without any tolerance.
    draft.refine(survey.as_ref().unwrap_or(&Survey { has_pictures: true, ..Survey::default() }));
    write_new(args.course.folder(), &draft.files())?;
    tell(&draft, survey.as_ref().ok())?;

    let id = &draft.id;
    let mend = format!(
        "edit assignments/{id}/assignment.toml or the files beside it, and run `grade verify --assignment {id}`"
    );
    let verified = survey.and_then(|_| {
        verify::verify(&args.course.open()?.assignment(id)?, &tools, (&args.checks, &args.machine), &[], seed)
    });
    if verified == Ok(Exit::Success) {
        verify::record_success(&args.course, id)?;
    }
    match &verified {
        Ok(Exit::Success) => say(&format!(
            "The solution passes and the starter earns nothing. `grade --assignment {id} --class DIR` grades a class."
        ))?,
        Err(Error::Trouble(_)) => warn(&format!(
            "the assignment is written but not verified. A test that is too large for the simulator needs `size = \"gpu\"`; {mend}"
        )),
        _ => warn(&format!("the assignment is written but grades no class yet; {mend}")),
    }
    verified
}

impl Args {
    fn survey(&self, draft: &Draft, tools: &Result<Tools, Trouble>, seed: u64) -> Result<Survey, Error> {
        let trial = Scratch::new()?;
        write_new(trial.path(), &draft.files())?;
        let shortened =
            |error: Error| Error::usage(error.to_string().replace(&format!("{}/", trial.path().display()), ""));
        let assignment: Assignment = Catalog::open(trial.path(), RULES)?.assignment(&draft.id).map_err(shortened)?;
        Grader::new(&assignment, tools, self.checks.options(&self.machine, seed, 1)).judge()?.survey()
    }
}

fn tell(draft: &Draft, survey: Option<&Survey>) -> Result<(), Error> {
    let (id, spec) = (&draft.id, &draft.spec);
    let or_none = |words: &[String]| if words.is_empty() { "none".to_owned() } else { words.join(" ") };
    say(&format!("Wrote assignments/{id}/ and rubrics/{id}.toml."))?;
    say(&format!("  The student's files: {}", or_none(&spec.student_files)))?;
    say(&format!("  The course's sources: {}", or_none(&spec.sources)))?;
    say(&format!("  Flags: {}, from {}", or_none(&spec.flags), draft.origin))?;
    let Some(survey) = survey else {
        return say("  The solution has not run, so `tolerance` and each test's `size` are not fitted to it.");
    };
    for (test, seen) in draft.tests.iter().zip(&survey.tests) {
        let hidden =
            if test.is_hidden() { " (hidden, since it needs files that only the solution's folder has)" } else { "" };
        say(&format!(
            "  {}, `{}`{hidden}, is decided by {}",
            test.name,
            test.line,
            or_none(&[seen.compared.join(", ")])
        ))?;
        if survey.tests.iter().all(|any| !any.needs_kernels) {
            warn(&format!(
                "{} passes without any kernel; if it has a result, print it, write it to a file, or check it after `&&`",
                test.name
            ));
        }
        for file in &seen.unsteady {
            warn(&format!(
                "{file} differs between two runs of the solution, so {} goes to a person; raise `tolerance`, check it after `&&`, or name it in `ignore`",
                test.name
            ));
        }
    }
    say("  The key `ignore` takes out a line or file that right answers may differ in.")?;
    if survey.tests.iter().any(|seen| seen.typical.is_some()) {
        let (absolute, relative) = (spec.tolerance.absolute, spec.tolerance.relative);
        say(&format!(
            "  A guess: fractions may be off by {absolute:e} + {relative:e} of their size. The key is `tolerance`; a test with smaller values has its own `absolute`."
        ))?;
    }
    if survey.has_pictures {
        say("  A guess: each colour of a pixel may be off by 1. The key is `tolerance.pixel`.")?;
    }
    say("  A guess: the tests are worth 10 points, in equal shares. The rubric says so.")
}
