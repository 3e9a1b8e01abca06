//! A lossless lexer for the preprocessing tokens of C.

use std::borrow::Cow;
use std::ops::Range;

use nom::branch::alt;
use nom::bytes::complete::{tag, take, take_till1, take_while, take_while1};
use nom::combinator::{eof, not, opt, recognize, value, verify};
use nom::multi::{many0_count, many1_count};
use nom::number::complete::u8 as any_byte;
use nom::sequence::preceded;
use nom::{IResult, Parser};

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Blanks, a line splice between tokens, or a byte order mark.
    Blank,
    /// LF, CRLF or CR.
    Newline,
    /// A block comment, or a line comment without its newline.
    Comment,
    /// The `#` that opens a directive.
    Directive,
    /// The `<file>` or `"file"` of an `#include`.
    HeaderName,
    /// An identifier or a keyword.
    Identifier,
    /// A preprocessing number.
    Number,
    /// A string literal with its prefix.
    String,
    /// A character constant with its prefix.
    Character,
    /// An operator, a bracket or a separator.
    Punctuator,
    /// A stray byte or, as in GCC, an unterminated quote with the rest of its line.
    Other,
}

/// A piece of a source. The tokens of a source cover it without gap or overlap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    /// What it is.
    pub kind: TokenKind,
    /// Its bytes in the source.
    pub range: Range<usize>,
    /// The line on which it starts, from 1.
    pub line: u32,
    /// Whether it lies between a directive's `#` (included) and its newline (excluded).
    pub in_directive: bool,
}

impl Token {
    /// Whether it is more than a blank, a newline or a comment.
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, TokenKind::Blank | TokenKind::Newline | TokenKind::Comment)
    }

    /// Its text as the compiler reads it, without line splices.
    pub fn spelling<'a>(&self, source: &'a [u8]) -> Cow<'a, [u8]> {
        let mut rest = &source[self.range.clone()];
        if !rest.contains(&b'\\') {
            return Cow::Borrowed(rest);
        }
        let mut spelling = Vec::new();
        while let Ok((after, next)) = byte(|_| true).parse(rest) {
            spelling.push(next);
            rest = after;
        }
        Cow::Owned(spelling)
    }
}

/// Splits any bytes into tokens. Trigraphs and digraphs are not recognized.
pub fn tokens(source: &[u8]) -> impl Iterator<Item = Token> {
    let mut rest = source;
    let mut line = 1u32;
    let mut place = Place::LineStart;
    std::iter::from_fn(move || {
        let start = source.len() - rest.len();
        let (after, kind) = token(rest, place).ok()?;
        rest = after;
        let range = start..source.len() - rest.len();
        let mut token = Token { kind, range, line, in_directive: false };
        line = line.saturating_add(line_breaks(&source[token.range.clone()]));
        place = place.after(&token, source);
        token.in_directive = !matches!(place, Place::LineStart | Place::Code);
        Some(token)
    })
}

/// LF, CRLF and a lone CR each end a line, as for GCC.
fn line_ends(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len())
        .filter(|&at| text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n')))
}

pub(super) fn line_breaks(text: &[u8]) -> u32 {
    line_ends(text).count() as u32
}

/// The offset of each line.
pub(crate) fn line_starts(text: &[u8]) -> Vec<usize> {
    [0].into_iter().chain(line_ends(text).map(|at| at + 1)).collect()
}

/// Where in its line a token stands, which decides how `#`, `<` and `"` are read.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    LineStart,
    Code,
    DirectiveName,
    HeaderName,
    DirectiveBody,
}

impl Place {
    fn after(self, token: &Token, source: &[u8]) -> Place {
        match (self, token.kind) {
            (_, TokenKind::Newline) => Place::LineStart,
            _ if !token.is_code() => self,
            (_, TokenKind::Directive) => Place::DirectiveName,
            (Place::LineStart | Place::Code, _) => Place::Code,
            (Place::DirectiveName, _) if is_include(&token.spelling(source)) => Place::HeaderName,
            _ => Place::DirectiveBody,
        }
    }
}

/// Whether a directive of this name reads a file.
pub(super) fn is_include(directive: &[u8]) -> bool {
    matches!(directive, b"include" | b"include_next" | b"import")
}

type Lexed<'a, T> = IResult<&'a [u8], T, ()>;

