//! Deadlines, and what it costs to miss them.

use jiff::civil::{Date, DateTime, time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LatePolicy {
    /// Of the points earned.
    #[serde(deserialize_with = "percentage")]
    pub percent_per_day: f64,
    pub points_per_day: f64,
    /// Anything later earns nothing.
    pub max_days: Option<u32>,
    pub grace_minutes: u32,
    pub unproven: Unproven,
    /// A late version counts even if there is one on time.
    pub replaces_on_time: bool,
    /// Late days that cost nothing: in `course.toml` for the term, and in a group's own policy for one hand-in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slip_days: Option<u32>,
    #[serde(skip_serializing)]
    pub slip_days_per_assignment: Option<u32>,
}

/// `0.1` more likely means a tenth than a thousandth, so less than 1% needs its sign.
fn percentage<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Integer(percent) => Ok(percent as f64),
        toml::Value::Float(percent) if 0.0 < percent && percent < 1.0 => Err(D::Error::custom(format!(
            "{percent} may be a share or a percentage; write {} or \"{percent}%\"",
            crate::model::result::number(percent * 100.0)
        ))),
        toml::Value::Float(percent) => Ok(percent),
        other => {
            let percent = other.as_str().and_then(|text| text.trim().strip_suffix('%')?.trim().parse().ok());
            percent.ok_or_else(|| D::Error::custom("this is no percentage"))
        }
    }
}

/// What to do when all that is known of a push is that it lay between two looks at the repository.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unproven {
    /// Charge the lateness that is certain, and leave the rest to the instructor.
    #[default]
    Flag,
    /// Go by the time the commit was first seen.
    Late,
}

/// In days. A policy under which such work still earns something has no end.
const FAR_TOO_LATE: u32 = 1000;

impl LatePolicy {
    /// Whether work that is `days` late lies in the late days: it earns something, and some day work no longer will.
    pub fn is_running(&self, days: u32, max_points: f64) -> bool {
        days > 0 && self.earns(days, max_points) && !self.earns(FAR_TOO_LATE, max_points)
    }

    /// Whether work that is `days` late can keep any of `max_points`.
    pub fn earns(&self, days: u32, max_points: f64) -> bool {
        let (percent, points) = self.penalty(days);
        percent < 100.0 && (points == 0.0 || points < max_points)
    }

    /// The course says nothing of what becomes of late work.
    pub fn is_unset(&self) -> bool {
        !self.charges() && !self.replaces_on_time
    }

    /// Whether work loses anything, if it is late enough.
    pub fn charges(&self) -> bool {
        self.penalty(FAR_TOO_LATE) != (0.0, 0.0)
    }

    /// Whether work that is `days` late is as good as on time.
    pub fn covers(&self, days: u32) -> bool {
        days <= self.slip_days.unwrap_or(0)
    }

    /// The slip days that work which is `days` late uses. None go to work that is too late to earn anything.
    pub fn slip_days_for(&self, days: u32, max_points: f64) -> u32 {
        if self.earns(days, max_points) { days.min(self.slip_days.unwrap_or(0)) } else { 0 }
    }

    /// All that `days` cost: the penalty, and the slip days.
    pub fn cost(&self, days: u32, max_points: f64) -> ((f64, f64), u32) {
        (self.penalty(days), self.slip_days_for(days, max_points))
    }

    /// The percentage and the points that `days` cost.
    pub fn penalty(&self, days: u32) -> (f64, f64) {
        let days = days.saturating_sub(self.slip_days.unwrap_or(0));
        let closed = self.max_days.is_some_and(|most| days > most);
        let percent = if closed { 100.0 } else { (self.percent_per_day * f64::from(days)).min(100.0) };
        (percent, self.points_per_day * f64::from(days))
    }
}

/// One student's deadline for one assignment.
#[derive(Debug, Clone, PartialEq)]
pub struct Deadline {
    pub at: ZonedDateTime,
    pub extended: bool,
    pub grace_minutes: u32,
}

impl Deadline {
    /// The last second that is on time.
    pub fn end(&self) -> Timestamp {
        self.at.timestamp().checked_add(SignedDuration::from_mins(self.grace_minutes.into())).unwrap_or(Timestamp::MAX)
    }

