//! A walk through a unit's functions and statements, which hands their expressions to a visitor.

use super::code::{ATTRIBUTES, Code, Span};

/// Of brackets and statements. C promises 63 and 127.
pub(crate) const MOST_DEPTH: usize = 256;

/// The visitor gives the methods without a body, and starts with [`Walk::definitions`].
pub(crate) trait Walk<'a>: Sized {
    fn code(&self) -> &'a Code<'a>;

    /// A counter for the walk's use, which starts at 0.
    fn depth(&mut self) -> &mut usize;

    /// A function outside system headers. The visitor walks its body with [`Walk::block`].
    fn function(&mut self, name: usize, body: usize);

    /// The expression that steers an `if` or a loop; empty in `for (;;)`.
    fn control(&mut self, span: Span);

    /// The expression of a `switch`.
    fn selector(&mut self, span: Span);

    /// The first or the third part of a `for`.
    fn clause(&mut self, span: Span);

    /// A declaration, an expression or a jump, and the end of its semicolon.
    fn simple_statement(&mut self, span: Span, end: usize);

    /// An `if`, `switch`, `while` or `for` that the walk has understood.
    fn keyword(&mut self, _at: usize) {}

    /// Code that is nested too deeply to be walked.
    fn give_up(&mut self, _span: Span) {}

    /// Visits `span` one level further down.
    fn nested(&mut self, span: Span, visit: impl FnOnce(&mut Self, Span)) {
        if span.is_empty() {
            return;
        }
        if *self.depth() == MOST_DEPTH {
            return self.give_up(span);
        }
        *self.depth() += 1;
        visit(self, span);
        *self.depth() -= 1;
    }

    /// Walks the whole unit. Outside functions every expression is constant.
    fn definitions(&mut self) {
        let code = self.code();
        let (mut name, mut in_initializer) = (None, false);
        for at in code.outermost(code.all()) {
            match code.word(at) {
                b"=" => in_initializer = true,
                b";" => in_initializer = false,
                // In an old-style definition the parameters' declarations come next.
                b"(" if code.ends_parameters(code.partner(at)) => {
                    let next = code.after(at);
                    if code.word(next) == b"{" || code.is_identifier(next) {
                        name = at.checked_sub(1);
                    }
                }
                b"{" if !in_initializer => {
                    let is_body = matches!(code.before(at), b";" | b"]")
                        || code.ends_parameters(at.wrapping_sub(1));
                    if is_body && !code.in_system_header(at) {
                        self.function(name.take().unwrap_or(at), at);
                    }
                }
                _ => {}
            }
        }
    }

    /// Whether control may run off the end of these statements.
    fn block(&mut self, mut span: Span) -> bool {
        let mut completes = true;
        while !span.is_empty() {
            let is_empty = self.code().word(span.start) == b";";
            let last = self.statement(&mut span);
            completes = if is_empty { completes } else { last };
        }
        completes
    }

    /// Takes a statement off the front of `rest`, and tells whether control may run off its end.
    fn statement(&mut self, rest: &mut Span) -> bool {
        let (mut completes, whole) = (true, rest.clone());
        rest.start = rest.end;
        self.nested(whole, |walk, mut whole| {
            walk.skip_labels(&mut whole);
            completes = whole.is_empty() || walk.unlabelled(&mut whole);
            *rest = whole;
        });
        completes
    }

    fn skip_labels(&self, rest: &mut Span) {
        let code = self.code();
        loop {
            let at = rest.start;
            rest.start = if code.word(at) == b"case" {
                let mut open_choices = 0;
                let colon = code.outermost(rest.clone()).find(|&at| {
                    open_choices += i32::from(code.word(at) == b"?");
                    open_choices -= i32::from(code.word(at) == b":");
                    open_choices < 0
                });
                colon.map_or(rest.end, |colon| colon + 1)
            } else if code.is_identifier(at) && code.word(at + 1) == b":" {
                at + 2
            } else if code.is_among(at, ATTRIBUTES) {
                code.after(at + 1)
            } else {
                return;
            };
        }
    }

    /// Takes a keyword and its parentheses, and gives their contents.
    fn heading(&mut self, rest: &mut Span) -> Span {
        let keyword = rest.start;
        self.keyword(keyword);
        rest.start = self.code().after(keyword + 1);
        self.code().inside(keyword + 1)
    }

    fn unlabelled(&mut self, rest: &mut Span) -> bool {
        let (code, start) = (self.code(), rest.start);
        match code.word(start) {
            b"{" => {
                rest.start = code.after(start);
                self.block(code.inside(start))
            }
            b"if" => self.choices(rest),
            b"switch" => {
                let value = self.heading(rest);
                self.selector(value);
                self.statement(rest);
                true
            }
            b"while" | b"for" => {
                let parts = code.split(self.heading(rest), |at| code.word(at) == b";");
                let test = parts[parts.len() / 2].clone();
                for part in parts {
                    if part == test { self.control(part) } else { self.clause(part) }
                }
                self.statement(rest);
                self.may_end(test, start..rest.start)
            }
            b"do" => {
                rest.start += 1;
                self.statement(rest);
                if code.word(rest.start) != b"while" {
                    return true;
                }
                let test = self.heading(rest);
                self.control(test.clone());
                rest.start += 1;
                self.may_end(test, start..rest.start)
            }
            _ => self.simple(rest),
        }
    }

    /// An `if` with all its `else if`s, which do not count as nesting.
    fn choices(&mut self, rest: &mut Span) -> bool {
        let mut completes = false;
        while self.code().word(rest.start) == b"if" {
            let test = self.heading(rest);
            self.control(test);
            completes |= self.statement(rest);
            if self.code().word(rest.start) != b"else" {
                return true;
            }
            rest.start += 1;
        }
        self.statement(rest) || completes
    }

    /// Whether a loop has a test that can fail, or a `break`.
    fn may_end(&self, test: Span, mut whole: Span) -> bool {
        let is_endless =
            test.is_empty() || (test.len() == 1 && self.code().word(test.start) == b"1");
        !is_endless || whole.any(|at| self.code().word(at) == b"break")
    }

    /// A declaration, an expression, a jump, or GNU C's function within a function.
    fn simple(&mut self, rest: &mut Span) -> bool {
        let (code, start) = (self.code(), rest.start);
        let name_before = |body: usize| code.partner(body - 1).wrapping_sub(1);
        let is_body = |at: usize| {
            code.word(at) == b"{"
                && code.ends_parameters(at - 1)
                && code.is_identifier(name_before(at))
                && !code.is_among(name_before(at), "return sizeof else do __extension__")
        };
        let end = code.outermost(rest.clone()).find(|&at| code.word(at) == b";" || is_body(at));
        let span = start..end.unwrap_or(rest.end);
        rest.start = end.map_or(rest.end, |end| code.after(end));
        if code.word(span.end) == b"{" {
            self.function(name_before(span.end), span.end);
        } else {
            self.simple_statement(span, rest.start);
        }
        !code.is_among(start, "return goto")
    }
}
