//! What every stage needs and none owns: errors, text, tables and files.

pub mod access;
pub mod apart;
pub mod command;
pub mod error;
pub mod files;
pub mod glob;
pub mod http;
pub mod lex;
pub mod log;
pub mod path;
pub mod progress;
pub mod scratch;
pub mod simd;
pub mod table;
pub mod text;
