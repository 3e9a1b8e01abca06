//! The study's answers for an object, a group or all subjects.

use std::collections::BTreeMap;

use super::{Contest, Effectiveness, Examined, Results, SubjectResults, VersionResults, WINDOW};
use crate::spectra::Group;
use crate::study::statistics::mean;
use crate::study::{Line, Scope, Spread};
use crate::suites::Criterion;

/// Subjects whose results are pooled. A `formula` of `None` pools the papers' formulas.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// Their group, unless they are of all groups.
    pub group: Option<Group>,
    /// Their name, if they are the releases of one object.
    pub object: Option<&'a str>,
    results: &'a Results,
}

/// Lines examined against program size, with a point for each version that a suite detects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Regression {
    /// How many points there are.
    pub versions: usize,
    /// Through the versions' lines and mean ranks, unless all have the same size.
    pub line: Option<Line>,
    /// The mean of their mean ranks.
    pub lines_examined: Option<f64>,
    /// How many of the points lie within the [`WINDOW`].
    pub versions_in_window: usize,
    /// The mean over the versions of the share of their ranks that do.
    pub window_share: Option<f64>,
}

impl Results {
    /// Each group's objects and then the group itself. Last, all subjects.
    pub fn samples(&self) -> Vec<Sample<'_>> {
        let mut objects: BTreeMap<Group, Vec<&str>> = BTreeMap::new();
        for subject in &self.subjects {
            let names = objects.entry(subject.group).or_default();
            if !names.contains(&subject.name.as_str()) {
                names.push(&subject.name);
            }
        }
        let of_groups = objects.into_iter().flat_map(|(group, names)| {
            names.into_iter().map(Some).chain([None]).map(move |object| (Some(group), object))
        });
        (of_groups.chain([(None, None)]))
            .map(|(group, object)| Sample { group, object, results: self })
            .collect()
    }
}

impl<'a> Sample<'a> {
    /// The name in the `group` column of results.
    pub fn group_name(self) -> &'static str {
        self.group.map_or("all", Group::name)
    }

    /// Its subjects.
    pub fn subjects(self) -> impl Iterator<Item = &'a SubjectResults> + Clone {
        self.results.subjects.iter().filter(move |subject| {
            self.group.is_none_or(|group| group == subject.group)
                && self.object.is_none_or(|name| name == subject.name)
        })
    }

    /// Its kept versions.
    pub fn versions(self) -> impl Iterator<Item = &'a VersionResults> {
        self.subjects().flat_map(|subject| &subject.versions).filter(|version| version.is_kept())
    }

    /// The mean number of tests in the criterion's suites.
    pub fn suite_size(self, criterion: Criterion) -> Option<f64> {
        let sizes = self.subjects().filter_map(|it| it.criteria[criterion as usize].sizes);
        let suites: usize = sizes.clone().map(|sizes| sizes.count).sum();
        let tests: f64 = sizes.map(|sizes| sizes.mean * sizes.count as f64).sum();
        (suites > 0).then(|| tests / suites as f64)
    }

    /// How the versions' FLSP is spread, if any has one.
    pub fn flsp(
        self,
        criterion: Criterion,
        formula: Option<usize>,
        alpha: usize,
    ) -> Option<Spread> {
        Spread::of(self.versions().filter_map(|version| {
            let counts = self.formulas(formula).map(|it| version.effectiveness(criterion, it));
            counts.sum::<Effectiveness>().flsp(alpha, self.results.settings.flsp_suites)
        }))
    }

    /// The same after so many tenths of the orderings, over the papers' formulas.
    pub fn prefix_flsp(
        self,
        criterion: Criterion,
        scope: Scope,
        alpha: usize,
        tenth: usize,
    ) -> Option<Spread> {
        let techniques = scope.members(&self.results.settings.techniques);
        let cells = techniques.flat_map(|own| self.formulas(None).map(move |it| (own, it)));
        self.prefix_flsp_of(criterion, &Vec::from_iter(cells), alpha, tenth)
    }

    /// The same over `cells`, each the index of an ordering and that of a formula.
    pub fn prefix_flsp_of(
        self,
        criterion: Criterion,
        cells: &[(usize, usize)],
        alpha: usize,
        tenth: usize,
    ) -> Option<Spread> {
        let settings = &self.results.settings;
        Spread::of(self.versions().filter_map(|version| {
            let counts = (cells.iter())
                .map(|&(ordering, formula)| version.prefixes(criterion, ordering, formula, tenth));
            let (suites, rule) = (settings.flsp_suites, settings.prefix_without_failure);
            counts.sum::<Effectiveness>().prefix_flsp(alpha, suites, rule)
        }))
    }

    /// How the lines that must be read grow with the program.
    pub fn regression(self, criterion: Criterion, formula: Option<usize>) -> Regression {
        let point = |version: &VersionResults| {
            let examined: Examined =
                self.formulas(formula).map(|it| version.examined(criterion, it)).sum();
            Some(((version.lines, examined.lines()?), examined.window_share()?))
        };
        let (points, shares): (Vec<_>, Vec<_>) = self.versions().filter_map(point).unzip();
        let ranks = Vec::from_iter(points.iter().map(|&(_, rank)| rank));
        Regression {
            versions: points.len(),
            line: Line::fit(&points),
            lines_examined: mean(&ranks),
            versions_in_window: ranks.iter().filter(|&&rank| rank <= WINDOW.into()).count(),
            window_share: mean(&shares),
        }
    }

    /// For each size of suite, the ranks of every version under the suites that detect it.
    pub fn by_size(self, criterion: Criterion, formula: usize) -> BTreeMap<usize, Examined> {
        let mut sums: BTreeMap<usize, Examined> = BTreeMap::new();
        for (&size, &own) in self.versions().flat_map(|it| it.by_size(criterion, formula)) {
            let sum = sums.entry(size).or_default();
            *sum = [*sum, own].into_iter().sum();
        }
        sums
    }

    /// The SavingRates of the one of [`PAIRS`](super::PAIRS) with this index, over all versions.
    pub fn contest(self, pair: usize, formula: Option<usize>) -> Contest {
        (self.versions())
            .flat_map(|version| self.formulas(formula).map(move |it| version.contest(pair, it)))
            .sum()
    }

    fn formulas(self, formula: Option<usize>) -> impl Iterator<Item = usize> + use<'a> {
        let pooled = self.results.settings.pooled_formulas();
        formula.into_iter().chain(pooled.filter(move |_| formula.is_none()))
    }
}
