//! Finding the expressions and statements of a unit that a mutant can replace.

use std::ops::Range;

use super::operators::{Change, changes};
use super::origin::Origins;
use super::{Mutant, Role, Site};
use crate::csource::unit::{ATTRIBUTES, Code, Constants, Span, Walk};
use crate::csource::{self, Edit};

/// Each mutant repeats its site, so longer sites, which macros make, are left alone.
const MOST_TOKENS: usize = 400;

const STORAGE: &str = "auto register __extension__ typeof __typeof __typeof__ _Atomic inline";
/// Declarations with one of these have no value that a run computes, and the rest is not C proper.
const UNTOUCHABLE: &str = "static extern typedef constexpr __auto_type _Thread_local __thread \
    _Static_assert static_assert __label__ asm __asm __asm__";

pub(super) struct Found {
    pub site: Site,
    /// In the unit, with a statement's semicolon.
    pub bytes: Range<usize>,
    pub mutants: Vec<Mutant>,
}

pub(super) fn find(text: &[u8], source: &csource::Program<'_>) -> Vec<Found> {
    let code = &Code::new(text);
    let (constants, origins) = (Constants::new(code), Origins::new(code, source));
    let mut finder = Finder { code, constants, origins, found: Vec::new(), depth: 0 };
    finder.definitions();
    finder.found
}

struct Finder<'a> {
    code: &'a Code<'a>,
    constants: Constants<'a>,
    origins: Origins<'a>,
    found: Vec<Found>,
    depth: usize,
}

impl Finder<'_> {
    fn add(&mut self, span: Span, end: usize, role: Role) {
        let code = self.code;
        if span.is_empty() {
            return;
        }
        // Braces may hold labels and static variables, which must not be repeated.
        let is_plain = span.len() <= MOST_TOKENS && span.clone().all(|at| code.word(at) != b"{");
        let changes =
            if is_plain { changes(code, &self.constants, span.clone(), &role) } else { Vec::new() };
        let mut starts = vec![0];
        for at in span.clone().skip(1) {
            let gap = usize::from(code.follows_gap(at));
            starts.push(starts[at - 1 - span.start] + code.word(at - 1).len() + gap);
        }
        let mutant = |Change { operator, tokens, template }| {
            let (first, last) = (tokens.start, tokens.end - 1);
            let location = code.location(first);
            let edit = self.origins.place(&tokens).map(|(location, columns)| Edit {
                location,
                columns,
                template: String::clone(&template),
            });
            let bytes =
                starts[first - span.start]..starts[last - span.start] + code.word(last).len();
            Mutant { operator, location, site: 0, bytes, template, edit }
        };
        let mutants = changes.into_iter().map(mutant).collect();
        let site = Site {
            first: code.location(span.start),
            last_line: code.location(span.end - 1).line,
            role,
            text: code.spelling(span.clone()),
        };
        self.found.push(Found { site, bytes: code.bytes(&(span.start..end)), mutants });
    }

    /// `T x` and `T *x` are declarations even where `T` is not known as a type.
    fn is_declaration(&self, span: &Span) -> bool {
        let (code, start) = (self.code, span.start);
        let next = (start + 1..span.end).find(|&at| code.word(at) != b"*");
        let names_two = code.is_identifier(start)
            && !code.is_among(start, "return goto sizeof")
            && next.is_some_and(|at| code.is_identifier(at));
        names_two
            || self.constants.is_type(start)
            || code.is_among(start, STORAGE)
            || code.is_among(start, ATTRIBUTES)
    }

    fn declaration(&mut self, span: Span) {
        let code = self.code;
        let is_const = code.outermost(span.clone()).any(|at| code.word(at) == b"const");
        for declarator in code.split(span, |at| code.word(at) == b",") {
            let Some(equals) = code.outermost(declarator.clone()).find(|&at| code.word(at) == b"=")
            else {
                continue;
            };
            let value = equals + 1..declarator.end;
            // GCC takes such a variable where C demands a constant.
            let is_folded = is_const && self.constants.is_constant(value.clone());
            if code.is_identifier(equals - 1) && code.word(value.start) != b"{" && !is_folded {
                self.add(value, declarator.end, Role::Initializer(code.before(equals).into()));
            }
        }
    }

    fn expression_or_declaration(&mut self, span: Span, end: usize, role: Role) {
        let code = self.code;
        let is_untouchable = code.word(span.start) == b"["
            || code.outermost(span.clone()).any(|at| code.is_among(at, UNTOUCHABLE));
        match (is_untouchable, self.is_declaration(&span)) {
            (true, _) => {}
            (false, true) => self.declaration(span),
            (false, false) => self.add(span, end, role),
        }
    }
}

impl<'a> Walk<'a> for Finder<'a> {
    fn code(&self) -> &'a Code<'a> {
        self.code
    }

    fn depth(&mut self) -> &mut usize {
        &mut self.depth
    }

    fn function(&mut self, _: usize, body: usize) {
        self.block(self.code.inside(body));
    }

    fn control(&mut self, span: Span) {
        self.add(span.clone(), span.end, Role::Condition);
    }

    fn selector(&mut self, span: Span) {
        self.add(span.clone(), span.end, Role::Selector);
    }

    fn clause(&mut self, span: Span) {
        self.expression_or_declaration(span.clone(), span.end, Role::Effect);
    }

    fn simple_statement(&mut self, span: Span, end: usize) {
        self.expression_or_declaration(span, end, Role::Statement);
    }
}
