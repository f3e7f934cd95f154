//! Tables as people save them: CSV in any encoding and with any separator, and spreadsheets.

use crate::util::error::Error;
use calamine::{Reader, SheetType, SheetVisible};
use std::io::Cursor;
use std::path::Path;
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    /// The rows that hold anything, a title above the header included.
    pub rows: Vec<Row>,
    /// What separated the cells; a comma for a spreadsheet.
    pub separator: u8,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    /// The line or row as an editor shows it, from 1.
    pub number: usize,
    /// Without the spaces around them.
    pub cells: Vec<String>,
}

impl Row {
    fn new<S: AsRef<str>>(number: usize, cells: impl Iterator<Item = S>) -> Option<Self> {
        let cells: Vec<String> = cells.map(|cell| clean(cell.as_ref())).collect();
        cells.iter().any(|cell| !cell.is_empty()).then_some(Self { number, cells })
    }

    /// Empty where the row is too short.
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// The column of the first of `names` that this row holds, compared by [`key`].
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        let keys: Vec<String> = self.cells.iter().map(|cell| key(cell)).collect();
        names.iter().map(|name| key(name)).find_map(|name| keys.iter().position(|key| *key == name))
    }
}

/// A workbook's sheet, or all of a CSV file.
pub struct Sheet {
    pub name: String,
    pub table: Table,
}

impl Sheet {
    /// Those with cells. Hidden ones count only where there are no others.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        from_file(path, Self::parse_all)
    }

    /// The contents decide the format, not the file's name.
    fn parse_all(bytes: &[u8]) -> Result<Vec<Self>, String> {
        if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
            let sheets = std::panic::catch_unwind(|| workbook(bytes)).unwrap_or_else(|_| Err("it is damaged".into()));
            return sheets.map_err(|cause| format!("{cause}; save it as .xlsx or CSV"));
        }
        Ok(vec![Self { name: String::new(), table: Table::of_text(bytes) }])
    }
}

impl Table {
    /// Of a workbook, the first sheet with cells.
    pub fn read(path: &Path) -> Result<Self, Error> {
        from_file(path, Self::parse)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let first = Sheet::parse_all(bytes)?.into_iter().next();
        Ok(first.map_or(Self { rows: Vec::new(), separator: b',' }, |sheet| sheet.table))
    }

    fn of_text(bytes: &[u8]) -> Self {
        let text = crate::util::text::decode(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let text = text.trim_end_matches(['\x1a', '\0']);
        if let Some(&[separator]) = declared_separator(text) {
            return Self { rows: split(text, separator).into_iter().skip(1).collect(), separator };
        }
        let tables = SEPARATORS.iter().rev().map(|&separator| Self { rows: split(text, separator), separator });
        tables.max_by_key(Self::regularity).expect("there are separators")
    }

    /// The first row that `is_header` accepts, and the rows below it.
    pub fn split_at_header(&self, is_header: impl Fn(&Row) -> bool) -> Option<(&Row, &[Row])> {
        let at = self.rows.iter().position(is_header)?;
        Some((&self.rows[at], &self.rows[at + 1..]))
    }

    /// The right separator splits the most rows, and splits them alike.
    fn regularity(&self) -> (usize, usize, usize) {
        let mut rows_by_width = std::collections::BTreeMap::new();
        for row in self.rows.iter().filter(|row| row.cells.len() > 1) {
            *rows_by_width.entry(row.cells.len()).or_insert(0) += 1;
        }
        let (alike, width) = rows_by_width.iter().map(|(&width, &rows)| (rows, width)).max().unwrap_or_default();
        (rows_by_width.values().sum(), alike, width)
    }
}

fn from_file<T>(path: &Path, parse: impl Fn(&[u8]) -> Result<T, String>) -> Result<T, Error> {
    let parsed = std::fs::read(path).map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes));
    parsed.map_err(|cause| Error::usage(format!("cannot read {}: {cause}", path.display())))
}

/// Excel's `sep=;` line.
fn declared_separator(text: &str) -> Option<&[u8]> {
    Some(text.lines().next()?.trim_matches('"').strip_prefix("sep=")?.as_bytes())
}

fn split(text: &str, separator: u8) -> Vec<Row> {
    let text = without_spaces_before_quotes(text, char::from(separator));
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let rows = reader.records().map_while(Result::ok).filter_map(|record| {
        // The reader's position lies before the blank lines that it skipped.
        let position = record.position()?;
        let blank = text.bytes().skip(position.byte() as usize).take_while(|&byte| byte == b'\n').count();
        Row::new(position.line() as usize + blank, record.iter())
    });
    rows.collect()
}

/// People type `a, "b, c"`, where a CSV reader would take the quotes for text.
fn without_spaces_before_quotes(text: &str, separator: char) -> String {
    let mut result = String::with_capacity(text.len());
    let mut quoted = false;
    for character in text.chars() {
        if character == '"' {
            let bare = result.trim_end_matches(' ');
            if !quoted && (bare.is_empty() || bare.ends_with([separator, '\n'])) {
                result.truncate(bare.len());
            }
            quoted = !quoted;
        }
        result.push(character);
    }
    result
}

