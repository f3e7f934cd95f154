//! When something goes wrong, an instructor can find out why, and a student learns nothing that is hidden.

mod explain;
mod log;
mod scratch;
