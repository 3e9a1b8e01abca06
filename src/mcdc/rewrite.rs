//! Adding the code that sets a flag for each event. It holds no line break, so lines stay as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::paths::Paths;
use super::{Kind, Site, Unit};
use crate::csource::unit::shared_array;
use crate::spectra::{Decision, Event, Location, SkippedDecision};

/// The array of flags, each of 64 bits like a counter of gcov's.
pub(crate) const FLAGS_SYMBOL: &str = "__faultlab_flags";
/// A local, so that recursion and threads each have their own.
const PATH: &str = "__faultlab_path";

/// A program that records what it does.
pub(crate) struct Instrumented {
    /// The preprocessed text of each unit.
    pub texts: Vec<Vec<u8>>,
    pub measured: Vec<Decision>,
    pub skipped: Vec<SkippedDecision>,
    /// What each flag stands for.
    pub events: Vec<Event>,
}

/// Tells a decision from all others, but not from its copies in other units that include its file.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    location: &'a Location,
    /// Among the unit's sites on that line.
    place: usize,
    conditions: Vec<&'a String>,
    paths: Option<&'a Paths>,
}

fn identified(unit: &Unit) -> impl Iterator<Item = (Identity<'_>, &Site)> {
    let mut sites_on = BTreeMap::new();
    unit.sites.iter().map(move |site| {
        let place = *sites_on.entry(&site.location).and_modify(|count| *count += 1).or_insert(0);
        let (conditions, paths) = match &site.kind {
            Kind::Decision(conditions, paths) => {
                (conditions.iter().map(|(_, text)| text).collect(), Some(paths))
            }
            _ => (Vec::new(), None),
        };
        (Identity { location: &site.location, place, conditions, paths }, site)
    })
}

impl Site {
    /// The events at its start and at its end, other than evaluations.
    fn crossings(&self) -> [Option<Event>; 2] {
        match &self.kind {
            Kind::Function(end) => {
                [Some(Event::Entry(self.location.clone())), end.clone().map(Event::Exit)]
            }
            Kind::Return => [Some(Event::Exit(self.location.clone())), None],
            Kind::Decision(..) | Kind::Skipped(_) => [None, None],
        }
    }
}

impl Instrumented {
    pub fn new(units: &[Unit]) -> Self {
        let sites = units.iter().flat_map(|unit| &unit.sites);
        let crossings =
            Vec::from_iter(BTreeSet::from_iter(sites.flat_map(Site::crossings).flatten()));
        let (mut measured, mut skipped, mut events) = (Vec::new(), Vec::new(), crossings.clone());
        let mut first_flags = BTreeMap::new();
        for (identity, site) in BTreeMap::from_iter(units.iter().flat_map(identified)) {
            let location = site.location.clone();
            if let Kind::Skipped(reason) = &site.kind {
                skipped.push(SkippedDecision { location, reason: reason.clone() });
            } else if let Some(paths) = identity.paths {
                let conditions = identity.conditions.iter().copied().cloned().collect();
                first_flags.insert(identity, events.len());
                let evaluation = |path| Event::Evaluation(paths.evaluation(measured.len(), path));
                events.extend((0..paths.count()).map(evaluation));
                measured.push(Decision { location, conditions });
            }
        }

        let rewrite = |(index, unit): (usize, &Unit)| {
            let mut wraps = Vec::new();
            for (identity, site) in identified(unit) {
                if let Kind::Decision(conditions, paths) = &site.kind {
                    wrap_decision(
                        &mut wraps,
                        &site.bytes,
                        conditions,
                        paths,
                        first_flags[&identity],
                    );
                } else if !matches!(site.kind, Kind::Skipped(_)) {
                    let [start, end] = site.crossings().map(|event| {
                        let flag = event.and_then(|event| crossings.binary_search(&event).ok());
                        flag.map_or(String::new(), |flag| format!("{FLAGS_SYMBOL}[{flag}]=1;"))
                    });
                    wraps.push((site.bytes.clone(), format!("{{{start}"), format!("{end}}}")));
                }
            }
            let declaration = shared_array(FLAGS_SYMBOL, events.len(), index == 0);
            [declaration.into_bytes(), wrapped(&unit.text, &wraps)].concat()
        };
        Self { texts: units.iter().enumerate().map(rewrite).collect(), measured, skipped, events }
    }
}

/// Some bytes, and the texts that go before and after them.
type Wrap = (Range<usize>, String, String);

/// The value stays an `int` that is 0 or 1, and the operators stay as they are.
fn wrap_decision(
    wraps: &mut Vec<Wrap>,
    bytes: &Range<usize>,
    conditions: &[(Range<usize>, String)],
    paths: &Paths,
    first_flag: usize,
) {
    let choice = |if_true: &str, if_false: &str| format!(")?({if_true},1):({if_false},0))");
    if conditions.len() == 1 {
        let set = |path| format!("{FLAGS_SYMBOL}[{}]=1", first_flag + path);
        return wraps.push((bytes.clone(), "((".into(), choice(&set(1), &set(0))));
    }
    let set = format!("{FLAGS_SYMBOL}[{first_flag}+{PATH}]=1");
    let start = format!("(__extension__({{unsigned {PATH};((");
    wraps.push((bytes.clone(), start, format!("{};}}))", choice(&set, &set))));
    for (condition, (bytes, _)) in conditions.iter().enumerate() {
        let weight = paths.weight(condition);
        let end = match condition {
            // It may be a `setjmp` that returns again, so the sum starts after it.
            0 => choice(&format!("{PATH}={weight}"), &format!("{PATH}=0")),
            _ => format!(")?({PATH}+={weight},1):0)"),
        };
        wraps.push((bytes.clone(), "((".into(), end));
    }
}

/// Each of `wraps` comes before those that lie within it.
fn wrapped(text: &[u8], wraps: &[Wrap]) -> Vec<u8> {
    let ends = wraps.iter().rev().map(|(bytes, _, end)| (bytes.end, end));
    let starts = wraps.iter().map(|(bytes, start, _)| (bytes.start, start));
    let mut insertions: Vec<_> = ends.chain(starts).collect();
    insertions.sort_by_key(|(at, _)| *at);
    let (mut result, mut copied) = (Vec::new(), 0);
    for (at, insertion) in insertions {
        result.extend(&text[copied..at]);
        result.extend(insertion.bytes());
        copied = at;
    }
    result.extend(&text[copied..]);
    result
}
