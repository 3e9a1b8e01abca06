//! The changes that the operators make to one site.
//!
//! Types are not known here. GCC rejects the changes that make no sense, such as `p * 2`.

use bstr::ByteSlice;

use super::{Operator, Role};
use crate::csource::TokenKind;
use crate::csource::unit::{Code, Constants, Span};

/// Each operator with two operands, and those that take its place.
const SWAPS: [(Operator, &[(&str, &str)]); 3] = [
    (
        Operator::Relational,
        &[
            ("<", "<= > >= == !="),
            ("<=", "< > >= == !="),
            (">", ">= < <= == !="),
            (">=", "> < <= == !="),
            ("==", "!= <= >="),
            ("!=", "== < >"),
        ],
    ),
    (
        Operator::Arithmetic,
        &[
            ("+", "- *"),
            ("-", "+ *"),
            ("*", "+ /"),
            ("/", "* %"),
            ("%", "/ *"),
            ("&", "| ^"),
            ("|", "& ^"),
            ("^", "& |"),
            ("<<", ">>"),
            (">>", "<<"),
            ("+=", "-= ="),
            ("-=", "+= ="),
            ("*=", "/= +="),
            ("/=", "*= %="),
            ("%=", "/="),
            ("&=", "|= ="),
            ("|=", "&= ="),
            ("^=", "|= ="),
            ("<<=", ">>="),
            (">>=", "<<="),
        ],
    ),
    (Operator::Logical, &[("&&", "||"), ("||", "&&")]),
];

/// Some tokens, and what takes their place.
pub(super) struct Change {
    pub operator: Operator,
    pub tokens: Span,
    pub template: String,
}

/// Those of the site at `span`.
pub(super) fn changes(
    code: &Code<'_>,
    constants: &Constants<'_>,
    span: Span,
    role: &Role,
) -> Vec<Change> {
    let mut mutator = Mutator { code, constants, changes: Vec::new() };
    let returns = code.word(span.start) == b"return";
    let value = span.start + usize::from(returns)..span.end;
    // Without its `return`, a function would give whatever a register holds.
    if matches!(role, Role::Statement | Role::Effect) && (!returns || value.is_empty()) {
        mutator.add(Operator::Deletion, span.clone(), "");
    }
    if !code.is_among(span.start, "break continue goto") {
        if returns || matches!(role, Role::Selector | Role::Initializer(_)) {
            mutator.value(value.clone());
        }
        mutator.expression(value, *role == Role::Condition);
    }
    mutator.changes
}

struct Mutator<'a> {
    code: &'a Code<'a>,
    constants: &'a Constants<'a>,
    changes: Vec<Change>,
}

