//! Separates a file's code from its directives and drops the conditional groups known to be inactive.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::condition::{Switches, evaluate};
use super::lexer::{TokenKind, is_include, tokens};
use super::numbering::Renumbering;

/// A token that means something to the compiler.
#[derive(Clone)]
pub(super) struct Word<'a> {
    pub text: Cow<'a, [u8]>,
    pub line: u32,
    pub kind: TokenKind,
    /// Whether a blank or a comment precedes it.
    pub spaced: bool,
    /// The innermost undecided arm around it, as an index into [`Active::arms`].
    pub arm: Option<usize>,
}

/// A file in which each directive has been gathered into one piece.
pub(super) struct Lexed<'a> {
    code: Vec<Word<'a>>,
    /// The words after each `#`, and how many words of code precede it.
    directives: Vec<(Vec<Word<'a>>, usize)>,
}

/// A `#define`, an `#undef` or a `-D`.
pub(super) struct Macro<'a> {
    pub name: Cow<'a, [u8]>,
    /// `None` unless it is function-like.
    pub parameters: Option<Vec<Word<'a>>>,
    /// `None` for an `#undef`.
    pub body: Option<Vec<Word<'a>>>,
    /// How many words of active code precede it.
    pub position: usize,
    pub arm: Option<usize>,
}

/// An arm of a conditional that the compiler may or may not have taken.
pub(super) struct Arm {
    /// The arm that must be taken, or the earlier one that must be passed over, to get here.
    pub after: Option<usize>,
    /// Whether `after` is an earlier arm of the same conditional.
    pub is_alternative: bool,
    /// Its condition, with blanks between the tokens.
    pub condition: Vec<u8>,
}

/// What is left of a file in one version.
#[derive(Default)]
pub(super) struct Active<'a> {
    pub code: Vec<Word<'a>>,
    pub macros: Vec<Macro<'a>>,
    pub arms: Vec<Arm>,
    pub renumberings: Vec<Renumbering>,
}

/// A digest for comparisons within one run.
pub(super) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Word<'_> {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text.as_bytes()
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.is(text))
    }
}

impl<'a> Macro<'a> {
    /// Reads the words after `#define`.
    fn define(words: &[Word<'a>], position: usize, arm: Option<usize>) -> Option<Self> {
        let (name, rest) = words.split_first()?;
        let function_like = rest.first().is_some_and(|open| open.is("(") && !open.spaced);
        let close = rest.iter().position(|word| word.is(")")).filter(|_| function_like);
        let parameters = close.map(|close| rest[1..close].to_vec());
        let body = Some(rest[close.map_or(0, |close| close + 1)..].to_vec());
        Some(Macro { name: name.text.clone(), parameters, body, position, arm })
    }

    /// The macro that `-Dhead=value` defines.
    pub fn from_option(head: &'a [u8], value: &'a [u8]) -> Option<Self> {
        let mut defined = Macro::define(&Lexed::new(head).code, 0, None)?;
        defined.body = Some(Lexed::new(value).code);
        Some(defined)
    }

    /// Equal for definitions that differ only in layout.
    pub fn fingerprint(&self) -> u64 {
        let texts = |words: &Vec<Word>| {
            fingerprint(words.iter().map(|word| &*word.text).collect::<Vec<_>>())
        };
        fingerprint((self.parameters.as_ref().map(texts), self.body.as_ref().map(texts)))
    }
}

impl<'a> Lexed<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        let mut lexed = Lexed { code: Vec::new(), directives: Vec::new() };
        let mut spaced = false;
        for token in tokens(source) {
            if token.kind == TokenKind::Directive {
                lexed.directives.push((Vec::new(), lexed.code.len()));
            } else if token.is_code() {
                let word = Word {
                    text: token.spelling(source),
                    line: token.line,
                    kind: token.kind,
                    spaced,
                    arm: None,
                };
                match lexed.directives.last_mut() {
                    Some((words, _)) if token.in_directive => words.push(word),
                    _ => lexed.code.push(word),
                }
            }
            spaced = !token.is_code();
        }
        lexed
    }

    /// The last path component of every file that it may include.
    pub fn includes(&self) -> impl Iterator<Item = &[u8]> {
        self.operands(is_include)
            .filter_map(|name| name.rsplit(|byte| b"/\"<>".contains(byte)).nth(1))
    }

    /// The macros that it may define or undefine.
    pub fn macro_names(&self) -> impl Iterator<Item = &[u8]> {
        self.operands(|name| matches!(name, b"define" | b"undef"))
    }

    fn operands(&self, of: fn(&[u8]) -> bool) -> impl Iterator<Item = &[u8]> {
        self.directives.iter().filter_map(move |(words, _)| match &words[..] {
            [name, operand, ..] if of(&name.text) => Some(&*operand.text),
            _ => None,
        })
    }

    /// Keeps what the compiler may see, given the macros whose state is known.
    pub fn activate(self, switches: &Switches) -> Active<'a> {
        let mut walk = Walk::default();
        let mut code = self.code.into_iter();
        let mut taken = 0;
        for (words, position) in self.directives {
            code.by_ref().take(position - taken).for_each(|word| walk.word(word));
            taken = position;
            walk.directive(&words, switches);
        }
        code.for_each(|word| walk.word(word));
        let mut index = 0..;
        walk.repeated.sort_unstable();
        walk.active
            .code
            .retain(|_| index.next().is_some_and(|at| walk.repeated.binary_search(&at).is_err()));
        for defined in &mut walk.active.macros {
            defined.position -= walk.repeated.partition_point(|&at| at < defined.position);
        }
        walk.active
    }
}

