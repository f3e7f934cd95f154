//! `grade export`

use super::results_folder::{ResultsFolder, print, warn};
use crate::gradebook::export::worksheet::{COLUMN, WORKSHEET};
use crate::gradebook::export::{FORMATS, Flag, Flags, Format, Options, Reader, export, known_grades, moodle};
use crate::gradebook::gate::Purpose;
use crate::util::error::{Error, Exit};
use crate::util::table::Table;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    folder: ResultsFolder,
    #[arg(long, value_enum)]
    format: Format,
    /// Only this student; gradescope and classroom50 need it when there are several
    #[arg(long, value_name = "ID")]
    student: Option<String>,
    #[command(flatten)]
    flags: FormatFlags,
    /// Give the points so far where only the marks of manual criteria are pending
    #[arg(long)]
    so_far: bool,
    /// Take a worksheet's row for the student's even if only its name, id or running number fits
    #[arg(long, requires = "worksheet")]
    match_names: bool,
    /// Also replace a grade that did not come from here
    #[arg(long)]
    overwrite: bool,
}

/// The flags that the formats name.
struct FormatFlags(Flags);

fn all_flags() -> impl Iterator<Item = &'static Flag> {
    BTreeMap::from_iter(FORMATS.iter().flat_map(|format| format.flags).map(|flag| (flag.name, flag))).into_values()
}

impl clap::Args for FormatFlags {
    fn augment_args(command: Command) -> Command {
        command.args(all_flags().map(|flag| {
            let arg = Arg::new(flag.name).long(flag.name).help(flag.help);
            match flag.value {
                Some(name) => arg.value_name(name).value_parser(clap::value_parser!(OsString)),
                None => arg.action(ArgAction::SetTrue),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for FormatFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = all_flags().filter(|flag| matches.value_source(flag.name) == Some(ValueSource::CommandLine));
        let value = |flag: &Flag| flag.value.and_then(|_| matches.get_one::<OsString>(flag.name)).cloned();
        Ok(Self(given.map(|flag| (flag.name, value(flag).unwrap_or_default())).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| self.0.extend(given.0))
    }
}

pub fn run(args: Args) -> Result<Exit, Error> {
    let FormatFlags(flags) = args.flags;
    args.format.check(&flags)?;
    let worksheet = flags.get(WORKSHEET.name).map(|path| Table::read(Path::new(path))).transpose()?;
    let store = args.folder.store_for_leaving()?;
    let options = Options {
        ours: (args.format.reader == Reader::Lms && !args.overwrite).then(|| known_grades(&store)).transpose()?,
        student: args.student,
        worksheet,
        column: flags.get(COLUMN.name).map(|heading| heading.to_string_lossy().into_owned()),
        out_of: moodle::out_of(&flags)?,
        purpose: if args.so_far { Purpose::SoFar } else { Purpose::Final },
        match_names: args.match_names,
        flags,
        ..Options::default()
    };
    let done = export(&store, args.format, &options)?;
    print(&done.bytes)?;
    done.warnings.iter().for_each(|warning| warn(warning));
    Ok(done.exit)
}
