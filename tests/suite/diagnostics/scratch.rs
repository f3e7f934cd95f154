//! `--keep-scratch`.

use crate::classes::kit::{assert_has, grade};
use crate::gate::{Course, GRADE, RIGHT};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

#[test]
#[ignore = "slow"]
fn kept_folders_are_named_private_filled_and_not_swept_at_once() {
    let (course, temporary) = (Course::new(), TempDir::new().unwrap());
    course.write("ana/kernel.cu", RIGHT);
    let run = |keep| {
        let environment = [("TMPDIR", temporary.path().to_str().unwrap()), ("GRADE_KEEP_SCRATCH", keep)];
        grade(&course.path(""), &format!("{GRADE} ana"), &environment).expect(0).err
    };
    let left = || Vec::from_iter(temporary.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(!run("0").contains("kept") && left().is_empty());

    // The stored result would leave nothing to look at.
    let said = run("1");
    let (kept, named) = (left(), said.split_once("days, as ").unwrap().1.split_once('*').unwrap().0);
    let mut files = walkdir::WalkDir::new(temporary.path()).into_iter().flatten();
    assert!(files.any(|file| file.file_name() == "kernel.cu"));
    for folder in &kept {
        assert!(folder.to_str().unwrap().starts_with(named) && folder.metadata().unwrap().mode() & 0o007 == 0);
        std::fs::File::open(folder).unwrap().set_modified(SystemTime::now() - Duration::from_hours(48)).unwrap();
    }
    run("");
    assert_eq!(left().len(), kept.len());
}

#[test]
fn the_flags_reach_slurms_tasks_whose_logs_stay() {
    let (course, temporary) = (Course::new(), TempDir::new().unwrap());
    course.write("class/ana/kernel.cu", RIGHT);
    let sbatch = r#"for it; do case $it in --test-only) exit ;; --output=*) log=${it#*=} ;; esac; done
        SLURM_ARRAY_TASK_ID=0 sh >"$log" 2>&1; echo 17"#;
    for (name, script) in [("sbatch", sbatch), ("squeue", ""), ("scancel", "")] {
        course.write(&format!("../slurm/{name}"), &format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(course.path("../slurm").join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", course.path("../slurm").display(), std::env::var("PATH").unwrap());
    let environment = [("PATH", &*path), ("TMPDIR", temporary.path().to_str().unwrap())];
    let arguments = format!("{GRADE} --class class --quick --slurm -v --keep-scratch");
    let said = grade(&course.path(""), &arguments, &environment).expect(0).err;
    assert_has(&said, &["grade::command: exited with status 0", "&& sbatch "]);
    let logs = said.split_once("logs are kept in ").unwrap().1.lines().next().unwrap();
    let log = course.read(&format!("{logs}/round-1-task-%a.log"));
    assert_has(&log, &["scratch folders are kept", "{id=ana}: grade::verdict: square passed"]);
}