/// An `#if` whose `#endif` is still to come.
struct Conditional {
    /// The undecided arm around it.
    outer: Option<usize>,
    /// Its latest undecided arm.
    latest: Option<usize>,
    /// Whether the current arm is dropped.
    skipping: bool,
    /// Whether all further arms are dropped.
    settled: bool,
    /// The brackets of the current arm that have no partner in it.
    unmatched: Vec<usize>,
    /// Those of its earlier arms.
    earlier: Vec<usize>,
}

#[derive(Default)]
struct Walk<'a> {
    active: Active<'a>,
    open: Vec<Conditional>,
    /// Brackets to drop: when two arms each open a block that is closed once, only one may count.
    repeated: Vec<usize>,
}

impl<'a> Walk<'a> {
    fn skipping(&self) -> bool {
        self.open.last().is_some_and(|conditional| conditional.skipping)
    }

    fn arm(&self) -> Option<usize> {
        self.open.last().and_then(|conditional| conditional.latest.or(conditional.outer))
    }

    fn word(&mut self, word: Word<'a>) {
        if !self.skipping() {
            let is_bracket = word.is_any(&["(", ")", "{", "}"]);
            self.active.code.push(Word { arm: self.arm(), ..word });
            if is_bracket {
                self.bracket(self.active.code.len() - 1);
            }
        }
    }

    fn bracket(&mut self, at: usize) {
        let Some(Conditional { unmatched, .. }) = self.open.last_mut() else { return };
        let code = &self.active.code;
        let closes = |open: &mut usize| {
            matches!((&*code[*open].text, &*code[at].text), (b"(", b")") | (b"{", b"}"))
        };
        if unmatched.pop_if(closes).is_none() {
            unmatched.push(at);
        }
    }

    fn directive(&mut self, words: &[Word<'a>], switches: &Switches) {
        let Some((name, operands)) = words.split_first() else { return };
        let (position, arm, skipping) = (self.active.code.len(), self.arm(), self.skipping());
        match &*name.text {
            b"if" | b"ifdef" | b"ifndef" => {
                let (unmatched, earlier) = (Vec::new(), Vec::new());
                self.open.push(Conditional {
                    outer: arm,
                    latest: None,
                    skipping,
                    settled: skipping,
                    unmatched,
                    earlier,
                });
                self.start_arm(condition(name, operands), switches);
            }
            b"elif" | b"elifdef" | b"elifndef" | b"else" => {
                self.end_arm();
                self.start_arm(condition(name, operands), switches);
            }
            b"endif" => {
                self.end_arm();
                let unmatched =
                    self.open.pop().map_or(Vec::new(), |conditional| conditional.earlier);
                unmatched.into_iter().for_each(|at| self.bracket(at));
            }
            b"define" if !skipping => {
                self.active.macros.extend(Macro::define(operands, position, arm))
            }
            b"undef" if !skipping => {
                let undefine = |defined| Macro { body: None, ..defined };
                self.active.macros.extend(Macro::define(operands, position, arm).map(undefine));
            }
            _ if !skipping => self.active.renumberings.extend(Renumbering::read(words)),
            _ => {}
        }
    }

    fn start_arm(&mut self, condition: Vec<u8>, switches: &Switches) {
        let Some(open) = self.open.last_mut() else { return };
        let truth = if open.settled { Some(false) } else { evaluate(&condition, switches) };
        open.skipping = truth == Some(false);
        open.settled |= truth == Some(true);
        // An arm that follows an undecided one is undecided too.
        if !open.skipping && (truth.is_none() || open.latest.is_some()) {
            let (after, is_alternative) = (open.latest.or(open.outer), open.latest.is_some());
            open.latest = Some(self.active.arms.len());
            self.active.arms.push(Arm { after, is_alternative, condition });
        }
    }

    fn end_arm(&mut self) {
        let Some(open) = self.open.last_mut() else { return };
        let text = |&at: &usize| &self.active.code[at].text;
        let repeats = open.unmatched.iter().map(text).eq(open.earlier.iter().map(text));
        if repeats { &mut self.repeated } else { &mut open.earlier }.append(&mut open.unmatched);
    }
}

/// The condition of any conditional directive, as it would follow `#if`.
fn condition(directive: &Word, operands: &[Word]) -> Vec<u8> {
    let (prefix, count): (&[u8], _) = match &*directive.text {
        b"else" => (b"1", 0),
        b"ifdef" | b"elifdef" => (b"defined", 1),
        b"ifndef" | b"elifndef" => (b"! defined", 1),
        _ => (b"", operands.len()),
    };
    bstr::join(
        " ",
        std::iter::once(prefix).chain(operands.iter().take(count).map(|word| &*word.text)),
    )
}
