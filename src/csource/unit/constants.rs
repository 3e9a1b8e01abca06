//! Telling the expressions that a run evaluates from those that the compiler does.

use std::collections::HashSet;

use super::code::{ATTRIBUTES, Code, Span};

const TYPE_WORDS: &str = "void char short int long float double signed unsigned _Bool _Complex \
    __int128 const volatile restrict __const __restrict __signed__ struct union enum";
/// Their operand needs no parentheses, and is not evaluated.
const SIZE_OPERATORS: &str = "sizeof _Alignof alignof __alignof__ __alignof _Countof";
/// Nor are the arguments of these.
const COMPILE_TIME_CALLS: &str = "typeof __typeof __typeof__ _Static_assert static_assert \
    __builtin_constant_p __builtin_types_compatible_p __builtin_offsetof __builtin_classify_type \
    __builtin_object_size __builtin_dynamic_object_size __builtin_has_attribute \
    typeof_unqual __typeof_unqual __typeof_unqual__ alignas _BitInt";
/// The compiler picks one of their further arguments by the first, which a run does not evaluate.
const SELECTIONS: &str = "_Generic __builtin_choose_expr";

/// A unit's names that stand for no object. Scopes are not followed, so a name that the unit also
/// declares as a variable counts as one throughout.
pub(crate) struct Constants<'a> {
    code: &'a Code<'a>,
    types: HashSet<&'a [u8]>,
    enumerators: HashSet<&'a [u8]>,
}