impl Mutator<'_> {
    fn add(&mut self, operator: Operator, tokens: Span, template: impl Into<String>) {
        let template = template.into();
        // A variable that is a whole value, for one, is met twice.
        if !self.changes.iter().any(|it| it.tokens == tokens && it.template == template) {
            self.changes.push(Change { operator, tokens, template });
        }
    }

    /// Whether the token opens or closes the parentheses around a type's name.
    fn is_cast(&self, at: usize) -> bool {
        let (code, open) = (self.code, self.code.partner(at).min(at));
        code.word(open) == b"("
            && self.constants.is_type(open + 1)
            && self.constants.unevaluated(open.wrapping_sub(1)).is_none()
    }

    /// Whether an operand ends just before the token, so that it is no prefix.
    fn follows_operand(&self, at: usize, span: &Span) -> bool {
        at > span.start
            && match self.code.before(at) {
                b")" => !self.is_cast(at - 1),
                b"]" | b"++" | b"--" => true,
                _ => !self.code.is_punctuator(at - 1),
            }
    }

    /// The pieces of `span` between its outermost uses of an operator with two operands.
    fn operands(&self, span: &Span, operator: &[u8]) -> Vec<Span> {
        let is_between = |at| self.code.word(at) == operator && self.follows_operand(at, span);
        self.code.split(span.clone(), is_between)
    }

    /// `steers` tells whether only the truth of its value counts.
    fn expression(&mut self, span: Span, steers: bool) {
        let code = self.code;
        let pieces = code.split(span.clone(), |at| code.is_separator(at));
        if steers && pieces.len() > 1 {
            self.negate(span.clone());
            self.force(span.clone());
        }
        for piece in &pieces {
            let is_last = piece.end == span.end;
            let chooses = !is_last && code.word(piece.end) == b"?";
            self.logic(piece.clone(), chooses || (steers && pieces.len() == 1));
            if !is_last {
                self.swap(piece.end);
            }
            if is_last && piece.start > span.start && code.before(piece.start).ends_with(b"=") {
                self.value(piece.clone());
            }
        }
    }

    /// An expression in which nothing binds less tightly than `||`.
    fn logic(&mut self, span: Span, steers: bool) {
        if span.is_empty() {
            return;
        }
        if steers {
            self.negate(span.clone());
            self.force(span.clone());
        }
        let mut splits = [b"||", b"&&"].into_iter().map(|it| self.operands(&span, it));
        let Some(operands) = splits.find(|operands| operands.len() > 1) else {
            return self.tokens(span);
        };
        for operand in operands {
            if operand.start == span.start {
                self.add(Operator::Logical, operand.start..operand.end + 1, "");
            } else {
                self.swap(operand.start - 1);
                self.add(Operator::Logical, operand.start - 1..operand.end, "");
            }
            self.logic(operand, true);
        }
    }

    /// Whether it has no operator with two operands outside brackets.
    fn is_single(&self, span: &Span) -> bool {
        let is_infix = |at| {
            self.code.is_punctuator(at)
                && self.follows_operand(at, span)
                && !self.code.is_among(at, "( [ . -> ++ --")
        };
        !self.code.outermost(span.clone()).any(is_infix)
    }

    fn negate(&mut self, span: Span) {
        let (code, is_single) = (self.code, self.is_single(&span));
        match code.word(span.start) {
            _ if self.constants.is_constant(span.clone()) => {}
            b"!" if is_single => self.add(Operator::Negation, span.start..span.start + 1, ""),
            _ => self.add(Operator::Negation, span, if is_single { "!{}" } else { "!({})" }),
        }
    }

    fn force(&mut self, span: Span) {
        let code = self.code;
        if self.constants.is_constant(span.clone()) {
            return;
        }
        let has_effect = span.clone().any(|at| code.is_among(at, "= ++ --") || self.is_call(at));
        // Forcing an operand the other way is leaving it out, which is another operator's.
        let is_beside =
            |operator| code.before(span.start) == operator || code.word(span.end) == operator;
        for (value, neutral_beside) in [("0", b"||"), ("1", b"&&")] {
            if has_effect {
                self.add(Operator::Forced, span.clone(), format!("({{}}, {value})"));
            } else if !is_beside(neutral_beside) {
                self.add(Operator::Forced, span.clone(), value);
            }
        }
    }

    fn is_call(&self, at: usize) -> bool {
        self.code.is_identifier(at) && self.code.word(at + 1) == b"("
    }

    /// A whole value that is assigned, passed or returned.
    fn value(&mut self, span: Span) {
        // A single token has such mutants already.
        if span.len() > 1 {
            self.offset(span.clone(), if self.is_single(&span) { "{} " } else { "({}) " });
        }
        if !span.is_empty() && !self.constants.is_constant(span.clone()) {
            for constant in ["0", "1"] {
                self.add(Operator::Value, span.clone(), constant);
            }
        }
    }

    fn offset(&mut self, span: Span, old: &str) {
        for change in ["+ 1", "- 1"] {
            self.add(Operator::Value, span.clone(), format!("({old}{change})"));
        }
    }

    fn is_variable(&self, at: usize) -> bool {
        let code = self.code;
        code.is_identifier(at)
            && !self.is_call(at)
            && !self.constants.is_constant(at..at + 1)
            && !code.is_among(at - 1, ". ->")
            && !code.word(at).starts_with(b"__")
    }

    /// A variable of the expression at `span`, with its members and indices, if its value is read.
    fn variable(&mut self, at: usize, span: &Span) {
        let code = self.code;
        let mut end = at + 1;
        while end < span.end && code.is_among(end, ". -> [") {
            end = if code.word(end) == b"[" { code.after(end) } else { end + 2 };
        }
        let is_assigned =
            end == span.end && code.is_separator(end) && code.word(end).ends_with(b"=");
        let is_place =
            is_assigned || code.is_among(end, "++ -- (") || code.is_among(at - 1, "++ --");
        if !is_place && (code.before(at) != b"&" || self.follows_operand(at - 1, span)) {
            self.offset(at..end, "{} ");
        }
    }

    /// An expression in which nothing binds less tightly than `|`.
    fn tokens(&mut self, span: Span) {
        let (code, mut at) = (self.code, span.start);
        while at < span.end {
            if let Some(end) = self.constants.unevaluated(at) {
                at = end;
                continue;
            }
            match code.word(at) {
                b"(" if self.is_cast(at) => {}
                b"(" | b"[" => {
                    let inside = self.constants.evaluated_inside(at);
                    if at > span.start && self.is_call(at - 1) && code.before(at) != b"_Generic" {
                        let arguments = code.split(inside.clone(), |at| code.word(at) == b",");
                        arguments.into_iter().for_each(|argument| self.value(argument));
                    }
                    self.expression(inside, false);
                }
                b"++" => self.add(Operator::Arithmetic, at..at + 1, "--"),
                b"--" => self.add(Operator::Arithmetic, at..at + 1, "++"),
                _ if self.is_variable(at) => self.variable(at, &span),
                _ if !code.is_punctuator(at) => self.constant(at),
                _ if self.follows_operand(at, &span) => self.swap(at),
                _ => {}
            }
            at = code.after(at);
        }
    }

    fn swap(&mut self, at: usize) {
        for (operator, swaps) in SWAPS {
            let own = swaps.iter().filter(|(from, _)| from.as_bytes() == self.code.word(at));
            for other in own.flat_map(|(_, others)| others.split(' ')) {
                self.add(operator, at..at + 1, other);
            }
        }
    }

    fn constant(&mut self, at: usize) {
        let code = self.code;
        let is_null_pointer = code.before(at) == b")" && code.before(at - 1) == b"*";
        let is_member = code.is_among(at - 1, ". ->");
        if code.kind(at) == TokenKind::String
            || is_null_pointer
            || is_member
            || !self.constants.is_constant(at..at + 1)
        {
            return;
        }
        let digits = code.word(at).to_str().ok().filter(|it| *it == "0" || !it.starts_with('0'));
        let others = match digits.and_then(|digits| digits.parse::<i32>().ok()) {
            Some(0) => vec!["1".into(), "(-1)".into()],
            Some(1) => vec!["2".into(), "0".into()],
            Some(value) if value < i32::MAX => {
                [value + 1, value - 1, 0].map(|other| other.to_string()).into()
            }
            _ => vec!["({} + 1)".to_owned(), "({} - 1)".into()],
        };
        others.into_iter().for_each(|other| self.add(Operator::Constant, at..at + 1, other));
        if code.kind(at) == TokenKind::Number && !matches!(code.word(at), [b'0'..=b'2']) {
            for scaling in ["* 2", "/ 2", "* 10", "/ 10"] {
                self.add(Operator::Value, at..at + 1, format!("({{}} {scaling})"));
            }
        }
    }
}
