//! The `faultlab` command, as users run it.

mod browser;
mod building;
mod commands;
mod comparing;
mod confinement;
mod crashes;
mod engines;
mod exchange;
mod init;
mod lab;
mod lab_steps;
mod mcdc;
mod misbehaviour;
mod mutation;
mod projects;
mod report;
mod seed;
mod siemens;
mod store;
mod study;
mod suites;
mod triage;
mod unix;
mod view;