/// Fails only at the end of the input.
fn token(input: &[u8], place: Place) -> Lexed<'_, TokenKind> {
    let (rest, first) = any_byte(input)?;
    let lexed = match first {
        b'\n' | b'\r' => value(TokenKind::Newline, newline).parse(input),
        b'\\' => value(TokenKind::Blank, splice).parse(input),
        b'#' if place == Place::LineStart => Ok((rest, TokenKind::Directive)),
        b'<' | b'"' if place == Place::HeaderName => header_name(rest, first),
        b'"' | b'\'' => literal(input),
        b'/' => alt((comment, punctuator)).parse(input),
        b'.' | b'0'..=b'9' => alt((number, punctuator)).parse(input),
        b'L' | b'u' | b'U' => alt((literal, identifier)).parse(input),
        0xEF => alt((value(TokenKind::Blank, tag("\u{feff}")), identifier)).parse(input),
        _ if is_blank(first) => value(TokenKind::Blank, take_while1(is_blank)).parse(input),
        _ if is_word(first) => identifier(input),
        _ => punctuator(input),
    };
    lexed.or(Ok((rest, TokenKind::Other)))
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | 0x0B | 0x0C | 0)
}

fn is_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether the byte can be part of an identifier.
pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn newline(input: &[u8]) -> Lexed<'_, &[u8]> {
    alt((tag("\n"), tag("\r\n"), tag("\r"))).parse(input)
}

/// GCC allows blanks between the backslash and the newline.
fn splice(input: &[u8]) -> Lexed<'_, &[u8]> {
    recognize((tag("\\"), take_while(is_blank), newline)).parse(input)
}

/// The next byte after any splices, which may fall anywhere in a token.
fn byte<'a>(accept: impl Fn(u8) -> bool) -> impl Parser<&'a [u8], Output = u8, Error = ()> {
    preceded(many0_count(splice), verify(any_byte, move |&next| accept(next)))
}

fn one_of<'a>(set: &'static [u8]) -> impl Parser<&'a [u8], Output = u8, Error = ()> {
    byte(move |next| set.contains(&next))
}

fn comment(input: &[u8]) -> Lexed<'_, TokenKind> {
    let close = || recognize((tag("*"), one_of(b"/")));
    let inside = alt((take_till1(|next| next == b'*'), preceded(not(close()), take(1usize))));
    let block = recognize((one_of(b"*"), many0_count(inside), alt((close(), eof))));
    let line = recognize((one_of(b"/"), many0_count(byte(|next| !is_break(next)))));
    value(TokenKind::Comment, (tag("/"), alt((block, line)))).parse(input)
}

fn header_name(after_open: &[u8], open: u8) -> Lexed<'_, TokenKind> {
    let close = if open == b'<' { b'>' } else { open };
    let name = many0_count(byte(|next| next != close && !is_break(next)));
    value(TokenKind::HeaderName, (name, opt(byte(|next| next == close)))).parse(after_open)
}

fn literal(input: &[u8]) -> Lexed<'_, TokenKind> {
    let prefix = opt(alt((tag("u8"), tag("u"), tag("U"), tag("L"))));
    let (rest, quote) = preceded(prefix, one_of(b"\"'")).parse(input)?;
    let escape = preceded(one_of(b"\\"), byte(|next| !is_break(next)));
    let inside = many0_count(alt((escape, byte(|next| next != quote && !is_break(next)))));
    let (rest, close) = preceded(inside, opt(byte(|next| next == quote))).parse(rest)?;
    let kind = match close {
        Some(b'"') => TokenKind::String,
        Some(_) => TokenKind::Character,
        None => TokenKind::Other,
    };
    Ok((rest, kind))
}

fn identifier(input: &[u8]) -> Lexed<'_, TokenKind> {
    value(TokenKind::Identifier, many1_count(preceded(many0_count(splice), take_while1(is_word))))
        .parse(input)
}

fn number(input: &[u8]) -> Lexed<'_, TokenKind> {
    let exponent = preceded(one_of(b"eEpP"), one_of(b"+-"));
    let tail = many0_count(alt((exponent, byte(|next| is_word(next) || next == b'.'))));
    value(TokenKind::Number, (opt(tag(".")), byte(|next| next.is_ascii_digit()), tail)).parse(input)
}

