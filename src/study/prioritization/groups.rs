//! The study's answers for a group of subjects: expenses pooled over versions and techniques.

use super::{Expenses, Results, Stop, SubjectResults, VersionResults};
use crate::study::statistics::mean;
use crate::study::{Cohort, Exclusion, Scope, Spread};

/// The subjects of one name within a group.
#[derive(Clone, Debug)]
pub struct Object<'a> {
    /// The name.
    pub name: &'a str,
    /// One at least.
    pub releases: Vec<&'a SubjectResults>,
}

impl Object<'_> {
    /// How many of its versions take part.
    pub fn kept(&self) -> usize {
        let versions = self.releases.iter().flat_map(|release| &release.versions);
        versions.filter(|version| version.is_kept()).count()
    }

    /// The reason for each of the others.
    pub fn left_out(&self) -> impl Iterator<Item = Exclusion> {
        self.releases.iter().flat_map(|release| {
            (release.versions.iter().filter_map(|version| version.detection.exclusion))
                .chain(release.combinations_left_out.iter().map(|&(_, reason)| reason))
        })
    }
}

/// The orderings and formulas whose expenses are taken together.
#[derive(Clone, Copy, Debug)]
pub enum Pooled {
    /// Some of the papers' techniques, under the papers' formulas.
    Papers(Scope),
    /// One of each, by their indices.
    One {
        /// A technique or a supplied ordering.
        ordering: usize,
        /// A formula or an expression.
        formula: usize,
    },
}

impl From<Scope> for Pooled {
    fn from(scope: Scope) -> Self {
        Self::Papers(scope)
    }
}

/// The results of one group's subjects.
#[derive(Clone, Copy, Debug)]
pub struct GroupResults<'a> {
    /// The group.
    pub group: Cohort,
    pub(super) results: &'a Results,
}

impl<'a> GroupResults<'a> {
    /// Its subjects.
    pub fn subjects(self) -> impl Iterator<Item = &'a SubjectResults> {
        self.results.subjects.iter().filter(move |subject| subject.group == self.group)
    }

    /// Its subjects again, with the releases of one object together.
    pub fn objects(self) -> Vec<Object<'a>> {
        let mut objects: Vec<Object> = Vec::new();
        for subject in self.subjects() {
            match objects.iter_mut().find(|object| object.name == subject.name) {
                Some(object) => object.releases.push(subject),
                None => objects.push(Object { name: &subject.name, releases: vec![subject] }),
            }
        }
        objects
    }

    /// Its kept versions.
    pub fn versions(self) -> impl Iterator<Item = &'a VersionResults> {
        self.subjects().flat_map(|subject| &subject.versions).filter(|version| version.is_kept())
    }

    /// The scopes that hold a technique of the study, the widest first.
    pub fn scopes(self) -> impl Iterator<Item = Scope> + 'a {
        Scope::each(&self.results.settings.techniques)
    }

    /// The most failures in any suite.
    pub fn failures(self) -> usize {
        self.versions().map(VersionResults::failures).max().unwrap_or(0)
    }

    /// The expenses at `stop` of every version, ordering and formula. All techniques order the
    /// same suites equally often, so each has the same weight.
    pub fn expenses(self, scope: impl Into<Pooled>, stop: Stop) -> Expenses {
        self.by_version(scope.into(), stop).sum()
    }

    /// The sum over i of the mean expense at the i-th failure, if any suite has a failure.
    pub fn auc(self, scope: impl Into<Pooled>) -> Option<f64> {
        let scope = scope.into();
        (1..=self.failures())
            .filter_map(|failure| self.expenses(scope, Stop::Failure(failure)).mean_with_failure())
            .reduce(|sum, mean| sum + mean)
    }

    /// How the versions' mean expenses at `stop` are spread, if any has one.
    pub fn spread(self, scope: impl Into<Pooled>, stop: Stop) -> Option<Spread> {
        let rule = self.results.settings.prefix_without_failure;
        Spread::of(self.by_version(scope.into(), stop).filter_map(|own| own.mean(rule)))
    }

    /// The mean over its subjects and releases of an ordering's APFD.
    pub fn apfd(self, ordering: usize) -> Option<f64> {
        mean(&Vec::from_iter(self.subjects().filter_map(|subject| subject.apfd[ordering])))
    }

    fn by_version(self, pooled: Pooled, stop: Stop) -> impl Iterator<Item = Expenses> + 'a {
        let settings = &self.results.settings;
        let cells: Vec<(usize, usize)> = match pooled {
            Pooled::One { ordering, formula } => vec![(ordering, formula)],
            Pooled::Papers(scope) => (scope.members(&settings.techniques))
                .flat_map(|technique| settings.pooled_formulas().map(move |it| (technique, it)))
                .collect(),
        };
        self.versions().map(move |version| {
            cells.iter().map(|&(ordering, formula)| version.expenses(ordering, formula, stop)).sum()
        })
    }
}
