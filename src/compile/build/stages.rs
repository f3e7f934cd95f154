//! Runs the stages by which nvcc compiles a CUDA file, those for the host beside those for the device.
//!
//! nvcc runs them one after another, although only the last needs the work of both sides. `--dryrun` gives the
//! commands as nvcc would hand them to a shell.

use std::ffi::OsString;
use std::path::Path;

/// The side that comes first makes up a name for the module, and the other reads it. Without this, both read it.
const NAMES_THE_MODULE: &str = " --gen_module_id_file ";
const HOST_SIDE: [Stage; 2] = [Stage::Makes("cpp4.ii"), Stage::Runs("cudafe++")];
const DEVICE_SIDE: [Stage; 4] =
    [Stage::Makes("cpp1.ii"), Stage::Makes("ptx"), Stage::Runs("ptxas"), Stage::Runs("fatbinary")];

#[derive(Clone, Copy)]
enum Stage {
    /// By the suffix of its output.
    Makes(&'static str),
    Runs(&'static str),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Stages {
    pub environment: Vec<(OsString, OsString)>,
    /// It prints what nvcc would, in the same order, and exits as the first stage that fails in nvcc's order.
    pub script: String,
}

impl Stages {
    /// From the dry run for the file `NAME.cu`. `None` if it shows any other stages than the usual seven.
    pub fn of(dry_run: &str, name: &str) -> Option<Self> {
        let (mut environment, mut commands) = (Vec::new(), Vec::new());
        for line in dry_run.lines() {
            let line = line.strip_prefix("#$ ")?;
            let is_variable = |word: &str| word.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'_');
            match line.split_once('=').filter(|(word, _)| is_variable(word)) {
                Some((variable, value)) if commands.is_empty() => environment.push((variable.into(), value.into())),
                _ => commands.push(line),
            }
        }
        let are = |commands: &[&str], stages: &[Stage]| {
            let is = |(command, stage): (&&str, &Stage)| match stage {
                Stage::Makes(suffix) => command.trim_end().ends_with(&format!(" -o \"{name}.{suffix}\"")),
                Stage::Runs(program) => command.split(' ').next() == Some(*program),
            };
            commands.len() == stages.len() && commands.iter().zip(stages).all(is)
        };
        let (last, sides) = commands.split_last().filter(|(last, _)| are(&[**last], &[Stage::Makes("o")]))?;
        let orders: [(&[Stage], &[Stage]); 2] = [(&HOST_SIDE, &DEVICE_SIDE), (&DEVICE_SIDE, &HOST_SIDE)];
        let (first, second) = orders.into_iter().find_map(|(first, second)| {
            sides.split_at_checked(first.len()).filter(|sides| are(sides.0, first) && are(sides.1, second))
        })?;
        let [first, second] = [first, second].map(|side| side.join(" &&\n"));
        let first = first.contains(NAMES_THE_MODULE).then(|| first.replace(NAMES_THE_MODULE, " "))?;
        let script = format!(
            "{{ {second}\n}} >second.log 2>&1 &\n{first} || exit\n\
             wait $!\nstatus=$?\ncat second.log >&2\n[ $status = 0 ] || exit $status\n{last}\n"
        );
        Some(Self { environment, script })
    }
}

/// The name of the module that is compiled from `NAME.cu` in `folder`, in nvcc's own form.
pub fn module_id(folder: &Path, name: &str) -> String {
    let (place, file) = (blake3::hash(folder.as_os_str().as_encoded_bytes()).to_hex(), format!("{name}_cu"));
    format!("_{}_{}_{file}_00000000", &place[..8], file.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    /// Each stage says its name, and fails if that is among `FAILING`.
    const PRELUDE: &str = "#!/bin/sh\nname=$(basename $0); echo $name >&2\n\
                           case $FAILING in *$name*) exit ${#name};; esac\n";
    const HOST: &str = "#$ cpp -o \"a.cpp4.ii\" \n#$ cudafe++ ID a.cpp4.ii\n";
    const DEVICE: &str = "#$ cpp -o \"a.cpp1.ii\"\n#$ cicc ID -o \"a.ptx\"\n#$ ptxas -arch=sm_90\n#$ fatbinary -64\n";

    fn dry_run(first: &str, second: &str, failing: &str) -> String {
        let first = first.replace(" ID ", NAMES_THE_MODULE);
        format!("#$ FAILING={failing}\n{first}{second}#$ gcc -o \"a.o\" \n")
    }

    fn run(dry_run: &str) -> (Option<i32>, String) {
        let (folder, Stages { environment, script }) =
            (tempfile::tempdir().unwrap(), Stages::of(dry_run, "a").unwrap());
        assert!(!script.contains(NAMES_THE_MODULE));
        let install =
            "for name in cpp cudafe++ cicc ptxas fatbinary gcc; do printf %s \"$1\" >$name; chmod +x $name; done";
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{install}\nPATH=.:$PATH\n{script}"), "sh", PRELUDE]);
        let output = shell.envs(environment).current_dir(&folder).output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap().trim().replace('\n', " "))
    }

    #[test]
    fn words_and_status_are_those_of_the_stages_in_nvccs_order() {
        for (first, second, failing, status, words) in [
            (HOST, DEVICE, "", 0, "cpp cudafe++ cpp cicc ptxas fatbinary gcc"),
            (DEVICE, HOST, "", 0, "cpp cicc ptxas fatbinary cpp cudafe++ gcc"),
            (HOST, DEVICE, "cudafe++ cicc", 8, "cpp cudafe++"),
            (HOST, DEVICE, "ptxas", 5, "cpp cudafe++ cpp cicc ptxas"),
            (DEVICE, HOST, "cudafe++ cicc", 4, "cpp cicc"),
        ] {
            assert_eq!(run(&dry_run(first, second, failing)), (Some(status), words.to_owned()));
        }
    }

    #[test]
    fn stages_that_are_not_the_usual_ones_are_left_to_nvcc() {
        let usual = dry_run(HOST, DEVICE, "");
        for other in
            [usual.replace("#$ ptxas", "#$ nvlink"), format!("{usual}#$ rm a.o\n"), format!("warning\n{usual}")]
        {
            assert_eq!(Stages::of(&other, "a"), None);
        }
    }
}