    /// Started calendar days: each ends when the course's clocks show the deadline's time again.
    pub fn days_late(&self, handed_in: Timestamp) -> u32 {
        let grace = SignedDuration::from_mins(self.grace_minutes.into());
        let is_past = |end: Timestamp| handed_in.as_second() - end.as_second() > grace.as_secs();
        let whole_days = (handed_in.as_second() - self.at.timestamp().as_second() - grace.as_secs()) / 86_400;
        let mut days = u32::try_from(whole_days - 1).unwrap_or(0);
        while later(&self.at, days).is_some_and(|end| is_past(end.timestamp())) {
            days += 1;
        }
        days
    }
}

/// The same time of day, `days` later.
pub fn later(at: &ZonedDateTime, days: u32) -> Option<ZonedDateTime> {
    at.checked_add(0.days().try_days(days).ok()?).ok()
}

/// Reads `2027-01-15 18:00`. A bare date, and 23:59, last to the end of the day.
pub fn parse(text: &str, zone: &TimeZone) -> Option<ZonedDateTime> {
    let text = text.trim();
    if let Ok(instant) = text.parse::<Timestamp>() {
        let ends_the_day = Pieces::parse(text).ok()?.time() == Some(time(23, 59, 0, 0));
        let instant = instant.checked_add(SignedDuration::from_secs(if ends_the_day { 59 } else { 0 })).ok()?;
        return Some(instant.to_zoned_datetime(zone.clone()));
    }
    let (date, clock) = text.split_once(['T', 't', ' ']).unwrap_or((text, "23:59"));
    let clock = match clock.trim() {
        "23:59" | "23:59:00" | "24:00" => time(23, 59, 59, 0),
        clock if clock.find(':') == Some(1) => format!("0{clock}").parse().ok()?,
        clock => clock.parse().ok()?,
    };
    let local = DateTime::from_parts(date.replace('/', "-").parse::<Date>().ok()?, clock);
    // When the clocks go back an hour comes twice, and students get the second.
    zone.to_ambiguous_zoned_datetime(local).later().ok()
}

pub fn show(at: Timestamp, zone: &TimeZone) -> String {
    at.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vienna(text: &str) -> Option<ZonedDateTime> {
        parse(text, &TimeZone::get("Europe/Vienna").unwrap())
    }

    fn days_late(deadline: &str, grace_minutes: u32, handed_in: &str) -> u32 {
        let deadline = Deadline { at: vienna(deadline).unwrap(), extended: false, grace_minutes };
        deadline.days_late(vienna(handed_in).unwrap().timestamp())
    }

    #[test]
    fn days_are_calendar_days_across_a_change_of_the_clocks() {
        // 25 October 2026 has 25 hours there, and 29 March has 23.
        assert_eq!(days_late("2026-10-24", 0, "2026-10-25 23:30"), 1);
        assert_eq!(days_late("2026-03-28", 0, "2026-03-30 00:30"), 2);
        assert_eq!(days_late("2026-03-28 12:00", 0, "2026-11-28 12:00"), 245);
    }

    #[test]
    fn the_last_minute_and_the_grace_are_on_time() {
        assert_eq!(days_late("2026-05-01 23:59", 0, "2026-05-01 23:59:40"), 0);
        assert_eq!(days_late("2026-05-01 23:59", 0, "2026-05-01T22:00:00Z"), 1);
        assert_eq!(days_late("2026-05-01 9:00", 15, "2026-05-01 09:15"), 0);
        assert_eq!(days_late("2026-05-01 9:00", 15, "2026-05-01 09:16"), 1);
        assert_eq!(days_late("2026-05-01", 0, "2020-01-01"), 0);
    }

    #[test]
    fn a_date_that_could_be_day_or_month_first_is_refused() {
        assert_eq!(
            ["01/02/2027", "1.2.2027", "01-02-27", "2027-02-30", "2027-02-01 5pm"].map(vienna),
            [const { None }; 5]
        );
    }

    #[test]
    fn a_flat_penalty_ends_the_late_days_once_it_takes_all_points() {
        let policy = LatePolicy { points_per_day: 4.0, ..LatePolicy::default() };
        assert_eq!([0, 1, 2, 3].map(|days| policy.is_running(days, 10.0)), [false, true, true, false]);
    }

    #[test]
    fn the_penalty_grows_until_the_hand_in_closes() {
        let policy = LatePolicy { percent_per_day: 10.0, max_days: Some(2), ..LatePolicy::default() };
        assert_eq!([0, 2, 3].map(|days| policy.penalty(days).0), [0.0, 20.0, 100.0]);
    }
}
