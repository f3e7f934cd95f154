//! Hand-ins in all their forms, git hosts, and a course from its deadline to its gradebook.

mod deadlines;
mod files;
mod gitea;
mod hosts;
mod kit;
mod repositories;
mod server;
mod term;
