//! The lateness of a hand-in that is only files: a folder, an archive or an upload to Canvas or Moodle.

use super::choice::Rules;
use super::collect::{Collected, Collector, Run};
use super::{Group, Lateness, renames};
use crate::intake::source::git::Topic;
use crate::intake::source::{self, HandIn, NotFetched, Place};
use crate::model::result::Open;
use crate::model::snapshot::Snapshot;
use crate::util::text::file_name;
use jiff::Timestamp;
use jiff::civil::DateTime;

impl Collector<'_> {
    pub(super) fn date_files(
        &self,
        group: &Group,
        rules: &Rules,
        run: &Run,
        collected: &mut Collected,
    ) -> Result<(), NotFetched> {
        let now = Timestamp::now();
        let files = source::fetch(&HandIn::new("", None, group.place.clone()), self.selection);
        let may_lack_the_work = match &files {
            Ok(files) => Topic::of_files(files, self.selection) < Topic::Ours || self.selection.asks_for_main(),
            Err(why) => why.is_nothing(),
        };
        collected.submission.doubts.extend((may_lack_the_work && rules.is_running(now)).then_some(Open::LateDays));
        if files.as_ref().is_err_and(NotFetched::is_nothing) {
            return Ok(());
        }
        let path = self.course.own_file(group, "json");
        // Grading will say why files cannot be read. A marker may then give points for them, so they are dated too.
        let unread = || format!("unread {}", file_name(&group.place.origin()));
        let digest = files.as_ref().map_or_else(|_| unread(), Snapshot::digest);
        if self.course.earlier_rounds(group).find_map(|graded| graded.digest).as_ref() == Some(&digest) {
            return Err(NotFetched::nothing(super::rounds::UNCHANGED));
        }
        let mut record = renames::record_of_files(group, &path, &digest, &run.records)?;
        let seen = match files {
            Ok(_) => *record.files.entry(digest.clone()).or_insert(run.refresh.time()),
            // Without their contents, nothing proves that the files of an earlier look were these.
            Err(_) => record.decisions.iter().find(|made| made.work == digest).map_or(now, |made| made.at),
        };

        let is_extended = rules.deadline.is_some_and(|deadline| deadline.extended);
        if group.late_in_canvas == Some(false) && !record.on_time.contains(&digest) {
            record.on_time.push(digest.clone());
        }
        let most = if record.on_time.contains(&digest) { 0 } else { rules.days_late(seen) };
        // Canvas knows nothing of an extension, the grace or a later round.
        let has_more_time = is_extended || rules.policy.grace_minutes > 0 || self.course.is_a_resubmission();
        let is_surely_late = group.late_in_canvas == Some(true) && !has_more_time;
        let days_late = |at: Option<&DateTime>| Some(rules.days_late(self.course.zone.to_timestamp(*at?).ok()?));
        let (first, last) = (days_late(group.attempts.first()), days_late(group.attempts.last()).unwrap_or(0));
        let least = u32::from(is_surely_late).max(last).min(most);
        let cost = |days| rules.policy.cost(days, rules.max_points);
        let had_files_on_time = !record.on_time.is_empty() || record.files.values().any(|at| rules.days_late(*at) == 0);
        // Where lateness is free nobody was asked about an earlier download's time, so its files passed for on time.
        let is_undated =
            matches!(group.place, Place::Members { .. }) && group.late_in_canvas.is_none() && first.is_none();
        let passed_for_on_time = is_undated && !rules.policy.charges() && record.files.values().any(|at| *at < seen);
        let replaces_files = (had_files_on_time || passed_for_on_time) && !rules.policy.covers(most);
        let replaces_an_attempt =
            (first == Some(0) && !rules.policy.covers(least) || replaces_files) && !rules.policy.replaces_on_time;
        // Late files must not take the place of what the student's repository had on time.
        let own_place = self.course.find(&group.members[0].id).map(|(_, own)| &own.place);
        let has_a_rival = group.is_elsewhere && matches!(own_place, Some(Place::Remote(_)));
        let doubt = if self.course.is_scheduled() {
            let matters = cost(least) != cost(most) || (has_a_rival && most > 0);
            replaces_an_attempt.then_some(Open::LateAttempt).or(matters.then_some(Open::UnknownTime))
        } else {
            (rules.policy.penalty(u32::MAX) != (0.0, 0.0)).then_some(Open::NoDeadline)
        };
        let decision = record.decide(&digest, rules.deadline, doubt.is_some(), self.deciding);
        let is_done = rules.deadline.is_none() || rules.days_late(now) > 0;
        self.course.record_members(group, &mut record, is_done);
        record.write(&path)?;

        let submission = &mut collected.submission;
        submission.days_late = match decision.as_ref().map(|decision| decision.lateness) {
            None | Some(Lateness::Least) => least,
            Some(Lateness::Most) => most,
            Some(Lateness::Days(days)) => days,
        };
        submission.doubts.extend(doubt.filter(|_| decision.is_none()));
        let student = &group.members[0];
        let may_be_extended = group.is_elsewhere
            && self.course.may_extend_under_another_id(
                &student.id,
                student.name.as_ref(),
                group.late_in_canvas == Some(true),
            );
        let doubts = [
            (may_be_extended && !is_extended, Open::StrayExtension),
            (rules.is_replaceable(submission.days_late, now), Open::Replaceable),
            (rules.is_slipping(now), Open::SlipDays),
        ];
        submission.doubts.extend(doubts.into_iter().filter_map(|(applies, doubt)| applies.then_some(doubt)));
        submission.decision = decision.map(|decision| decision.describe());
        Ok(())
    }
}
