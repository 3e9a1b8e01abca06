//! Finding the decisions in an expression or a declaration.
//!
//! Only the operators that bind less tightly than `|` matter, so no types need be known.

use super::Kind;
use super::paths::{Paths, Shape};
use super::statements::Finder;
use crate::csource::unit::{MOST_DEPTH, Span, Walk};

impl Finder<'_> {
    /// Whether a token is `operator` between two operands. `&&` may also take a label's address.
    fn is_binary(&self, at: usize, operator: &[u8], span: &Span) -> bool {
        let code = self.code;
        code.word(at) == operator
            && at > span.start
            && match code.before(at) {
                b")" => code.before(at - 1) != b"*",
                b"]" | b"}" | b"++" | b"--" => true,
                _ => !code.is_punctuator(at - 1),
            }
    }

    /// An expression whose value is used, or a declaration.
    pub fn expression(&mut self, span: Span) {
        let code = self.code;
        for piece in code.split(span.clone(), |at| code.is_separator(at)) {
            let steers = piece.end < span.end && code.word(piece.end) == b"?";
            let lacks_middle = steers && code.word(piece.end + 1) == b":";
            if lacks_middle && !self.constants.is_constant(piece.clone()) {
                let reason = "`?:` without a middle operand yields its condition's own value";
                self.add(piece.clone(), Kind::Skipped(reason.into()));
            }
            self.decision(piece, steers && !lacks_middle);
        }
    }

    /// The expression that steers an `if` or a loop.
    pub fn steering(&mut self, span: Span) {
        let code = self.code;
        let comma = code.outermost(span.clone()).filter(|&at| code.word(at) == b",").last();
        self.expression(span.start..comma.unwrap_or(span.start));
        self.decision(comma.map_or(span.start, |comma| comma + 1)..span.end, true);
    }

    /// `span` is a decision if it steers the program or has several conditions.
    fn decision(&mut self, span: Span, steers: bool) {
        if span.is_empty() {
            return;
        }
        let (code, mut conditions) = (self.code, Vec::new());
        let Some(shape) = self.shape(span.clone(), &mut conditions, 0) else {
            return self.give_up(span);
        };
        if !steers && conditions.len() == 1 {
            return self.operands(span);
        }
        if !self.constants.is_constant(span.clone()) {
            let described =
                |span: &Span| (code.bytes(span), code.spelling(span.clone()).to_string());
            let kind = Paths::new(&shape, conditions.len()).map_or_else(Kind::Skipped, |paths| {
                Kind::Decision(conditions.iter().map(described).collect(), paths)
            });
            self.add(span, kind);
        }
        for condition in conditions {
            self.nested(condition, Self::expression);
        }
    }

    /// Adds the conditions of `span` from left to right. `None` if it is nested too deeply.
    fn shape(&self, span: Span, conditions: &mut Vec<Span>, depth: usize) -> Option<Shape> {
        let code = self.code;
        if depth > MOST_DEPTH || span.is_empty() {
            return None;
        }
        if !code.outermost(span.clone()).any(|at| code.is_separator(at)) {
            for (operator, value) in [(b"||", true), (b"&&", false)] {
                let operands = code.split(span.clone(), |at| self.is_binary(at, operator, &span));
                if operands.len() > 1 {
                    let shapes =
                        operands.into_iter().map(|it| self.shape(it, conditions, depth + 1));
                    return Some(Shape::Until(value, shapes.collect::<Option<_>>()?));
                }
            }
            let open = span.clone().find(|&at| code.word(at) != b"!").unwrap_or(span.start);
            let is_parenthesized = code.word(open) == b"("
                && code.after(open) == span.end
                && !code.is_among(open + 1, "{ )");
            if is_parenthesized {
                let negations = open - span.start;
                match self.shape(code.inside(open), conditions, depth + 1)? {
                    // A `!` before a single condition is part of it.
                    Shape::Condition(_) if negations > 0 => _ = conditions.pop(),
                    inner if negations % 2 == 1 => return Some(Shape::Not(Box::new(inner))),
                    inner => return Some(inner),
                }
            }
        }
        conditions.push(span);
        Some(Shape::Condition(conditions.len() - 1))
    }

    /// Looks into the brackets of an expression that is no decision.
    fn operands(&mut self, span: Span) {
        let code = self.code;
        let mut at = span.start;
        while at < span.end {
            if let Some(end) = self.constants.unevaluated(at) {
                self.understood[at..end.min(span.end)].fill(true);
                at = end;
                continue;
            }
            if code.word(at) == b"(" && code.word(at + 1) == b"{" {
                self.nested(code.inside(at + 1), |finder, body| _ = finder.block(body));
            } else {
                let evaluated = self.constants.evaluated_inside(at);
                self.understood[at..evaluated.start.min(span.end)].fill(true);
                self.nested(evaluated, Self::expression);
            }
            at = code.after(at);
        }
    }
}
