//! Hand-ins in all their forms, git hosts, and a course from its deadline to its gradebook.

mod addresses;
mod changes;
mod damage;
mod deadlines;
mod files;
pub mod gitea;
mod history;
mod hosts;
pub mod kit;
mod pushes;
mod repositories;
pub mod server;
mod term;
mod transports;
