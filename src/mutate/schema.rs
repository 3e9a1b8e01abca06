//! Writing one program that acts as the original or as any chosen mutant, as a shared word says.
//!
//! Each mutant repeats its whole site with the change made, so it means just what the edit would.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use bstr::ByteSlice;

use super::{Mutable, Mutant, Role};
use crate::csource::{self, unit};

/// The array of [`Word`]s, each of 64 bits like a counter of gcov's.
pub(crate) const CONTROL_SYMBOL: &str = "__faultlab_mutation";

// Line markers give our code the names of these files, so that GCC's errors tell whose they are.
const MUTANT_FILE: &str = "faultlab-mutant-";
const SITE_FILE: &str = "faultlab-site-";

/// The words that a run shares with us, by their indices.
pub(crate) enum Word {
    /// The mutant to act as, counted from 1; 0 for the original.
    Mutant,
    /// The run traps when it has taken more steps, which ends a loop sooner than a clock could.
    StepLimit,
    /// How many conditions it has evaluated.
    Steps,
    /// From here on, how often it has reached each site that has mutants.
    Visits,
}

/// Some mutants of a program.
pub(crate) struct Schema<'a> {
    program: &'a Mutable,
    /// For each site that has any, the indices of its mutants.
    chosen: BTreeMap<usize, BTreeSet<usize>>,
    /// Sites that GCC takes only as they are.
    untouched: BTreeSet<usize>,
}

impl<'a> Schema<'a> {
    pub fn new(program: &'a Mutable, mutants: impl IntoIterator<Item = usize>) -> Self {
        let mut chosen = BTreeMap::<_, BTreeSet<_>>::new();
        for mutant in mutants {
            chosen.entry(program.mutants[mutant].site).or_default().insert(mutant);
        }
        Self { program, chosen, untouched: BTreeSet::new() }
    }

    /// How many words follow [`Word::Visits`].
    pub fn counted_sites(&self) -> usize {
        self.chosen.len()
    }

    /// Each mutant that it holds, with its site's place among those words.
    pub fn mutants(&self) -> impl Iterator<Item = (usize, usize)> {
        let sites = self.chosen.values().enumerate();
        sites.flat_map(|(place, mutants)| mutants.iter().map(move |&mutant| (mutant, place)))
    }

    /// Leaves out the mutants and the sites that GCC's errors blame. False if they blame none.
    pub fn drop_rejected(&mut self, diagnostics: &[u8]) -> bool {
        let mut has_dropped = false;
        for (place, _) in diagnostics.lines().filter_map(unit::error_in) {
            let number = |prefix| place.file.strip_prefix(prefix)?.parse::<usize>().ok();
            if let Some(mutant) = number(MUTANT_FILE) {
                let site = self.program.mutants.get(mutant).map(|mutant| mutant.site);
                let siblings = site.and_then(|site| self.chosen.get_mut(&site));
                has_dropped |= siblings.is_some_and(|siblings| siblings.remove(&mutant));
            } else if let Some(site) = number(SITE_FILE) {
                self.chosen.remove(&site);
                has_dropped |= self.untouched.insert(site);
            }
        }
        self.chosen.retain(|_, mutants| !mutants.is_empty());
        has_dropped
    }

    /// The preprocessed text of each unit.
    pub fn texts(&self) -> Vec<Vec<u8>> {
        let visits: BTreeMap<_, _> = self.chosen.keys().zip(Word::Visits as usize..).collect();
        let words = Word::Visits as usize + visits.len();
        let rewrite = |(unit, (text, places)): (usize, (&Vec<u8>, &Vec<_>))| {
            let mut result = unit::shared_array(CONTROL_SYMBOL, words, unit == 0).into_bytes();
            let mut copied = 0;
            for (bytes, site) in places as &Vec<(std::ops::Range<usize>, usize)> {
                if let Some((start, end)) = self.wrapping(*site, visits.get(site).copied()) {
                    result.extend(&text[copied..bytes.start]);
                    result.extend(start.iter().chain(&text[bytes.clone()]).chain(end.as_bytes()));
                    result.extend(b"\n# 1 \"faultlab\"\n");
                    copied = bytes.end;
                }
            }
            result.extend(&text[copied..]);
            result
        };
        self.program.texts.iter().zip(&self.program.places).enumerate().map(rewrite).collect()
    }

    /// The texts that go before and after a site, whose visits may have a word.
    fn wrapping(&self, index: usize, visits: Option<usize>) -> Option<(Vec<u8>, &'static str)> {
        let role = &self.program.sites[index].role;
        let steers = matches!(role, Role::Condition | Role::Selector);
        if self.untouched.contains(&index) || (!steers && visits.is_none()) {
            return None;
        }
        let word = |index: usize| format!("{CONTROL_SYMBOL}[{index}]");
        let marker = format!("\n# 1 \"{SITE_FILE}{index}\"\n");
        let is_statement = *role == Role::Statement;
        let mut text = Vec::from(marker.clone() + if is_statement { "{" } else { "(" });
        if steers {
            let (steps, limit) = (word(Word::Steps as usize), word(Word::StepLimit as usize));
            text.extend(format!("++{steps}>{limit}?__builtin_trap():(void)0,").bytes());
        }
        let Some(visits) = visits else { return Some((text, ")")) };

        let (mutants, active) = (&self.chosen[&index], word(Word::Mutant as usize));
        // A site's mutants are numbered together, so most runs need one comparison here.
        let (first, last) = (mutants.first()? + 1, mutants.last()? + 1);
        let is_here = format!("(unsigned){active}-{first}<={}", last - first);
        let visit = format!("++{}", word(visits));
        let convert = match role {
            Role::Condition => "!!".into(),
            Role::Selector | Role::Statement => String::new(),
            Role::Effect => "(void)".into(),
            Role::Initializer(name) => format!("(__typeof__({name}))"),
        };
        let _ = match is_statement {
            true => write!(text, "{visit};if({is_here}){{"),
            false => write!(text, "{visit},{is_here}?"),
        };
        for &mutant in mutants {
            let (number, changed) = (mutant + 1, self.changed(&self.program.mutants[mutant]));
            let (start, end) = match is_statement {
                true => (format!("if({active}=={number}){{"), ";}"),
                false if number == last => (format!("{convert}("), "):"),
                false => (format!("{active}=={number}?{convert}("), "):"),
            };
            let _ = write!(text, "\n# 1 \"{MUTANT_FILE}{mutant}\"\n{start}");
            text.extend(if changed.is_empty() { b"0" } else { &changed[..] });
            text.extend(end.bytes());
        }
        let _ = match is_statement {
            true => write!(text, "{marker}}}else "),
            false => write!(text, "{marker}{convert}("),
        };
        Some((text, if is_statement { "}" } else { "))" }))
    }

    fn changed(&self, mutant: &Mutant) -> Vec<u8> {
        let text = &self.program.sites[mutant.site].text;
        csource::splice(text, mutant.bytes.clone(), &mutant.template)
    }
}
