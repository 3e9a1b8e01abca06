//! Experiments on how test prioritization and test adequacy affect fault localization in C programs.
//!
//! # The way in
//!
//! The analysis reads only a [`spectra::Dataset`]. Make one from matrices of your own, as below, or
//! from a C subject's runs with [`collect::Collection::dataset`]. Then:
//!
//! - [`localize::rank`] ranks a version's lines by a built-in formula or by an expression;
//! - [`prioritize::order_pool`] orders the tests;
//! - [`study::prioritization::run_to_end`] runs a study under its [`study::Settings`], and
//!   [`report::write_prioritization`] saves the results as CSV.
//!
//! ```
#![doc = include_str!("../examples/matrix.rs")]
//! ```
//!
//! # The modules
//!
//! ```text
//! subject -> build -> run -> STORE -> suites -> order -> localize -> study -> report
//! ```
//!
//! [`collect`] fills the store. All that follows it reads only a [`spectra::Dataset`], so it is
//! tested on small matrices. Outside its tests, a module imports only from the rows below its own:
//!
//! | Modules | Job |
//! |---|---|
//! | [`report`] | Result files, claims, the HTML pages |
//! | [`study`] | Settings, the sweep over prefixes of orderings, results |
//! | [`probe`] | Work that runs mutants: seeding faults, and locating one |
//! | [`init`], [`triage`] | A subject from a folder of C; one from a working tree and its baseline |
//! | [`collect`], [`catalog`] | Which runs are needed, and their verdicts; finding subjects |
//! | [`run`] | The two engines, and each worker's private folder |
//! | [`build`], [`sir`], [`exchange`] | The toolchain and the C runtime; SIR's layouts; other tools' spectra |
//! | `dependencies` | What a stored result has read, and whether that has changed |
//! | `sandbox`, [`subject`], [`store`], [`suites`], [`prioritize`], [`localize`], [`mutate`], `mcdc` | Confining and tracing processes; programs and tests as data; stored runs; suites; orderings; rankings; mutants; MC/DC instrumentation |
//! | [`gcov`], [`csource`], [`stats`], [`output`] | Coverage files; C tokens and faulty lines; statistics; which files may be replaced |
//! | [`spectra`], [`scratch`], `lines` | The core types; temporary files; streaming a text's lines |
//! | [`random`], `named`, `text` | Random streams; enums that users name; texts held in memory |
//! | [`error`] | The one type of error |
//!
//! The library never prints. The `faultlab` binary holds the command line.

pub mod build;
pub mod catalog;
pub mod collect;
pub mod csource;
mod dependencies;
pub mod error;
pub mod exchange;
pub mod gcov;
pub mod init;
mod lines;
pub mod localize;
mod mcdc;
pub mod mutate;
mod named;
pub mod output;
pub mod prioritize;
pub mod probe;
pub mod random;
pub mod report;
pub mod run;
mod sandbox;
pub mod scratch;
pub mod sir;
pub mod spectra;
pub mod stats;
pub mod store;
pub mod study;
pub mod subject;
pub mod suites;
mod text;
pub mod triage;

pub use error::{Error, Result};
pub use named::UnknownName;
