//! Finding a unit's functions, their returns, and the expressions that steer them.

use super::{Kind, Site};
use crate::csource::unit::{Code, Constants, MOST_DEPTH, Span, Walk};

/// A walk through a unit.
pub(super) struct Finder<'a> {
    pub code: &'a Code<'a>,
    pub constants: Constants<'a>,
    /// For each keyword that steers, whether the walk has dealt with it.
    pub understood: Vec<bool>,
    sites: Vec<Site>,
    depth: usize,
}

/// The sites outside system headers, each before those that it contains.
pub(super) fn sites(code: &Code<'_>) -> Vec<Site> {
    let mut finder = Finder {
        code,
        constants: Constants::new(code),
        understood: vec![false; code.all().end],
        sites: Vec::new(),
        depth: 0,
    };
    finder.definitions();
    for at in code.all() {
        let steers = matches!(code.word(at), b"if" | b"while" | b"for");
        if steers && !finder.understood[at] && !code.in_system_header(at) {
            finder.add(at..at + 1, Kind::Skipped("the syntax around it is not understood".into()));
        }
    }
    finder.sites
}

impl Finder<'_> {
    pub fn add(&mut self, span: Span, kind: Kind) {
        self.add_at(span.start, span, kind);
    }

    fn add_at(&mut self, at: usize, span: Span, kind: Kind) {
        let code = self.code;
        let (location, last_line) = (code.location(at), code.location(span.end - 1).line);
        self.sites.push(Site { location, last_line, bytes: code.bytes(&span), kind });
    }
}

impl<'a> Walk<'a> for Finder<'a> {
    fn code(&self) -> &'a Code<'a> {
        self.code
    }

    fn depth(&mut self) -> &mut usize {
        &mut self.depth
    }

    fn function(&mut self, name: usize, body: usize) {
        let (code, site) = (self.code, self.sites.len());
        self.add_at(name, body..code.after(body), Kind::Function(None));
        if self.block(code.inside(body)) {
            self.sites[site].kind = Kind::Function(Some(code.location(code.partner(body))));
        }
    }

    fn control(&mut self, span: Span) {
        self.steering(span);
    }

    fn selector(&mut self, span: Span) {
        self.expression(span);
    }

    fn clause(&mut self, span: Span) {
        self.expression(span);
    }

    fn simple_statement(&mut self, span: Span, end: usize) {
        let code = self.code;
        if code.word(span.start) == b"return" {
            self.add(span.start..end, Kind::Return);
            self.expression(span.start + 1..span.end);
        } else if !code.outermost(span.clone()).any(|at| code.word(at) == b"static") {
            self.expression(span);
        }
    }

    fn keyword(&mut self, at: usize) {
        self.understood[at] = true;
    }

    /// Lists the operators of a span that is not walked. [`sites`] lists its keywords.
    fn give_up(&mut self, span: Span) {
        let code = self.code;
        for at in span.filter(|&at| code.is_among(at, "? && ||")) {
            self.add(at..at + 1, Kind::Skipped(format!("it is nested over {MOST_DEPTH} deep")));
        }
    }
}
