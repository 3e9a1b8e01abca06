//! Shell text: from the csh for which plans were written to sh.

use bstr::BString;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take, take_till};
use nom::character::complete::{char, one_of};
use nom::combinator::{all_consuming, recognize, value};
use nom::multi::{many0, many0_count};
use nom::sequence::delimited;
use nom::{IResult, Parser};

/// A plan's `text` as sh must get it, unless it leaves a quote open or ends in a backslash.
///
/// Between csh's double quotes a backslash stands for itself, so `"\"` is one backslash and `"\\"`
/// is two. Text that only makes sense to sh, such as `"a\"b"`, stays as it is.
pub(super) fn for_sh(text: &[u8]) -> Option<BString> {
    let translated = all_consuming(many0(alt((other.map(<[u8]>::to_vec), csh_string)))).parse(text);
    if let Ok((_, pieces)) = translated {
        return Some(pieces.concat().into());
    }
    all_consuming(many0_count(alt((other, sh_string)))).parse(text).ok().map(|_| text.into())
}

/// What lies outside double quotes, where the two shells agree.
fn other(input: &[u8]) -> IResult<&[u8], &[u8], ()> {
    let single = recognize((char('\''), take_till(|byte| byte == b'\''), char('\'')));
    alt((is_not("'\"\\"), single, escape)).parse(input)
}

fn escape(input: &[u8]) -> IResult<&[u8], &[u8], ()> {
    recognize((char('\\'), take(1u8))).parse(input)
}

fn csh_string(input: &[u8]) -> IResult<&[u8], Vec<u8>, ()> {
    // csh cannot protect these two, so a plan that tries was written for sh.
    let protected = recognize((char('\\'), one_of("$`")));
    let piece = alt((is_not("\"\\"), protected, value(&br"\\"[..], tag("\\"))));
    let inside = delimited(char('"'), many0(piece), char('"'));
    inside.map(|pieces| [b"\"", &pieces.concat()[..], b"\""].concat()).parse(input)
}

fn sh_string(input: &[u8]) -> IResult<&[u8], &[u8], ()> {
    recognize((char('"'), many0_count(alt((is_not("\"\\"), escape))), char('"'))).parse(input)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::{folder_with, shell};
    use crate::subject::words::quoted;

    fn printed(words: &BString) -> BString {
        shell(folder_with(&[]).path(), &format!("printf '<%s>' {words}")).into()
    }

    #[test]
    fn sh_gets_the_arguments_that_csh_did() {
        for (text, arguments) in [
            (r#""\" x"#, r"<\><x>"),
            (r#""a\\"  "  b\(""#, r"<a\\><  b\(>"),
            (r#"'"\' \" "\'""#, r#"<"\><"><\'>"#),
            (r#""a\"b" "\$c""#, r#"<a"b><$c>"#),
        ] {
            assert_eq!(printed(&for_sh(text.as_bytes()).unwrap()), arguments, "{text}");
        }
        for open in ["it's", "\"a", "a\\", "$x 'y"] {
            assert_eq!(for_sh(open.as_bytes()), None);
        }
    }

    #[test]
    fn a_quoted_name_stays_a_name() {
        let name = r#"it's $(a) `b` "c" \ *; d"#;
        assert_eq!(printed(&quoted(name.as_bytes())), format!("<{name}>"));
    }
}
