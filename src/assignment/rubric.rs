//! `rubrics/ID.toml`: what earns points.

use super::document::Document;
use super::formula::Formula;
use super::rule::{Key, Setting};
use crate::model::evidence::Reason;
use crate::util::error::Error;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::Arc;
use toml::Spanned;
use toml::de::{DeValue, Deserializer};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rubric {
    /// With this table, a missing or empty write-up takes all points.
    pub write_up: Option<WriteUpRule>,
    #[serde(default)]
    pub libraries: Libraries,
    /// Warnings with these reasons fail their criterion.
    #[serde(default)]
    pub warnings_as_errors: Vec<Reason>,
    #[serde(rename = "criterion")]
    pub criteria: Vec<Criterion>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteUpRule {
    /// A shorter write-up goes to a person.
    pub min_words: usize,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Libraries {
    /// Replaces the default list of header patterns.
    pub allowed: Option<Vec<String>>,
    #[serde(default)]
    pub also_allowed: Vec<String>,
    #[serde(default)]
    pub others: Others,
}

/// What becomes of code that uses a library which is not listed, or misses a figure's bounds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Others {
    #[default]
    Fail,
    Ask,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    pub id: String,
    pub title: String,
    pub points: f64,
    #[serde(default)]
    pub manual: bool,
    /// The part whose cases must come out right.
    pub part: Option<String>,
    /// By their keys, in the order of the keys that the rubric was read with.
    #[serde(skip)]
    pub rules: Vec<(&'static str, Arc<dyn Setting>)>,
    /// The points kept when the criterion fails for one of these reasons.
    #[serde(default)]
    pub partial: BTreeMap<Reason, f64>,
    /// Each case that comes out right earns its share of the points.
    #[serde(default)]
    pub per_case: bool,
    /// Cases whose name and data no report shows.
    #[serde(default)]
    pub hidden: Vec<String>,
    /// Columns of a table with one row per case.
    #[serde(default)]
    pub show: Vec<Column>,
    /// The cases in that table, if not all.
    #[serde(default)]
    pub sweep: Vec<String>,
    /// Parts whose first and repeated times the report shows to the marker.
    #[serde(default)]
    pub times: Vec<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    pub name: String,
    pub figure: Formula,
}

impl Rubric {
    /// Takes the rules' keys out of each criterion, so that all keys that remain must be its own.
    pub(super) fn read(document: &Document, keys: &[Key]) -> Result<Self, Error> {
        let (mut table, mut settings, mut own_keys) = (document.table()?, Vec::new(), Vec::new());
        if let Some(DeValue::Array(criteria)) = table.get_mut().get_mut("criterion").map(Spanned::get_mut) {
            for (index, criterion) in criteria.iter_mut().enumerate() {
                let DeValue::Table(criterion) = criterion.get_mut() else { continue };
                settings.extend(keys.iter().filter_map(|key| Some((index, key, criterion.remove(key.name())?))));
                own_keys.extend(criterion.keys().map(Spanned::span));
            }
        }
        let mut rubric = Self::deserialize(Deserializer::from(table)).map_err(|error| {
            let is_in_criterion = error.span().is_some_and(|span| own_keys.contains(&span));
            document.rejected(&error, &Vec::from_iter(keys.iter().map(Key::name).filter(|_| is_in_criterion)))
        })?;
        for (index, key, value) in settings {
            let written = value.get_ref();
            let is_off = written.as_bool() == Some(false) || written.as_array().is_some_and(|list| list.is_empty());
            let setting = (key.read)(value.into()).map_err(|error| document.rejected(&error, &[]))?;
            rubric.criteria[index].rules.extend((!is_off).then_some((key.name(), setting)));
        }
        Ok(rubric)
    }
}
