//! `grade gradescope`: an autograder to upload.

use super::options::CourseArgs;
use super::results_folder::{say, warn};
use super::self_check::SelfCheck;
use crate::assignment::Assignment;
use crate::execute::device::Choice;
use crate::gradebook::results::grades_without_gpu;
use crate::intake::course;
use crate::judge::Allowance;
use crate::model::result::number;
use crate::util::error::{Error, Exit, OrTrouble};
use crate::util::files;
use crate::workflow::pipeline::{ToolOptions, Tools};
use crate::workflow::scaffold::InstallFrom;
use crate::workflow::scaffold::gradescope::{self, GraderSource};
use std::path::PathBuf;

/// Ubuntu 22.04 has glibc 2.35.
const BASE_IMAGE_GLIBC: u32 = 35;

#[derive(clap::Args)]
pub struct Args {
    /// The assignment's id, as `grade list` shows it
    #[arg(long, value_name = "ID")]
    assignment: String,
    /// The zip to write
    #[arg(value_name = "FILE", default_value = "autograder.zip")]
    file: PathBuf,
    /// Have setup.sh get grade from a release's .whl or .tar.gz or a git repository [default: pack this binary]
    #[arg(long, value_name = "URL")]
    install_from: Option<InstallFrom>,
    /// Run submissions even if Gradescope's container cannot contain them; they could then forge their score
    #[arg(long)]
    allow_uncontained: bool,
    /// Say that you handle lateness in Gradescope; the autograder never applies the course's late policy
    #[arg(long)]
    lateness_in_gradescope: bool,
    /// Say that scores may go out without the cases that only a GPU can run
    #[arg(long)]
    without_gpu: bool,
    /// Never download nvcc to try your own assignment's solution
    #[arg(long, env = "GRADE_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    offline: bool,
    #[command(flatten)]
    course: CourseArgs,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let assignment = args.course.open()?.assignment(&args.assignment)?;
    args.course.check_not_below(&assignment.id)?;
    assignment.check_is_verified()?;
    if let Some(criterion) = assignment.plan.criteria.iter().find(|criterion| crate::judge::is_timed(criterion)) {
        return Err(Error::usage(format!(
            "{} scores speed, which needs a GPU, so no submission could get a score\n  remedy: take `speed` out of the rubric, or make that criterion manual",
            criterion.id
        )));
    }
    if !args.lateness_in_gradescope
        && course::settings(args.course.folder())?.is_some_and(|settings| settings.charges_lateness(&assignment.id))
    {
        return Err(Error::usage(
            "course.toml charges for late work, but the autograder would give it full points\n  \
             remedy: set the due dates and any penalty in Gradescope, and add --lateness-in-gradescope",
        ));
    }
    if assignment.plan.has_gpu_cases() && !args.without_gpu && !grades_without_gpu(args.course.folder())? {
        return Err(Error::usage(format!(
            "Gradescope has no GPU, so code that fails only the largest cases of {} would get full points\n  \
             remedy: add --without-gpu to accept that",
            assignment.id
        )));
    }
    if args.file.symlink_metadata().is_ok() && !gradescope::is_autograder(&args.file) {
        let file = args.file.display();
        return Err(Error::usage(format!(
            "{file} exists, and is no autograder of grade's\n  remedy: name another file"
        )));
    }
    let tools =
        ToolOptions { backend: Choice::Sim, offline: args.offline, allow_uncontained: false, architecture: None };
    let self_check = SelfCheck { assignment: &assignment, passed: None };
    self_check.on_the_simulator(true, Allowance::default(), || Tools::open(tools.for_assignment(&assignment)))?;
    let grader = match &args.install_from {
        Some(from) => GraderSource::Installed(from),
        None => GraderSource::Binary(this_binary()?),
    };
    files::write(&args.file, &gradescope::zip(&assignment, grader, args.allow_uncontained)?)?;
    say(&format!("wrote {}, which holds the hidden cases and is not for students", args.file.display()))?;
    explain_points(&assignment)?;
    Ok(Exit::Success)
}

fn this_binary() -> Result<Vec<u8>, Error> {
    let binary = std::env::current_exe().and_then(std::fs::read).or_trouble("read the grade binary")?;
    if !cfg!(target_arch = "x86_64") {
        warn("Gradescope runs on x86-64, and this binary does not; pass --install-from");
    } else if let Some(minor) = gradescope::glibc_needed(&binary).filter(|&minor| minor > BASE_IMAGE_GLIBC) {
        warn(&format!(
            "this binary needs glibc 2.{minor}, which Ubuntu 22.04 lacks; choose a newer base image, or pass --install-from"
        ));
    }
    Ok(binary)
}

fn explain_points(assignment: &Assignment) -> Result<(), Error> {
    let criteria = &assignment.rubric.criteria;
    let sum = |manual| number(criteria.iter().filter(|it| it.manual == manual).map(|it| it.points).sum());
    say(&format!("in Gradescope's outline, give the autograder {} points and manual grading {}", sum(false), sum(true)))
}
