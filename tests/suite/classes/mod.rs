//! Hand-ins in all their forms, git hosts, and a course from its deadline to its gradebook.

mod deadlines;
mod files;
mod gitea;
mod hosts;
pub mod kit;
mod repositories;
pub mod server;
mod term;