fn punctuator(input: &[u8]) -> Lexed<'_, TokenKind> {
    let (rest, first) = any_byte(input)?;
    let same = || byte(move |next| next == first);
    let (rest, _) = match first {
        b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';' | b':' | b'?' | b'~' => (rest, None),
        b'<' | b'>' => preceded(opt(same()), opt(one_of(b"="))).parse(rest)?,
        b'+' | b'&' | b'|' => opt(alt((same(), one_of(b"=")))).parse(rest)?,
        b'-' => opt(one_of(b"-=>")).parse(rest)?,
        b'*' | b'/' | b'%' | b'^' | b'!' | b'=' => opt(one_of(b"=")).parse(rest)?,
        b'.' => opt(preceded(same(), same())).parse(rest)?,
        b'#' => opt(same()).parse(rest)?,
        _ => return Err(nom::Err::Error(())),
    };
    Ok((rest, TokenKind::Punctuator))
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::TokenKind::*;
    use super::*;

    fn code(source: &str) -> Vec<(TokenKind, &str)> {
        tokens(source.as_bytes())
            .filter(Token::is_code)
            .map(|token| (token.kind, &source[token.range]))
            .collect()
    }

    fn texts(source: &str) -> Vec<&str> {
        code(source).into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn takes_the_longest_token() {
        assert_eq!(
            texts("a+++b<<=c->d...e..f"),
            ["a", "++", "+", "b", "<<=", "c", "->", "d", "...", "e", ".", ".", "f"]
        );
        assert_eq!(
            texts("1e+5-.5f+0x1p-3 x=-1"),
            ["1e+5", "-", ".5f", "+", "0x1p-3", "x", "=", "-", "1"]
        );
    }

    #[test]
    fn literals_and_comments_hide_each_other() {
        let expected =
            [(String, r#""/*\"""#), (Character, r"L'\''"), (String, r#""\\""#), (Identifier, "Lx")];
        assert_eq!(code(r#""/*\"" /*/ " **/ L'\'' "\\" Lx // '"#), expected);
        assert_eq!(texts("a /* never closed\nb"), ["a"]);
    }

    #[test]
    fn an_unterminated_quote_ends_with_its_line() {
        assert_eq!(
            code("don't /* go\nx"),
            [(Identifier, "don"), (Other, "'t /* go"), (Identifier, "x")]
        );
    }

    #[test]
    fn splices_may_fall_anywhere() {
        let source = b"ge\\\ntc +\\\r\n= /\\\n* c *\\\n/ \"a\\ \nb\" // c\\\nd\nz";
        let found: Vec<_> = tokens(source)
            .filter(Token::is_code)
            .map(|token| (token.spelling(source), token.line))
            .collect();
        let expected = [("getc", 1), ("+=", 2), ("\"ab\"", 5), ("z", 8)];
        assert_eq!(found, expected.map(|(text, line)| (Cow::from(text.as_bytes()), line)));
    }

    #[test]
    fn a_directive_starts_a_line_and_ends_with_it() {
        let source = "\u{feff}/* c */ # define S(x) \\\n #x /*\n*/ y\nz # w";
        let inside =
            tokens(source.as_bytes()).filter(|token| token.is_code() && token.in_directive);
        assert_eq!(
            inside.map(|token| &source[token.range]).collect::<Vec<_>>().concat(),
            "#defineS(x)#xy"
        );
        assert_eq!(code(source).iter().filter(|(kind, _)| *kind == Directive).count(), 1);
        assert_eq!(code("#include <a//it's.h>")[2..], [(HeaderName, "<a//it's.h>")]);
    }

    #[test]
    fn any_bytes_come_back_with_their_lines() {
        let pieces: Vec<&[u8]> = b"/,*,\\,\n,\r,\",',#,include,<,>,.,1,e,+,L, ,\xE9,\xEF,\0,@"
            .split(|&b| b == b',')
            .collect();
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let length = random.random_range(0..30);
            let source: Vec<u8> =
                (0..length).flat_map(|_| pieces.choose(&mut random).unwrap().to_vec()).collect();
            let mut end = 0;
            for token in tokens(&source) {
                assert!(token.range.start == end && token.range.end > end, "{source:?}");
                let before =
                    std::string::String::from_utf8_lossy(&source[..end]).replace("\r\n", "\n");
                assert_eq!(
                    token.line as usize,
                    1 + before.matches(['\n', '\r']).count(),
                    "{source:?}"
                );
                end = token.range.end;
            }
            assert_eq!(end, source.len());
        }
    }
}