fn workbook(bytes: &[u8]) -> Result<Vec<Sheet>, String> {
    let mut book = calamine::open_workbook_auto_from_rs(Cursor::new(bytes)).map_err(|error| error.to_string())?;
    let (mut shown, mut hidden) = (Vec::new(), Vec::new());
    for calamine::Sheet { name, typ, visible } in book.sheets_metadata().to_owned() {
        if typ != SheetType::WorkSheet {
            continue;
        }
        let cells = book.worksheet_range(&name).map_err(|error| error.to_string())?;
        let Some((top, _)) = cells.start() else { continue };
        let numbered = cells.rows().zip(top as usize + 1..);
        let rows = numbered.filter_map(|(row, number)| Row::new(number, row.iter().map(ToString::to_string)));
        let sheet = Sheet { name, table: Table { rows: rows.collect(), separator: b',' } };
        if visible == SheetVisible::Visible { &mut shown } else { &mut hidden }.push(sheet);
    }
    Ok(if shown.is_empty() { hidden } else { shown })
}

fn clean(cell: &str) -> String {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}'));
    // Spreadsheets are told to keep leading zeros by `="007"`.
    let cell = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
    cell.nfc().map(|c| if c == '\u{a0}' { ' ' } else { c }).collect()
}

/// A heading or name without its case, accents, spaces and punctuation.
pub fn key(text: &str) -> String {
    text.nfkd().filter(|&c| c.is_alphanumeric() && !is_combining_mark(c)).flat_map(char::to_lowercase).collect()
}

/// A number with a decimal point or a decimal comma.
pub fn decimal(cell: &str) -> Option<f64> {
    cell.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn cells(bytes: &[u8]) -> Vec<Vec<String>> {
        Table::parse(bytes).unwrap().rows.into_iter().map(|row| row.cells).collect()
    }

    #[test]
    fn every_way_of_saving_gives_the_same_cells() {
        let saved: [&[u8]; 7] = [
            "id,name\n007,\"Núñez, Ana\"\n".as_bytes(),
            "\u{feff}id;name\r\n\r\n007;Núñez, Ana\r\n;\r\n".as_bytes(),
            b"id\tname\r007\tN\xfa\xf1ez, Ana",
            "sep=;\nid;name\n=\"007\";Núñez, Ana\n".as_bytes(),
            " id , name\n007 , \"Núñez, Ana\"\n".as_bytes(),
            "id|name\n007\u{a0}|Nu\u{301}n\u{303}ez, Ana\n\x1a".as_bytes(),
            &"id\tname\n007\tNúñez, Ana\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        ];
        for bytes in saved {
            assert_eq!(cells(bytes), [["id", "name"], ["007", "Núñez, Ana"]], "{}", String::from_utf8_lossy(bytes));
        }
    }

    #[test]
    fn slashes_spaces_and_decimal_commas_separate_nothing() {
        assert_eq!(cells(b"https://h.org/a/b\nhttps://h.org/c/d\n"), [["https://h.org/a/b"], ["https://h.org/c/d"]]);
        assert_eq!(cells(b"Ann Lee\nBob Ray\n"), [["Ann Lee"], ["Bob Ray"]]);
        assert_eq!(cells(b"id;points\nann;1,5\n"), [["id", "points"], ["ann", "1,5"]]);
    }

    #[test]
    fn rows_keep_their_line_numbers_below_a_title() {
        let table = Table::parse(b"Class list, autumn\n\nStudent-ID;Grade\n\n\na;1,5\nb;2\n").unwrap();
        let (header, rows) = table.split_at_header(|row| row.column(&["student id"]).is_some()).unwrap();
        assert_eq!([header.number, rows[0].number, rows[1].number], [3, 6, 7]);
        assert_eq!(decimal(rows[0].cell(1)), Some(1.5));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_a_csv_writer_wrote_is_read_back(
            rows in prop::collection::vec(["[a-zé][a-z ,;\"\n]{0,6}[a-z]", "[0-9]{1,4}", "[a-z]{1,4}"], 0..6),
            separator in prop::sample::select(&SEPARATORS[..]),
        ) {
            let rows = [vec![["name", "id", "repo"].map(String::from)], rows].concat();
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            prop_assert_eq!(cells(&writer.into_inner().unwrap()), rows);
        }

        #[test]
        fn any_bytes_give_ordered_rows_or_an_error(start in "(PK\x03\x04|sep=.\n)?", rest: Vec<u8>) {
            if let Ok(table) = Table::parse(&[start.as_bytes(), &rest].concat()) {
                prop_assert!(table.rows.is_sorted_by(|a, b| a.number < b.number));
            }
        }
    }
}
