//! `grade new`: the skeleton of an assignment, or a built-in rubric to edit.

use super::options::CourseArgs;
use super::results_folder::say;
use crate::assignment::Catalog;
use crate::judge::RULES;
use crate::util::error::{Error, Exit};
use crate::workflow::scaffold::{skeleton, write_new};

#[derive(clap::Args)]
pub struct Args {
    /// The new assignment's id
    id: String,
    /// Write only a copy of this built-in assignment's rubric, to edit
    #[arg(long)]
    rubric: bool,
    #[command(flatten)]
    course: CourseArgs,
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let files = if args.rubric {
        let built_in = Catalog::built_in(RULES).assignment(&args.id)?;
        [(format!("rubrics/{}.toml", built_in.id), built_in.rubric_text.into_bytes())].into()
    } else {
        skeleton::files(&args.course.open()?, &args.id)?
    };
    write_new(args.course.folder(), &files)?;
    files.keys().try_for_each(|path| say(&format!("wrote {path}")))?;
    say(&format!("`grade verify --assignment {}` in the course folder checks them", args.id))?;
    Ok(Exit::Success)
}