impl<'a> Constants<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        // Since C23 these are keywords.
        let enumerators = HashSet::from([&b"true"[..], b"false", b"nullptr"]);
        let mut known = Self { code, types: HashSet::new(), enumerators };
        let mut definitions = HashSet::new();
        for at in code.all() {
            if code.word(at) == b"typedef" {
                known.learn_types(at + 1, &mut definitions);
            } else if code.word(at) == b"enum" {
                let body = at + 1 + usize::from(code.is_identifier(at + 1));
                if code.word(body) == b"{" {
                    for item in code.split(code.inside(body), |at| code.word(at) == b",") {
                        known.enumerators.insert(code.word(item.start));
                        definitions.insert(item.start);
                    }
                }
            }
        }
        let is_known =
            |at| known.types.contains(code.word(at)) || known.enumerators.contains(code.word(at));
        let candidates = code.all().filter(|&at| is_known(at) && !definitions.contains(&at));
        let variables: Vec<_> = candidates.filter(|&at| known.is_variable(at)).collect();
        for at in variables {
            known.types.remove(code.word(at));
            known.enumerators.remove(code.word(at));
        }
        known
    }

    /// Each declarator's name is its first word that is not part of a type.
    fn learn_types(&mut self, start: usize, definitions: &mut HashSet<usize>) {
        let code = self.code;
        let end = code.outermost(start..code.all().end).find(|&at| code.word(at) == b";");
        for declarator in code.split(start..end.unwrap_or(start), |at| code.word(at) == b",") {
            let mut at = declarator.start;
            while at < declarator.end {
                if code.is_identifier(at) && !self.is_type(at) && self.unevaluated(at).is_none() {
                    self.types.insert(code.word(at));
                    definitions.insert(at);
                    break;
                }
                let next = if code.word(at) == b"(" { at + 1 } else { code.after(at) };
                at = self.unevaluated(at).unwrap_or(next);
            }
        }
    }

    fn is_tag(&self, at: usize) -> bool {
        matches!(self.code.before(at), b"struct" | b"union" | b"enum")
    }

    /// Whether a token can be part of a type's name.
    pub fn is_type(&self, at: usize) -> bool {
        let code = self.code;
        code.is_among(at, TYPE_WORDS) || self.types.contains(code.word(at)) || self.is_tag(at)
    }

    /// Whether the name here is assigned to, or declared after a type.
    fn is_variable(&self, at: usize) -> bool {
        let code = self.code;
        let Some(previous) = (0..at).rfind(|&at| code.word(at) != b"*") else { return false };
        let ends_type = self.is_type(previous)
            && !code.is_among(previous, "const volatile __const struct union enum");
        ends_type || (code.word(at + 1) == b"=" && code.word(previous) != b".")
    }

    /// The end of the construct that starts here, if a run does not evaluate it.
    pub fn unevaluated(&self, at: usize) -> Option<usize> {
        let code = self.code;
        if !code.is_identifier(at) {
            return None;
        }
        if code.is_among(at, COMPILE_TIME_CALLS) || code.is_among(at, ATTRIBUTES) {
            return (code.word(at + 1) == b"(").then(|| code.after(at + 1));
        }
        if !code.is_among(at, SIZE_OPERATORS) {
            return None;
        }
        let mut at = at + 1;
        while code.is_among(at, "* & - + ~ ! ++ -- __extension__ __real__ __imag__")
            || code.is_among(at, SIZE_OPERATORS)
        {
            let is_prefix = !code.is_among(at, SIZE_OPERATORS);
            at += 1;
            // After a prefix, but not after `sizeof`, a type in parentheses starts a cast.
            while is_prefix
                && code.word(at) == b"("
                && self.is_type(at + 1)
                && code.word(code.after(at)) != b"{"
            {
                at = code.after(at);
            }
        }
        // The braces of a compound literal.
        if code.word(at) == b"(" && self.is_type(at + 1) && code.word(code.after(at)) == b"{" {
            at = code.after(at);
        }
        at = code.after(at);
        while code.is_among(at, "( [ . ->") {
            at = if code.is_among(at, ". ->") { at + 2 } else { code.after(at) };
        }
        Some(at)
    }

    /// What a run may evaluate inside the bracket that opens here.
    pub fn evaluated_inside(&self, open: usize) -> Span {
        let (code, inside) = (self.code, self.code.inside(open));
        if code.word(open) != b"(" || !code.is_among(open.wrapping_sub(1), SELECTIONS) {
            return inside;
        }
        let comma = code.outermost(inside.clone()).find(|&at| code.word(at) == b",");
        comma.map_or(inside.end, |comma| comma + 1)..inside.end
    }

    /// The expressions of which the selection whose bracket opens here picks one.
    fn alternatives(&self, open: usize) -> impl Iterator<Item = Span> {
        let code = self.code;
        let has_types = code.before(open) == b"_Generic";
        let pieces = code.split(self.evaluated_inside(open), |at| code.word(at) == b",");
        pieces.into_iter().map(move |piece| {
            let colon =
                code.outermost(piece.clone()).find(|&at| has_types && code.word(at) == b":");
            colon.map_or(piece.start, |colon| colon + 1)..piece.end
        })
    }

    /// Whether `span` reads no object and calls nothing.
    pub fn is_constant(&self, span: Span) -> bool {
        let mut pending = vec![span];
        while let Some(span) = pending.pop() {
            if !self.is_constant_but_for(span, &mut pending) {
                return false;
            }
        }
        true
    }

    /// The same, apart from the `alternatives` of its selections, which it adds.
    fn is_constant_but_for(&self, span: Span, alternatives: &mut Vec<Span>) -> bool {
        let code = self.code;
        let (mut at, mut follows_operand) = (span.start, false);
        while at < span.end {
            let word = code.word(at);
            if let Some(end) = self.unevaluated(at) {
                (at, follows_operand) = (end, true);
            } else if code.is_among(at, SELECTIONS) && code.word(at + 1) == b"(" {
                alternatives.extend(self.alternatives(at + 1));
                (at, follows_operand) = (code.after(at + 1), true);
            } else if word == b"(" && self.is_type(at + 1) {
                (at, follows_operand) = (code.after(at), false);
            } else if matches!(word, b"[" | b"{")
                || (word == b"*" && !follows_operand)
                || (code.is_identifier(at) && !self.enumerators.contains(word))
            {
                return false;
            } else {
                (at, follows_operand) = (at + 1, word == b")" || !code.is_punctuator(at));
            }
        }
        true
    }
}
