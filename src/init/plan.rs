//! Choosing among the candidates by how their trial runs went, and the text of the plan.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::candidates::{Candidate, Origin};
use super::recipe::Recipe;
use crate::collect::Collection;
use crate::spectra::{Ending, Level, TestId, ones};

/// The best form of one candidate.
pub(super) struct Choice<'a> {
    origin: Origin,
    line: &'a str,
    /// Its place in the plan [of every form](of_every_form).
    pub trial: TestId,
    /// Why it is only a comment.
    pub flaw: Option<String>,
}

/// The plan of the trial.
pub(super) fn of_every_form(candidates: &[Candidate]) -> String {
    candidates.iter().flat_map(|it| &it.forms).map(|form| format!("{form}\n")).collect()
}

/// Each candidate's first form.
pub(super) fn untried(candidates: &[Candidate]) -> Vec<Choice<'_>> {
    let mut next = 0;
    let first_forms = candidates.iter().map(|Candidate { origin, forms, .. }| {
        let trial = TestId::new(next);
        next += forms.len();
        Choice { origin: *origin, line: &forms[0], trial, flaw: None }
    });
    first_forms.collect()
}

/// Of each candidate the form that ends well and covers most. At least one has no flaw.
pub(super) fn choose<'a>(candidates: &'a [Candidate], trial: &Collection) -> Vec<Choice<'a>> {
    let row = |test| trial.golden.spectra[Level::Statement].row(test);
    let ending = |test: TestId| trial.golden.observations[test.index()].ending;
    let flaw = |origin, test| match ending(test) {
        _ if trial.unconfined.contains(&test) => Some("needs --unconfined on this system".into()),
        _ if trial.flaky.contains(&test) => Some("its output varies from run to run".into()),
        _ if trial.cannot_start.contains(&test) => Some("its command cannot start".into()),
        // A program may rightly refuse an input, but a test of the project's should pass.
        Ending::Exit(1..) if matches!(origin, Origin::Sample | Origin::Starter) => None,
        Ending::Exit(0) if ones(row(test)).next().is_none() => Some("runs none of the code".into()),
        Ending::Exit(0) => None,
        ending => Some(format!("ends with {ending}")),
    };
    let mut choices = untried(candidates);
    for (choice, candidate) in choices.iter_mut().zip(candidates) {
        let forms = candidate.forms.iter().zip((choice.trial.index()..).map(TestId::new));
        let rank = |&(_, test): &(_, TestId)| {
            (
                flaw(choice.origin, test).is_some(),
                ending(test) != Ending::Exit(0),
                Reverse(ones(row(test)).count()),
            )
        };
        let (line, test) = forms.min_by_key(rank).expect("a candidate has a form");
        *choice =
            Choice { origin: choice.origin, line, trial: test, flaw: flaw(choice.origin, test) };
    }
    // Guesses that the program refuses or ignores all take the same path, and one of them is enough.
    let mut seen = HashSet::new();
    choices.retain(|choice| {
        let is_idle = match choice.origin {
            Origin::Sample => ending(choice.trial) != Ending::Exit(0),
            origin => origin == Origin::Starter,
        };
        choice.flaw.is_some() || seen.insert(row(choice.trial)) || !is_idle
    });
    if choices.iter().all(|choice| choice.flaw.is_some()) {
        // A plan with no test could not be read.
        choices[0].flaw = None;
    }
    choices
}

pub(super) fn text(recipe: &Recipe, choices: &[Choice<'_>]) -> String {
    let main = recipe.programs[0].name();
    let mut text = format!(
        "# One test a line. No expected output is needed: the unchanged program's is the right one.
#
#   -n 3 'two words'          arguments of {main}
#   data.txt < more.txt       files of the inputs folder; one as standard input
#   <<< $'first\\nsecond'      standard input given here
#   $ {main} a | sort         a shell command, with the programs on PATH
#
# A study wants a few hundred tests that differ in what they cover.
"
    );
    for group in choices.chunk_by(|a, b| a.origin == b.origin) {
        text += match group[0].origin {
            Origin::Listed => "\n# CTest's tests\n",
            Origin::Program => "\n# Test programs\n",
            Origin::Script => "\n# Test scripts\n",
            Origin::Sample => "\n# Sample inputs\n",
            Origin::Starter => "\n# A start for tests of your own\n",
        };
        for Choice { line, flaw, .. } in group {
            text += &match flaw {
                None => format!("{line}\n"),
                Some(flaw) => format!("# {line}   # left out: {flaw}\n"),
            };
        }
    }
    text
}
